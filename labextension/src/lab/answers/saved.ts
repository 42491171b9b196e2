/** Compares a notebook's prompts with the hashes that kernel/output/metadata.py saves in outputs. */
import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';

import { isPrivate } from '../notebook/cells';
import { DONE_LINE, PROMPT_START } from '../prompts/syntax';

interface TurnHashes {
  prompt: string;
  prompts_above: string;
  answer: string;
  answers_above: string[];
}

export type Change = 'prompt' | 'earlier turns';

/** These two follow agent/prompt_cell.py. */
const OPTION = /^[ \t]+--(?:(?:model|effort)(?:=|[ \t]+)(?:"[^"]+"|'[^']+'|\S+)|off-peak(?!\S))/;
const END_OF_OPTIONS = /^[ \t]+--(?!\S)/;
/** What Python's `str.split` takes for space, which is not quite `\s`. */
const SPACE = /[\p{White_Space}\x1c-\x1f]+/u;

/** Returns the words of a prompt cell's prompt, and an empty string for any other cell. */
function promptOf(cell: ICellModel): string {
  const source = cell.sharedModel.getSource();
  if (cell.type !== 'code' || !PROMPT_START.test(source) || isPrivate(cell)) return '';
  let text = source.replace(PROMPT_START, '');
  while (OPTION.test(text)) text = text.replace(OPTION, '');
  const prompt = text.replace(END_OF_OPTIONS, '').replace(DONE_LINE, '');
  return prompt.split(SPACE).filter(Boolean).join(' ');
}

function savedHashes({ outputs }: ICodeCellModel): TurnHashes | undefined {
  for (let index = outputs.length - 1; index >= 0; index--) {
    const turn = (outputs.get(index).metadata as { dsh?: { turn?: TurnHashes } }).dsh?.turn;
    if (Array.isArray(turn?.answers_above)) return turn;
  }
}

/** Returns the CRC-32 of `text`, or of a longer text whose start had the CRC-32 `before`. */
function crc32(text: string, before = 0): number {
  let value = ~before;
  for (const byte of new TextEncoder().encode(text)) {
    value ^= byte;
    for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  }
  return ~value >>> 0;
}

/** Whether the cell shows a finished turn that answers its prompt as that is now. */
export function hasAnswer(cell: ICellModel): boolean {
  const prompt = promptOf(cell);
  return (
    !!prompt && parseInt(savedHashes(cell as ICodeCellModel)?.prompt ?? '', 16) === crc32(prompt)
  );
}

/** Finds the cells whose answers are out of date, and says what has changed for each. */
export function findChanges(cells: Iterable<ICellModel>): Map<ICellModel, Change> {
  const changes = new Map<ICellModel, Change>();
  const answers = new Set<string>();
  let promptsAbove: number | undefined;
  // An answer that has been cleared, or is still coming, may well be the same as before.
  let answersAreKnown = true;
  for (const cell of cells) {
    const prompt = promptOf(cell);
    if (!prompt) continue;
    const saved = savedHashes(cell as ICodeCellModel);
    if (!saved) {
      answersAreKnown = false;
    } else if (parseInt(saved.prompt, 16) !== crc32(prompt)) {
      changes.set(cell, 'prompt');
    } else if (
      parseInt(saved.prompts_above, 16) !== (promptsAbove ?? 0) ||
      (answersAreKnown && !saved.answers_above.every(answer => answers.has(answer)))
    ) {
      changes.set(cell, 'earlier turns');
    }
    if (saved) answers.add(saved.answer);
    promptsAbove = promptsAbove === undefined ? crc32(prompt) : crc32(`\n${prompt}`, promptsAbove);
  }
  return changes;
}
