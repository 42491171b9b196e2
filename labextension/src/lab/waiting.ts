/** Draws a turn's request over the notebook when no cell has it, as after a reload. */
import type { NotebookPanel } from '@jupyterlab/notebook';
import { Panel, Widget } from '@lumino/widgets';

import { trans } from '../translation';

const WIDGET = 'application/vnd.jupyter.widget-view+json';

/** Returns a function to call with the id of the waiting widget, or '' once it is answered. */
export function watchWaiting(panel: NotebookPanel): (modelId: string) => void {
  let shown: Widget | undefined;
  const dismiss = () => {
    shown?.dispose();
    shown = undefined;
  };
  panel.disposed.connect(dismiss);
  panel.sessionContext.kernelChanged.connect(dismiss);
  panel.sessionContext.statusChanged.connect((_, status) => {
    if (['restarting', 'autorestarting', 'dead'].includes(status)) dismiss();
  });
  return modelId => {
    if (!modelId) return dismiss();
    if (shown || !panel.isAttached || !panel.context.isReady || isInCell(panel, modelId)) return;
    shown = draw(panel, modelId);
    Widget.attach(shown, panel.node);
  };
}

function isInCell(panel: NotebookPanel, modelId: string): boolean {
  return panel.content.widgets.some(({ model }) => {
    const outputs = model.trusted && 'outputs' in model.sharedModel && model.sharedModel.outputs;
    return (outputs || []).some((output: any) => output.data?.[WIDGET]?.model_id === modelId);
  });
}

function draw(panel: NotebookPanel, modelId: string): Widget {
  const box = new Panel();
  box.addClass('dsh-waiting');
  Object.assign(box.node, { role: 'region', ariaLabel: trans.__('A turn is waiting') });
  const heading = new Widget({ node: document.createElement('header') });
  heading.node.append(
    trans.__('A turn is waiting, and its cell no longer shows it. Answer here, or interrupt it.'),
    Object.assign(document.createElement('button'), {
      className: 'jp-mod-styled jp-mod-warn',
      textContent: trans.__('Interrupt'),
      onclick: () => void panel.sessionContext.session?.kernel?.interrupt(),
    }),
  );
  box.addWidget(heading);
  const { rendermime } = panel.content;
  if (rendermime.getFactory(WIDGET)) {
    const renderer = rendermime.createRenderer(WIDGET);
    const data = { [WIDGET]: { model_id: modelId } };
    box.addWidget(renderer);
    renderer.renderModel(rendermime.createModel({ data, trusted: true })).catch(console.warn);
  }
  return box;
}
