/** Adds prompt cells and other cells to a notebook. */
import { NotebookActions, type Notebook, type NotebookPanel } from '@jupyterlab/notebook';

import { LOAD_EXTENSION } from '../../api/notebook';
import { loadExtension } from '../kernel';
import { tellKernel } from '../notebook/channel';
import { PROMPT_START } from './syntax';

const LOADS_EXTENSION = /^[ \t]*%(re)?load_ext[ \t]+jupyter_dsh_market\b/m;

const TYPING_REPORT_MS = 500;
let lastReport = 0;

/** Lets the kernel get ready for a turn. It is told repeatedly, as it may not be listening yet. */
export function reportTyping(panel: NotebookPanel | null): void {
  if (!panel || Date.now() - lastReport < TYPING_REPORT_MS) return;
  lastReport = Date.now();
  if (isPython(panel)) tellKernel(panel, 'typing a prompt');
}

/** Lets an idle kernel import what a turn needs, for a prompt that is run without being typed in. */
export function reportPrompts(panel: NotebookPanel): void {
  const cells = isPython(panel) ? panel.model!.sharedModel.cells : [];
  if (cells.some(cell => PROMPT_START.test(cell.getSource()))) tellKernel(panel, 'has a prompt');
}

/** Whether the agent could work in this notebook. One that names no language may be Python. */
export function isPython(panel: NotebookPanel | null): panel is NotebookPanel {
  return !!panel?.model && ['python', ''].includes(panel.model.defaultKernelLanguage.toLowerCase());
}

/** Adds a cell at `index`, and makes it the active one. */
export function insertCell(notebook: Notebook, index: number, source: string, cell_type = 'code') {
  const metadata = cell_type === 'code' ? { trusted: true } : {};
  notebook.model!.sharedModel.insertCell(index, { cell_type, source, metadata });
  notebook.deselectAll();
  notebook.activeCellIndex = index;
  notebook.scrollToItem(index).catch(console.warn);
  return notebook.widgets[index];
}

/**
 * Adds a prompt cell below the active cell, or in its place if that is empty.
 *
 * If no cell above loads the extension, one that does is added too, so that Run All works later.
 */
export async function addPromptCell(panel: NotebookPanel): Promise<void> {
  const { content: notebook, sessionContext } = panel;
  const { sharedModel } = notebook.model!;
  let index = notebook.activeCellIndex + 1;
  const active = notebook.activeCell?.model;
  const isBlank = active?.type === 'code' && !active.sharedModel.getSource();
  const above = sharedModel.cells.slice(0, index);
  if (above.some(cell => cell.cell_type === 'code' && LOADS_EXTENSION.test(cell.getSource()))) {
    void sessionContext.ready.then(() => loadExtension(panel)).catch(console.warn);
  } else {
    const loader = insertCell(notebook, isBlank ? index - 1 : index, LOAD_EXTENSION);
    void sessionContext.ready.then(() =>
      NotebookActions.runCells(notebook, [loader], sessionContext),
    );
    index++;
  }
  if (isBlank) notebook.activeCellIndex = index - 1;
  const cell = isBlank ? notebook.activeCell! : insertCell(notebook, index, '');
  cell.model.sharedModel.setSource('%%dsh\n');
  await cell.ready;
  notebook.mode = 'edit';
  cell.editor?.focus();
  cell.editor?.setCursorPosition({ line: 1, column: 0 });
}
