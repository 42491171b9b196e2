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
];
