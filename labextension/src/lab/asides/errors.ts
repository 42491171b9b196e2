/** Puts a Fix button under each cell whose output has an error. */
import { type Cell, CodeCell, type ICodeCellModel } from '@jupyterlab/cells';
import type { Notebook } from '@jupyterlab/notebook';
import { type PanelLayout, Widget } from '@lumino/widgets';

import { trans } from '../../translation';
import { smallButton } from '../elements';
import { PROMPT_START } from '../prompts/syntax';

/** An interrupt is not a mistake in the code, and a prompt cell has no code to fix. */
export function hasError(cell: Cell | null): boolean {
  if (!(cell instanceof CodeCell) || PROMPT_START.test(cell.model.sharedModel.source)) return false;
  return errors(cell.model).some(name => name !== 'KeyboardInterrupt');
}

function errors({ outputs }: ICodeCellModel): string[] {
  return Array.from({ length: outputs.length }, (_, index) => outputs.get(index))
    .filter(output => output.type === 'error')
    .map(output => output.toJSON().ename as string);
}

export function addFixButtons(notebook: Notebook, fix: (cell: Cell) => void): void {
  const watched = new WeakSet<Cell>();
  const watchNewCells = () => {
    for (const cell of notebook.widgets) {
      if (watched.has(cell) || !(cell instanceof CodeCell)) continue;
      watched.add(cell);
      // A cell that is far from the screen has no layout until it comes near.
      void cell.ready.then(() => cell.isDisposed || watch(cell, () => fix(cell)));
    }
  };
  notebook.model?.cells.changed.connect(watchNewCells, notebook);
  watchNewCells();
}

function watch(cell: CodeCell, fix: () => void): void {
  let row: Widget | undefined;
  const update = () => {
    if (!hasError(cell)) {
      row?.dispose();
      row = undefined;
    } else if (!row) {
      row = new Widget();
      row.addClass('dsh-fix');
      row.node.append(
        smallButton(trans.__('Fix'), trans.__('Ask the agent to fix this error'), fix),
      );
      const layout = cell.layout as PanelLayout;
      const outputs = layout.widgets.findIndex(widget => widget.contains(cell.outputArea));
      layout.insertWidget(outputs + 1, row);
    }
  };
  cell.model.outputs.changed.connect((_, { type }) => type === 'set' || update(), cell);
  update();
}
