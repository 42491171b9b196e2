/** Lets the agent edit and run cells. kernel/notebook/editing/ makes the requests. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { ICodeCellModel } from '@jupyterlab/cells';
import { IEditorServices } from '@jupyterlab/codeeditor';
import type { IOutput } from '@jupyterlab/nbformat';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { isPrivate } from '../notebook/cells';
import { handle } from '../notebook/channel';
import { notify } from '../turns/attention';
import { NotebookEditing } from './editing';
import { findCell } from './edits';
import { ANSWER_KEY } from './journal';
import type { Review } from './review';
import { storedJournals } from './storage';

const UNDO = 'dsh:undo-edits';

/** Lists the cells for the kernel to plan an edit on. A private cell's source stays here. */
function sources({ model }: NotebookPanel) {
  return Array.from(model!.cells, cell => ({
    id: cell.id,
    type: cell.type,
    source: isPrivate(cell) ? null : cell.sharedModel.getSource(),
    editable: !model!.readOnly && cell.getMetadata('editable') !== false,
    deletable: cell.getMetadata('deletable') !== false,
  }));
}

interface OutputsRequest {
  id: string;
  /** How many of the cell's outputs stay. `outputs` replaces the rest. */
  kept: number;
  outputs: IOutput[];
  /** The execution count, or null while the code is running. */
  count: number | null;
}

function setOutputs({ model }: NotebookPanel, { id, kept, outputs, count }: OutputsRequest): void {
  const cell = findCell(model!, id);
  if (cell?.type !== 'code') return;
  const { sharedModel } = cell as ICodeCellModel;
  const length = sharedModel.getOutputs().length;
  const start = Math.min(kept, length);
  if (start < length) sharedModel.updateOutputs(start, length, []);
  // Nothing is left of the outputs that were saved in the file, so this is as safe as a run.
  if (start === 0) cell.trusted = true;
  if (outputs.length) sharedModel.updateOutputs(start, start, outputs);
  sharedModel.execution_count = count;
  sharedModel.executionState = count === null ? 'running' : 'idle';
}

export const editingPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:editing',
  description: "Shows the agent's edits as diffs in their cells, to accept, reject or undo.",
  autoStart: true,
  requires: [INotebookTracker, IEditorServices],
  optional: [ICommandPalette],
  activate(app, notebooks: INotebookTracker, editors: IEditorServices, palette?: ICommandPalette) {
    const all = new WeakMap<NotebookPanel, NotebookEditing>();
    const editing = (panel: NotebookPanel) => {
      if (!all.has(panel)) all.set(panel, new NotebookEditing(panel, editors));
      return all.get(panel)!;
    };
    notebooks.widgetAdded.connect(async (_, panel) => {
      await panel.context.ready;
      if (!panel.isDisposed && storedJournals(panel).length) editing(panel);
    });
    handle('sources', sources);
    handle('apply-edits', (panel, request) => editing(panel).apply(request));
    handle('propose-edits', (panel, request, signal) => {
      const body = trans._n(
        'The agent proposes %1 edit',
        'The agent proposes %1 edits',
        request.edits.length,
      );
      notify(app, panel, { title: trans.__('The agent needs your approval'), body });
      return editing(panel).propose(request, signal);
    });
    handle('keep-answer', ({ model }, { id, answer }) =>
      findCell(model!, id)?.setMetadata(ANSWER_KEY, answer),
    );
    handle('set-outputs', setOutputs);
    handle('open-notebooks', panel => ({
      own: panel.context.localPath,
      all: notebooks.filter(() => true).map(each => each.context.localPath),
    }));

    const current = () =>
      (notebooks.currentWidget && all.get(notebooks.currentWidget)) ?? undefined;
    const add = (command: string, label: string, keys: string, act: (review: Review) => void) => {
      app.commands.addCommand(command, {
        label,
        isEnabled: () => Boolean(current()?.review),
        execute: () => current()?.review && act(current()!.review!),
      });
      for (const selector of ['.dsh-reviewing', '.dsh-proposal > *']) {
        app.commands.addKeyBinding({ command, keys: [keys], selector });
      }
      palette?.addItem({ command, category: trans.__('Agent') });
    };
    add('dsh:accept-edit', trans.__('Accept the Proposed Edit'), 'Alt Y', review =>
      review.decideCurrent(true),
    );
    add('dsh:reject-edit', trans.__('Reject the Proposed Edit'), 'Alt N', review =>
      review.decideCurrent(false),
    );
    add('dsh:accept-all-edits', trans.__('Accept All Proposed Edits'), 'Alt Shift Y', review =>
      review.decide(review.pending, true),
    );
    add('dsh:reject-all-edits', trans.__('Reject All Proposed Edits'), 'Alt Shift N', review =>
      review.decide(review.pending, false),
    );
    const canUndo = () => Boolean(current()?.undoable);
    app.commands.addCommand(UNDO, {
      label: trans.__("Undo the Agent's Edits"),
      isEnabled: canUndo,
      isVisible: canUndo,
      execute: () => current()?.undo(),
    });
    palette?.addItem({ command: UNDO, category: trans.__('Agent') });
    app.contextMenu.addItem({ command: UNDO, selector: '.jp-Notebook .jp-Cell', rank: 1 });
  },
};
