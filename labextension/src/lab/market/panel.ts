import { Widget } from '@lumino/widgets';

import { trans } from '../../translation';
import { mount, type View } from '../../view/mount';
import type { Host, Store } from '../../view/store';
import { marketIcon } from '../icons';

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
