/** Shows a sign over the notebook while a turn waits for an answer in a cell that is out of view. */
import type { NotebookPanel } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { element } from '../elements';

/** A running turn's cell, and the title of the dialog that it waits at, if any. */
export interface Waiter {
  cell: string;
  waiting: string;
}

/** A cell can leave the view in many ways, such as folding its section, so we look this often. */
const CHECK_MS = 400;

function isInView(panel: NotebookPanel): boolean {
  const view = panel.content.node.getBoundingClientRect();
  return [...panel.node.querySelectorAll('.dsh-dialog .dsh-actions')].some(buttons => {
    const { top, bottom, height } = buttons.getBoundingClientRect();
    return height > 0 && bottom > view.top && top < view.bottom;
  });
}

async function reveal({ content }: NotebookPanel, run: Waiter): Promise<void> {
  const index = content.widgets.findIndex(({ model }) => model.id === run.cell);
  if (index < 0) return;
  content.deselectAll();
  content.activeCellIndex = index; // This also unfolds the sections that hide the cell.
  Object.assign(content.widgets[index], { outputHidden: false });
  await content.scrollToItem(index, 'end');
  content.widgets[index].node.querySelector('.dsh-dialog')?.scrollIntoView({ block: 'nearest' });
}

/** Returns a function to call when `waiting` may have begun to return a turn. */
export function watchWaiting(panel: NotebookPanel, waiting: () => Waiter | undefined): () => void {
  const label = element('span', {});
  const onclick = () => waiting() && reveal(panel, waiting()!).catch(console.warn);
  const show = element('button', { onclick }, trans.__('Show'));
  const sign = element('div', { className: 'dsh-waiting', role: 'status' }, label, show);
  let timer = 0;
  const check = () => {
    const run = panel.isDisposed ? undefined : waiting();
    timer = run ? window.setTimeout(check, CHECK_MS) : 0;
    if (!run?.waiting || isInView(panel)) return sign.remove();
    const text = trans.__('A turn is waiting: %1', run.waiting);
    if (label.textContent !== text) label.textContent = text;
    if (!sign.isConnected) panel.node.append(sign);
  };
  return () => {
    if (!timer && waiting()) timer = window.setTimeout(check, 2 * CHECK_MS);
  };
}
