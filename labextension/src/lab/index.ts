import { asidesPlugin } from './asides';
import { attentionPlugin } from './attention';
import { editingPlugin } from './editing';
import { marketPlugin } from './market';
import { cellsPlugin } from './notebook/cells';
import { channelPlugin } from './notebook/channel';
import { promptsPlugin } from './prompts';

export default [
  channelPlugin,
  cellsPlugin,
  marketPlugin,
  promptsPlugin,
  asidesPlugin,
  editingPlugin,
  attentionPlugin,
];
