import { asidesPlugin } from './asides';
import { editingPlugin } from './editing';
import { marketPlugin } from './market';
import { cellsPlugin } from './notebook/cells';
import { channelPlugin } from './notebook/channel';
import { promptsPlugin } from './prompts';
import { turnsPlugin } from './turns';

export default [
  channelPlugin,
  cellsPlugin,
  marketPlugin,
  promptsPlugin,
  asidesPlugin,
  editingPlugin,
  turnsPlugin,
];
