import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, showErrorMessage } from '@jupyterlab/apputils';
import type { CodeCell } from '@jupyterlab/cells';
import { INotebookTracker } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { PROMPT_START } from '../prompts/syntax';
import { convertToCells } from './convert';
import { markStaleAnswers } from './marks';
import { hasAnswer } from './saved';

const CONVERT = 'dsh:convert-to-cells';

export const answersPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:answers',
  description: 'Marks answers that are out of date, and converts a turn to plain cells.',
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette],
  activate(app, notebooks: INotebookTracker, palette: ICommandPalette | null) {
    const canConvert = () => {
      const { activeCell: cell, currentWidget: panel } = notebooks;
      if (!cell || cell.readOnly || panel?.model?.readOnly) return false;
      return cell.model.getMetadata('deletable') !== false && hasAnswer(cell.model);
    };
    app.commands.addCommand(CONVERT, {
      label: trans.__('Convert to Cells'),
      caption: trans.__('Replace this prompt by its answer and the code that the agent ran'),
      describedBy: { args: {} },
      isVisible: () => PROMPT_START.test(notebooks.activeCell?.model.sharedModel.source ?? ''),
      isEnabled: canConvert,
      async execute() {
        if (!canConvert()) return;
        await convertToCells(notebooks.currentWidget!, notebooks.activeCell as CodeCell).catch(
          error => showErrorMessage(trans.__('The turn was not converted'), error),
        );
      },
    });
    app.contextMenu.addItem({ command: CONVERT, selector: '.jp-Notebook .jp-Cell', rank: 9.45 });
    palette?.addItem({ command: CONVERT, category: trans.__('Agent') });
    notebooks.widgetAdded.connect(async (_, panel) => {
      await panel.context.ready;
      if (!panel.isDisposed) markStaleAnswers(panel);
    });
  },
};
