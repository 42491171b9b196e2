/**
 * Shows one of our widgets for as long as its kernel has it, and the output's text after that.
 * kernel/output/widgets.py makes these outputs.
 */
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { IRenderMime } from '@jupyterlab/rendermime';
import { Panel } from '@lumino/widgets';

import { openComms } from '../kernel';

const WIDGET = 'application/vnd.jupyter.widget-view+json';
const LIVE_WIDGET = 'application/vnd.jupyter-dsh-market.live-widget+json';

class LiveWidget extends Panel implements IRenderMime.IRenderer {
  private model?: IRenderMime.IMimeModel;
  /** The id of the widget that is shown, or '' for the text. */
  private shown?: string;
  private checks = 0;

  constructor(private readonly panel: NotebookPanel) {
    super();
    panel.sessionContext.kernelChanged.connect(this.refresh, this);
    panel.sessionContext.connectionStatusChanged.connect(this.refresh, this);
  }

  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.model = model;
    return this.refresh();
  }

  private async refresh(): Promise<void> {
    const check = ++this.checks;
    const view = this.model?.data[LIVE_WIDGET] as { model_id: string } | undefined;
    if (!view) return;
    const shown = (await this.isAlive(view.model_id)) ? view.model_id : '';
    if (check !== this.checks || this.isDisposed || shown === this.shown) return;
    this.shown = shown;
    const { rendermime } = this.panel.content;
    const type = shown ? WIDGET : 'text/html';
    const data = { ...this.model!.data, [WIDGET]: view };
    const renderer = rendermime.createRenderer(type);
    this.widgets[0]?.dispose();
    this.addWidget(renderer);
    try {
      await renderer.renderModel(rendermime.createModel({ data, trusted: !!shown }));
    } catch (error) {
      // The renderer of ipywidgets throws if its output is removed before the widget is drawn.
      if (!renderer.isDisposed) throw error;
    }
  }

  private async isAlive(modelId: string): Promise<boolean> {
    const kernel = this.panel.sessionContext.session?.kernel;
    if (!kernel || !this.panel.content.rendermime.getFactory(WIDGET)) return false;
    // The request fails if the kernel goes meanwhile, and the widget has then gone too.
    return (await openComms(kernel, 'jupyter.widget').catch((): string[] => [])).includes(modelId);
  }
}

export function addWidgetRenderer(panel: NotebookPanel): void {
  const createRenderer = () => new LiveWidget(panel);
  panel.content.rendermime.addFactory({ safe: false, mimeTypes: [LIVE_WIDGET], createRenderer }, 0);
}
