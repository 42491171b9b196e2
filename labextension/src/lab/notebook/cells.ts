/**
 * Gives the kernel the cells as they are on screen. kernel/notebook/cells.py asks for them.
 *
 * A notebook can hold far more than a model reads, so the kernel first asks for an outline, and
 * then for the few cells that it needs.
 */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import type { IOutput } from '@jupyterlab/nbformat';
import type { NotebookPanel } from '@jupyterlab/notebook';

import { PROMPT_START } from '../prompts/syntax';
import { anticipate, type EarlyReply, handle } from './channel';
import { type OutputLimits, trimOutput } from './outputs';

/** agent/tools/cells.py has the same pattern, for cells that do not come from a page. */
export const PRIVATE_MARK = /(?:#|--|\/\/)[ \t]*dsh:[ \t]*private\b/i;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
/** The cell that `%dsh pack` adds. It must not change which cell is above a prompt. */
const PACKED = /^\s*%%dsh_pack\b/;
/** A line that is blank or only sets up the agent. */
const COMMAND = /^\s*(%dsh\b|%(re)?load_ext jupyter_dsh_market\b|$)/;
/** Far more than is shown of a line, so that the secret filter sees a long credential whole. */
const LONGEST_LINE = 1000;
/** What kernel/notebook/context.py asks for. Should it ask for anything else, it only waits longer. */
const NEAREST = { count: 12, characters: 5000, room: 1_000_000 };

/** Whether the user has marked the cell as never to be sent to a model. */
export function isPrivate(cell: ICellModel): boolean {
  return PRIVATE_MARK.test(cell.sharedModel.getSource());
}

/** Returns the id by which the model knows a cell. Of a UUID, that is its start. */
export function shortId({ id }: ICellModel): string {
  return UUID.test(id) ? id.slice(0, 8) : id;
}

function outline(cell: ICellModel) {
  const { id, type } = cell;
  const source = cell.sharedModel.getSource();
  if (PACKED.test(source)) return { id, type };
  if (PRIVATE_MARK.test(source)) return { id, type, is_private: true };
  if (source.split('\n').every(line => COMMAND.test(line))) return { id, type };
  const code = type === 'code' ? (cell as ICodeCellModel) : undefined;
  const text = source.trim();
  const isPrompt = Boolean(code) && PROMPT_START.test(source);
  const end = text.indexOf('\n');
  return {
    id,
    type,
    start: isPrompt ? text : text.slice(0, Math.min(end < 0 ? Infinity : end + 1, LONGEST_LINE)),
    version: [type, hash(source), code?.executionCount, code?.outputs.length].join('.'),
  };
}

function hash(text: string): string {
  let value = 0;
  for (let i = 0; i < text.length; i++) value = (Math.imul(value, 31) + text.charCodeAt(i)) | 0;
  return (value >>> 0).toString(36);
}

/** Returns the cell in the notebook file's format, with its outputs trimmed. */
function content(cell: ICellModel, limits: OutputLimits) {
  const base = { id: cell.id, cell_type: cell.type, source: cell.sharedModel.getSource() };
  if (isPrivate(cell)) return { ...base, source: '# dsh: private' };
  if (cell.type !== 'code') return base;
  const { sharedModel, executionCount, isDirty } = cell as ICodeCellModel;
  return {
    ...base,
    state: executionCount === null ? 'not run' : isDirty ? 'edited since it ran' : '',
    outputs: sharedModel.getOutputs().map((output: IOutput) => trimOutput(output, limits)),
  };
}

function cellsOf(panel: NotebookPanel): ICellModel[] {
  return Array.from(panel.model?.cells ?? []);
}

interface CellsRequest {
  ids: string[];
  /** The cells whose images are wanted. */
  images: string[];
  characters: number;
  room: number;
}

function contents(panel: NotebookPanel, { ids, images, characters, room }: CellsRequest) {
  const cells = new Map(cellsOf(panel).map(cell => [cell.id, cell]));
  const limits = { characters, room, images: false };
  return ids.flatMap(id => {
    const cell = cells.get(id);
    limits.images = images.includes(id);
    return cell ? [content(cell, limits)] : [];
  });
}

/** A turn starts by asking for the outline, and then for the nearest cells that are no prompts. */
function startOfTurn(panel: NotebookPanel, code: string, cellId: unknown): EarlyReply[] {
  if (!PROMPT_START.test(code)) return [];
  const outlines = cellsOf(panel).map(outline);
  const index = outlines.findIndex(({ id }) => id === cellId);
  const above = outlines.slice(0, Math.max(index, 0)).filter(each => each.start || each.is_private);
  const { count, ...limits } = NEAREST;
  const nearest = above.filter(({ start }) => start && !PROMPT_START.test(start)).slice(-count);
  const request = {
    ids: nearest.map(({ id }) => id).reverse(),
    images: above.slice(-1).map(({ id }) => id),
    ...limits,
  };
  return [
    { operation: 'outline', arguments: {}, result: outlines },
    { operation: 'cells', arguments: request, result: contents(panel, request) },
  ];
}

export const cellsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:cells',
  description: 'Shows the agent the cells of the open notebook.',
  autoStart: true,
  activate() {
    handle('outline', panel => cellsOf(panel).map(outline));
    handle('cells', contents);
    anticipate(startOfTurn);
    handle('save', panel => panel.context.save());
  },
};
