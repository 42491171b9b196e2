/** Applies one edit to a notebook's shared model, so that undo and collaborators both see it. */
import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import type { ICell, ICodeCell } from '@jupyterlab/nbformat';
import type { INotebookModel } from '@jupyterlab/notebook';

export interface Version {
  type: string;
  source: string;
}

/** An insertion has no `before`, and a deletion has no `after`. */
export interface Edit {
  id: string;
  before: Version | null;
  after: Version | null;
  /** A new cell goes below the first of these cells that exists, or else at the top. */
  below: string[];
}

/** An edit that was made, with what it takes to revert it. It is plain data, so it can be stored. */
export interface Applied {
  edit: Edit;
  old: ICell | null;
  /** The cells above the old one, nearest first. */
  place: string[];
}

/** How many of the cells above a deleted one can give it its place again. */
const ANCHORS = 50;

export function indexOf(model: INotebookModel, id: string): number {
  return model.sharedModel.cells.findIndex(cell => cell.id === id);
}

export function findCell(model: INotebookModel, id: string): ICellModel | undefined {
  const index = indexOf(model, id);
  return index < 0 ? undefined : model.cells.get(index);
}

/** Whether the cell is this version. A null version stands for no cell. */
export function holds(model: INotebookModel, id: string, version: Version | null): boolean {
  const cell = findCell(model, id);
  if (!cell || !version) return !cell && !version;
  return cell.type === version.type && cell.sharedModel.getSource() === version.source;
}

export function insertionIndex(model: INotebookModel, below: string[]): number {
  const anchor = below.find(id => indexOf(model, id) >= 0);
  return anchor ? indexOf(model, anchor) + 1 : 0;
}

/** Makes the edit. The caller has checked that the cell still holds `edit.before`. */
export function applyEdit(model: INotebookModel, edit: Edit): Applied {
  const { id, after, below } = edit;
  const old = findCell(model, id)?.toJSON() ?? null;
  const place = old ? idsAbove(model, id) : below;
  if (old && after?.type === old.cell_type) {
    setSource(findCell(model, id)!, after.source);
  } else {
    const metadata = { ...old?.metadata, ...(after?.type === 'code' && { trusted: true }) };
    const cell = after && { cell_type: after.type, source: after.source, metadata };
    putCell(model, id, cell as ICell | null, place);
  }
  return { edit, old, place: place.slice(0, ANCHORS) };
}

/** Takes an edit back. It returns false, and does nothing, if the cell has changed since. */
export function revert(model: INotebookModel, { edit: { id, after }, old, place }: Applied) {
  if (!holds(model, id, after)) return false;
  if (old && after?.type === old.cell_type) restore(findCell(model, id)!, old);
  else putCell(model, id, old, place);
  return true;
}

/** Changes a cell's source in one step of its own undo history. */
export function setSource({ sharedModel }: ICellModel, source: string): void {
  const history = (sharedModel as { undoManager?: { stopCapturing(): void } }).undoManager;
  history?.stopCapturing();
  sharedModel.setSource(source);
  history?.stopCapturing();
}

/** Restores the outputs too, since the agent may have run the cell. */
function restore(cell: ICellModel, old: ICell): void {
  setSource(cell, [old.source].flat().join(''));
  if (cell.type !== 'code') return;
  const { outputs, execution_count, metadata } = old as ICodeCell;
  const { sharedModel } = cell as ICodeCellModel;
  if (sharedModel.execution_count === execution_count) return;
  cell.trusted = Boolean(metadata.trusted);
  sharedModel.setOutputs(outputs);
  sharedModel.execution_count = execution_count;
}

/** Removes the cell `id` if there is one, and inserts `cell` under that id if it is given. */
function putCell(model: INotebookModel, id: string, cell: ICell | null, below: string[]): void {
  const notebook = model.sharedModel;
  const history = (notebook as { undoManager?: { stopCapturing(): void } }).undoManager;
  const index = indexOf(model, id);
  history?.stopCapturing();
  notebook.transact(() => {
    if (index >= 0) notebook.deleteCell(index);
    if (cell)
      notebook.insertCell(index >= 0 ? index : insertionIndex(model, below), { ...cell, id });
  });
  history?.stopCapturing();
  if (!cell) model.deletedCells.push(id);
}

function idsAbove(model: INotebookModel, id: string): string[] {
  const above = model.sharedModel.cells.slice(0, indexOf(model, id));
  return above.map(cell => cell.id).reverse();
}
