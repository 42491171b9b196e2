import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { Cell } from '@jupyterlab/cells';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { ITranslator } from '@jupyterlab/translation';
import { LabIcon } from '@jupyterlab/ui-components';

import { setLanguage, trans } from '../../translation';
import { isPrivate, shortId } from '../notebook/cells';
import { isPython } from '../prompts/cells';
import { Aside } from './aside';
import { addFixButtons, hasError } from './errors';

const icon = (name: string, path: string) =>
  new LabIcon({
    name: `jupyter-dsh-market:${name}`,
    svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
      <path class="jp-icon3" fill="#616161" fill-rule="evenodd" d="${path}"/>
    </svg>`,
  });

const explainIcon = icon(
  'explain',
  'M2 3h20v15H8l-6 5zm2 2v13.7L7.3 16H20V5zm3 2.5h10v2H7zm0 4h7v2H7z',
);
const editIcon = icon(
  'edit',
  'M3 17.5l12-12L18.5 9l-12 12H3zM16.4 4.1L18.5 2 22 5.5l-2.1 2.1zM6 1l1.3 3.7L11 6 7.3 7.3 6 11 4.7 7.3 1 6l3.7-1.3z',
);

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
  translator: ITranslator,
  notebooks: INotebookTracker,
  palette: ICommandPalette | null,
): void {
  setLanguage(translator.languageCode);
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
  requires: [ITranslator, INotebookTracker],
  optional: [ICommandPalette],
  activate,
};
