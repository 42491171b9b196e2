import { attentionPlugin } from './attention';
import { marketPlugin } from './market';
import { cellsPlugin } from './notebook/cells';
import { channelPlugin } from './notebook/channel';

export default [channelPlugin, cellsPlugin, marketPlugin, attentionPlugin];
