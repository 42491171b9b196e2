/** The marks in a prompt cell's source. agent/prompt_cell.py and agent/done_line.py read them. */

export const PROMPT_START = /^\s*%%dsh(?=\s|$)/;

/** The line that ends a prompt once the edits of its turn have been accepted. */
export const DONE_LINE = /^# Done \([0-9a-f]{6}\): .*$/gm;
