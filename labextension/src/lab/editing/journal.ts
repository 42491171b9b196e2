/** Keeps the edits of one turn, so that one action can take them all back. */
import type { CodeCellModel } from '@jupyterlab/cells';
import type { INotebookModel } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { DONE_LINE, PROMPT_START } from '../prompts/syntax';
import { type Applied, applyEdit, type Edit, findCell, holds, revert, setSource } from './edits';

export interface Turn {
  id: string;
  /** The cell that asked for the turn. */
  cell: string;
  /** The start of the line that marks that cell as done. An aside has none. */
  donePrefix: string;
}

/** Running a cell clears its outputs, so a turn that runs once only keeps its answer here. */
export const ANSWER_KEY = 'dshAnswer';

export class Journal {
  constructor(
    private readonly model: INotebookModel,
    readonly turn: Turn,
    private entries: Applied[] = [],
  ) {}

  /** Whether the notebook shows any of the edits. After a reload it lacks those never saved. */
  get isInNotebook(): boolean {
    return this.entries.some(({ edit }) => holds(this.model, edit.id, edit.after));
  }

  toJSON() {
    return { turn: this.turn, entries: this.entries };
  }

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  concerns(id: string): boolean {
    return this.turn.cell === id || this.entries.some(({ edit }) => edit.id === id);
  }

  apply(edit: Edit): void {
    this.entries.push(applyEdit(this.model, edit));
    this.markPromptCell();
  }

  /** Takes the edits back, except in cells that changed since. Returns how many those are. */
  undo(): number {
    const kept = new Set<string>();
    for (const entry of this.entries.toReversed()) {
      const { id } = entry.edit;
      if (kept.has(id) || !revert(this.model, entry)) kept.add(id);
    }
    this.entries = this.entries.filter(({ edit }) => kept.has(edit.id));
    this.markPromptCell();
    this.entries = [];
    return kept.size;
  }

  /** Says what the turn did, such as "1 cell changed, 2 cells added". */
  summary(): string {
    const edits = this.entries.map(({ edit }) => edit);
    const added = new Set(edits.filter(edit => !edit.before).map(edit => edit.id));
    const deleted = new Set(edits.filter(edit => !edit.after).map(edit => edit.id));
    const changed = new Set(edits.map(edit => edit.id).filter(id => !added.has(id)));
    deleted.forEach(id => changed.delete(id));
    const parts = [
      changed.size && trans._n('%1 cell changed', '%1 cells changed', changed.size),
      added.size && trans._n('%1 cell added', '%1 cells added', added.size),
      deleted.size && trans._n('%1 cell deleted', '%1 cells deleted', deleted.size),
    ];
    return parts.filter(Boolean).join(', ');
  }

  /** Writes or removes the line that agent/done_line.py reads. */
  private markPromptCell(): void {
    const { cell: id, donePrefix } = this.turn;
    const cell = findCell(this.model, id);
    if (!cell || !donePrefix) return;
    // A prompt cell has one turn, so any other mark in it is left from an earlier prompt.
    const source = cell.sharedModel.getSource();
    const isMark = (line: string) =>
      line.startsWith(donePrefix) || (PROMPT_START.test(source) && line.match(DONE_LINE));
    const lines = source.split('\n').filter(each => !isMark(each));
    const line = donePrefix + trans.__('%1. Delete this line to ask again.', this.summary());
    const { isDirty } = cell as CodeCellModel;
    cell.deleteMetadata(ANSWER_KEY);
    setSource(cell, lines.join('\n').trimEnd() + (this.isEmpty ? '' : `\n\n${line}`));
    // The mark does not change the prompt, so the cell must not look as if it needs to run again.
    Object.assign(cell, { isDirty });
  }
}
