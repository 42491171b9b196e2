import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { EditorExtensionRegistry, IEditorExtensionRegistry } from '@jupyterlab/codemirror';
import { INotebookTracker } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { promptIcon } from '../icons';
import { becameIdle } from '../notebook/channel';
import { addPromptCell, isPython, reportPrompts, reportTyping } from './cells';
import { proseWhilePrompt } from './prose';
import { addSnippetButtons } from './snippets';

const ADD_PROMPT = 'dsh:add-prompt';

function activate(
  app: JupyterFrontEnd,
  notebooks: INotebookTracker,
  editors: IEditorExtensionRegistry,
  palette: ICommandPalette | null,
): void {
  app.commands.addCommand(ADD_PROMPT, {
    label: trans.__('Add a Prompt Cell'),
    caption: trans.__('Add a prompt cell below'),
    icon: args => (args.toolbar ? promptIcon : undefined),
    describedBy: { args: {} },
    isEnabled: () => isPython(notebooks.currentWidget) && !notebooks.currentWidget.model!.readOnly,
    execute: () => notebooks.currentWidget && addPromptCell(notebooks.currentWidget),
  });
  notebooks.currentChanged.connect(() => app.commands.notifyCommandChanged(ADD_PROMPT));
  palette?.addItem({ command: ADD_PROMPT, category: trans.__('Agent') });

  becameIdle.connect((_, panel) => reportPrompts(panel));
  const onTyping = () => reportTyping(notebooks.currentWidget);
  editors.addExtension({
    name: 'jupyter-dsh-market:prompts',
    factory: ({ inline, model }) => {
      if (!inline) return null;
      const extension = proseWhilePrompt(model.sharedModel.getSource(), onTyping);
      return EditorExtensionRegistry.createImmutableExtension(extension);
    },
  });
  notebooks.widgetAdded.connect((_, panel) => addSnippetButtons(panel.content));
}

export const promptsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:prompts',
  description: 'Adds prompt cells, shows them as prose, and offers the code in their answers.',
  autoStart: true,
  requires: [INotebookTracker, IEditorExtensionRegistry],
  optional: [ICommandPalette],
  activate,
};
