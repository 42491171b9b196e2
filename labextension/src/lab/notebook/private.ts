/** Lets the user mark a cell as never to be sent to a model, and labels the cells that are. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { Cell, ICellModel } from '@jupyterlab/cells';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { isPrivate, PRIVATE_MARK } from './cells';

const COMMAND = 'dsh:toggle-private';
/** The mark, with the line break after it if it has a line to itself. */
const WHOLE_MARK = new RegExp(
  `^[ \\t]*(?:<!)?${PRIVATE_MARK.source}(?: -->)?[ \\t]*$\\n?|(?:<!)?${PRIVATE_MARK.source}(?: -->)?`,
  'gim',
);

function setPrivate(cell: ICellModel, wanted: boolean): void {
  if (isPrivate(cell) === wanted) return;
  const shared = cell.sharedModel;
  const source = shared.getSource();
  if (!wanted) return shared.setSource(source.replace(WHOLE_MARK, ''));
  if (cell.type !== 'code') return shared.updateSource(0, 0, '<!-- dsh: private -->\n');
  if (!source.startsWith('%%')) return shared.updateSource(0, 0, '# dsh: private\n');
  // A cell magic has to stay on the first line.
  const end = `${source}\n`.indexOf('\n');
  shared.updateSource(end, end, `\n${source.startsWith('%%sql') ? '--' : '#'} dsh: private`);
}

function labelPrivateCells(panel: NotebookPanel): void {
  const watched = new WeakSet<Cell>();
  const watch = (cell: Cell) => {
    if (watched.has(cell)) return;
    watched.add(cell);
    const update = () => {
      if (cell.isDisposed) return;
      if (!isPrivate(cell.model)) delete cell.node.dataset.dshPrivate;
      else cell.node.dataset.dshPrivate = trans.__('Private: not sent to the model');
    };
    cell.model.contentChanged.connect(update, cell);
    update();
  };
  // The notebook connected first, so it has made the widgets of new cells by the time we hear.
  const watchAll = () => panel.content.widgets.forEach(watch);
  panel.model?.cells.changed.connect(watchAll, panel);
  watchAll();
}

export const privatePlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:private',
  description: 'Marks cells that are never sent to a model.',
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette],
  activate(app, notebooks: INotebookTracker, palette: ICommandPalette | null) {
    const selected = () => notebooks.currentWidget?.content.selectedCells ?? [];
    const isToggled = () => selected().length > 0 && selected().every(c => isPrivate(c.model));
    app.commands.addCommand(COMMAND, {
      label: () => trans.__('Never Send to the Model'),
      describedBy: { args: { type: 'object', properties: {} } },
      isEnabled: () => selected().length > 0,
      isToggled,
      execute() {
        const wanted = !isToggled();
        for (const cell of selected()) setPrivate(cell.model, wanted);
      },
    });
    app.contextMenu.addItem({ command: COMMAND, selector: '.jp-Notebook .jp-Cell', rank: 9.5 });
    palette?.addItem({ command: COMMAND, category: trans.__('Agent') });
    notebooks.forEach(labelPrivateCells);
    notebooks.widgetAdded.connect((_, panel) => labelPrivateCells(panel));
  },
};
