/** Replaces a prompt cell by plain cells, which kernel/convert_to_cells.py writes. */
import { Notification } from '@jupyterlab/apputils';
import type { CodeCell } from '@jupyterlab/cells';
import type { ICell } from '@jupyterlab/nbformat';
import type { NotebookPanel } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { restoreOutputCode } from '../kernel';

const CONVERT =
  "__import__('importlib').import_module('jupyter_dsh_market.kernel.convert_to_cells').convert";

/** In characters, of up to three bytes each. The server refuses a message of more than 10 MiB. */
const LARGEST_REQUEST = 2_500_000;

/** Leaves out what the agent's code displayed, if that makes the cell too large to send. */
function sendable(cellJson: string): string {
  if (cellJson.length <= LARGEST_REQUEST) return cellJson;
  const { source, outputs } = JSON.parse(cellJson);
  return JSON.stringify({ source, outputs: outputs.filter((each: any) => each.metadata?.dsh) });
}

async function plainCells({ sessionContext, content }: NotebookPanel, cellJson: string) {
  const kernel = sessionContext.session?.kernel;
  if (!kernel) throw new Error(trans.__('This notebook has no running kernel.'));
  // Python reads a JSON string as the same string.
  const user_expressions = { converted: `${CONVERT}(${JSON.stringify(cellJson)})` };
  const code = restoreOutputCode(content);
  const request = { code, silent: true, stop_on_error: false, user_expressions };
  const { content: reply } = await kernel.requestExecute(request).done;
  const result: any = reply.status === 'ok' ? reply.user_expressions.converted : reply;
  if (result.status !== 'ok') throw new Error(result.evalue ?? result.status);
  return result.data['application/json'] as { cells: ICell[]; warnings: string[] };
}

export async function convertToCells(panel: NotebookPanel, { model }: CodeCell): Promise<void> {
  const snapshot = () =>
    JSON.stringify({ source: model.sharedModel.source, outputs: model.outputs.toJSON() });
  const before = snapshot();
  const { cells, warnings } = await plainCells(panel, sendable(before));
  const index = panel.content.widgets.findIndex(cell => cell.model === model);
  // The kernel may have been busy for a long time.
  if (index < 0 || snapshot() !== before) throw new Error(trans.__('The cell changed meanwhile.'));
  for (const cell of cells) {
    // The outputs come from the prompt cell, so they are trusted only if it is.
    if (cell.cell_type === 'code') cell.metadata.trusted = model.trusted;
  }
  const notebook = panel.model!.sharedModel;
  notebook.transact(() => {
    notebook.insertCells(index + 1, cells);
    notebook.deleteCell(index);
  });
  panel.content.deselectAll();
  panel.content.activeCellIndex = index;
  for (const warning of warnings) Notification.warning(warning, { autoClose: 10_000 });
}
