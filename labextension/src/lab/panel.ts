import { LabIcon } from '@jupyterlab/ui-components';
import { Widget } from '@lumino/widgets';

import { trans } from '../translation';
import { mount, type View } from '../view/mount';
import type { Host, Store } from '../view/store';

export const marketIcon = new LabIcon({
  name: 'jupyter-dsh-market:icon',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3" fill="#616161" fill-rule="evenodd" d="M4 3h16l2 6v1.5a3 3 0 01-1.5
      2.6V21h-17v-7.9A3 3 0 012 10.5V9zm1.5 10.5V19H8v-4h4v4h6.5v-5.5a3.3 3.3 0
      01-3.2-1.2 4.3 4.3 0 01-6.6 0 3.3 3.3 0 01-3.2 1.2z"/>
  </svg>`,
});

/** Holds the view in the sidebar or in a tab, and mounts it when it is first shown. */
export class MarketPanel extends Widget {
  private view?: View;

  constructor(
    id: string,
    private readonly host: Host,
  ) {
    super();
    this.id = id;
    this.title.icon = marketIcon;
    this.title.caption = trans.__('Plugin Market');
    this.addClass('dshm-panel');
  }

  get store(): Store {
    this.view ??= mount(this.node, this.host);
    return this.view.store;
  }

  dispose(): void {
    this.view?.dispose();
    super.dispose();
  }

  protected onAfterAttach(): void {
    if (this.isVisible) this.onAfterShow();
  }

  protected onAfterShow(): void {
    this.view ??= mount(this.node, this.host);
  }

  protected onActivateRequest(): void {
    queueMicrotask(() => {
      const target = '.dshm-browse:not([inert]) input, .dshm-detail';
      const fallback = this.node.querySelector<HTMLElement>('[aria-selected=true]');
      (this.node.querySelector<HTMLElement>(target) ?? fallback)?.focus();
    });
  }

  protected onCloseRequest(): void {
    this.dispose();
  }
}
