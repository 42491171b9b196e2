import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ITranslator } from '@jupyterlab/translation';

import { setLanguage } from '../translation';
import { answersPlugin } from './answers';
import { asidesPlugin } from './asides';
import { editingPlugin } from './editing';
import { handoverPlugin } from './handover';
import { marketPlugin } from './market';
import { cellsPlugin } from './notebook/cells';
import { channelPlugin } from './notebook/channel';
import { privatePlugin } from './notebook/private';
import { promptsPlugin } from './prompts';
import { turnsPlugin } from './turns';

/** Makes a plugin wait for JupyterLab's language, in which it then writes its labels. */
function translated(plugin: JupyterFrontEndPlugin<void>): JupyterFrontEndPlugin<void> {
  return {
    ...plugin,
    requires: [ITranslator, ...(plugin.requires ?? [])],
    activate(app, translator: ITranslator, ...services) {
      setLanguage(translator.languageCode);
      return plugin.activate(app, ...services);
    },
  };
}

export default [
  channelPlugin,
  cellsPlugin,
  privatePlugin,
  marketPlugin,
  promptsPlugin,
  asidesPlugin,
  editingPlugin,
  handoverPlugin,
  turnsPlugin,
  answersPlugin,
].map(translated);
