/** Puts a line with "Ask again" above each answer that is out of date. It needs no kernel. */
import type { Cell, CodeCell } from '@jupyterlab/cells';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { type PanelLayout, Widget } from '@lumino/widgets';

import { trans } from '../../translation';
import { smallButton } from '../elements';
import { loadExtension } from '../kernel';
import { type Change, findChanges } from './saved';

const PAUSE_MS = 200;

async function askAgain(panel: NotebookPanel, cell: Cell): Promise<void> {
  const { content, sessionContext } = panel;
  if (sessionContext.hasNoKernel) await sessionContext.startKernel();
  await loadExtension(panel); // If that fails, the cell shows an error of its own.
  await NotebookActions.runCells(content, [cell], sessionContext);
}

function addMark(panel: NotebookPanel, cell: CodeCell, change: Change): Widget {
  const mark = new Widget();
  mark.addClass('dsh-stale');
  mark.node.setAttribute('role', 'status');
  mark.node.append(
    change === 'prompt'
      ? trans.__('The prompt has changed since this answer.')
      : trans.__('An earlier turn has changed since this answer.'),
    smallButton(trans.__('Ask again'), trans.__('Run this prompt cell'), () =>
      askAgain(panel, cell),
    ),
  );
  // A cell that is far from the screen has no layout until it comes near.
  void cell.ready.then(() => {
    if (mark.isDisposed || cell.isDisposed) return;
    const layout = cell.layout as PanelLayout;
    layout.insertWidget(
      layout.widgets.findIndex(widget => widget.contains(cell.outputArea)),
      mark,
    );
  });
  return mark;
}

export function markStaleAnswers(panel: NotebookPanel): void {
  const marks = new WeakMap<Cell, { change: Change; widget: Widget }>();
  let timer: number | undefined;
  const update = () => {
    timer = undefined;
    if (panel.isDisposed) return;
    const changes = findChanges(panel.model!.cells);
    for (const cell of panel.content.widgets) {
      const change = changes.get(cell.model);
      if (change === marks.get(cell)?.change) continue;
      marks.get(cell)?.widget.dispose();
      if (change) marks.set(cell, { change, widget: addMark(panel, cell as CodeCell, change) });
      else marks.delete(cell);
    }
  };
  panel.model!.contentChanged.connect(() => (timer ??= window.setTimeout(update, PAUSE_MS)), panel);
  update();
}
