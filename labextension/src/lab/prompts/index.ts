import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { EditorExtensionRegistry, IEditorExtensionRegistry } from '@jupyterlab/codemirror';
import { INotebookTracker } from '@jupyterlab/notebook';
import { ITranslator } from '@jupyterlab/translation';
import { LabIcon } from '@jupyterlab/ui-components';

import { setLanguage, trans } from '../../translation';
import { addPromptCell, isPython, reportTyping } from './cells';
import { proseWhilePrompt } from './prose';
import { addSnippetButtons } from './snippets';

const ADD_PROMPT = 'dsh:add-prompt';

const promptIcon = new LabIcon({
  name: 'jupyter-dsh-market:prompt',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3" fill="#616161" fill-rule="evenodd"
      d="M2 3h20v15H8l-6 5zm2 2v13.7L7.3 16H20V5zm7 1.5h2v3h3v2h-3v3h-2v-3H8v-2h3z"/>
  </svg>`,
});

function activate(
  app: JupyterFrontEnd,
  translator: ITranslator,
  notebooks: INotebookTracker,
  editors: IEditorExtensionRegistry,
  palette: ICommandPalette | null,
): void {
  setLanguage(translator.languageCode);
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
  requires: [ITranslator, INotebookTracker, IEditorExtensionRegistry],
  optional: [ICommandPalette],
  activate,
};
