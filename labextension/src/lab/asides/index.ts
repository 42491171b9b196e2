import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { Cell } from '@jupyterlab/cells';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import type { LabIcon } from '@jupyterlab/ui-components';

import { trans } from '../../translation';
import { editIcon, explainIcon } from '../icons';
import { isPrivate, shortId } from '../notebook/cells';
import { isPython } from '../prompts/cells';
import { Aside } from './aside';
import { addFixButtons, hasError } from './errors';

interface Action {
  label: string;
  icon?: LabIcon;
  appliesTo(cell: Cell, panel: NotebookPanel): boolean;
  /** Starts the aside. `mention` attaches the cell to a prompt. */
  start(aside: Aside, mention: string): Promise<void>;
}

const isEditable = (cell: Cell, panel: NotebookPanel) => !cell.readOnly && !panel.model?.readOnly;

// The prompts are translated too, so that the model answers in the user's language.
const actions = (): Record<string, Action> => ({
  'dsh:fix': {
    label: trans.__('Fix the Error'),
    appliesTo: hasError,
    start: (aside, mention) =>
      aside.ask(
        trans.__(
          'Fix the error in %1 at its cause, which may be in another cell. Say briefly what was wrong.',
          mention,
        ),
      ),
  },
  'dsh:explain': {
    label: trans.__('Explain the Cell'),
    icon: explainIcon,
    appliesTo: () => true,
    start: (aside, mention) =>
      aside.ask(
        trans.__(
          'Explain briefly what %1 does, and what its output shows. Change nothing.',
          mention,
        ),
      ),
  },
  'dsh:edit': {
    label: trans.__('Edit with a Prompt'),
    icon: editIcon,
    appliesTo: isEditable,
    start(aside, mention) {
      const compose = (typed: string) => `${trans.__('Edit %1 as follows.', mention)}\n${typed}`;
      aside.listen(trans.__('Say how to change this cell, and press Enter'), compose);
      return aside.focusInput();
    },
  },
});

const asides = new WeakMap<Cell, Aside>();

/** A cell has one aside at a time. A new one replaces the last, unless that is still at work. */
async function start(action: Action, panel: NotebookPanel, cell: Cell): Promise<void> {
  await cell.ready;
  const last = asides.get(cell);
  if (last?.isBusy && !last.isDisposed) return last.node.scrollIntoView({ block: 'nearest' });
  last?.dispose();
  const aside = new Aside(panel, cell, action.label);
  asides.set(cell, aside);
  if (isPrivate(cell.model)) {
    return aside.showStatus(trans.__('This cell is marked as private, so it is never sent.'));
  }
  await action.start(aside, `@cell:${shortId(cell.model)}`);
}

function activate(
  app: JupyterFrontEnd,
  notebooks: INotebookTracker,
  palette: ICommandPalette | null,
): void {
  const all = actions();
  for (const [command, action] of Object.entries(all)) {
    const target = () => {
      const panel = notebooks.currentWidget;
      const cell = panel?.content.activeCell;
      return isPython(panel) && cell && action.appliesTo(cell, panel) ? { panel, cell } : null;
    };
    app.commands.addCommand(command, {
      label: action.label,
      caption: action.label,
      icon: args => (args.toolbar ? action.icon : undefined),
      describedBy: { args: {} },
      isEnabled: () => !!target(),
      isVisible: () => !!target(),
      execute: () => {
        const found = target();
        return found && start(action, found.panel, found.cell);
      },
    });
    notebooks.activeCellChanged.connect(() => app.commands.notifyCommandChanged(command));
    palette?.addItem({ command, category: trans.__('Agent') });
  }
  notebooks.widgetAdded.connect(async (_, panel) => {
    await panel.context.ready;
    if (isPython(panel)) addFixButtons(panel.content, cell => start(all['dsh:fix'], panel, cell));
  });
}

export const asidesPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:asides',
  description: 'Asks the agent to fix, explain or edit a cell, without a prompt cell.',
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette],
  activate,
};
