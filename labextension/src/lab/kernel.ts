/**
 * Sends the Notebook page's requests to a kernel. kernel/market_view/notebook_panel.py answers
 * them, even while a cell runs.
 *
 * ipykernel gives the output of threads and subprocesses to the latest message on any subshell.
 * So every shell message that we send has to hand that output back to the user's cell.
 */
import type { Notebook, NotebookPanel } from '@jupyterlab/notebook';
import { CommsOverSubshells, type Kernel, KernelMessage } from '@jupyterlab/services';

import { keyBuffers, type Obstacle } from '../api/notebook';
import type { ApiResponse } from '../api/transport';
import { trans } from '../translation';

type CodeCell = { outputArea?: { future?: Kernel.IShellFuture } };

const TARGET = 'jupyter_dsh_market.panel';
const SUBSHELL_WAIT_MS = 2000;

/** Runs the `%dsh` command `words`. The result is null if the extension is not loaded. */
export async function ask(kernel: Kernel.IKernelConnection, words: string[], key = '') {
  if (!(await hasLoadedExtension(kernel))) return null;
  await kernel.info;
  const comm = kernel.createComm(TARGET) as Kernel.IComm & { subshellStarted: Promise<void> };
  if (kernel.supportsSubshells) {
    if (comm.commsOverSubshells === CommsOverSubshells.Disabled) {
      comm.commsOverSubshells = CommsOverSubshells.PerCommTarget;
    }
    await Promise.race([comm.subshellStarted, new Promise(r => setTimeout(r, SUBSHELL_WAIT_MS))]);
  }
  let answer = null as ApiResponse | null;
  comm.onClose = ({ content: { data } }) => {
    if ('status' in data) answer = data as unknown as ApiResponse;
  };
  await comm.open({ words }, {}, keyBuffers(key)).done;
  return answer;
}

/** Looks for the comm that the extension keeps open in its kernel. */
export async function hasLoadedExtension(kernel: Kernel.IKernelConnection): Promise<boolean> {
  return (await openComms(kernel, TARGET)).length > 0;
}

/**
 * Returns the ids of the comms that the kernel has open for `target`.
 *
 * It asks on the control channel, where ipykernel answers at once and leaves the running cell's
 * output alone. It must not wait for `kernel.info`, which a reloaded page gets only after that cell.
 */
export async function openComms(kernel: Kernel.IKernelConnection, target: string) {
  const language = (await kernel.spec)?.language ?? 'python';
  if (language.toLowerCase() !== 'python') return [];
  const request = KernelMessage.createMessage<KernelMessage.ICommInfoRequestMsg>({
    msgType: 'comm_info_request',
    channel: 'shell',
    session: kernel.clientId,
    username: kernel.username,
    content: { target_name: target },
  });
  // JupyterLab's types allow this request on the shell channel only.
  const future = kernel.sendControlMessage({ ...request, channel: 'control' } as any, true);
  const { content } = (await future.done) as unknown as KernelMessage.ICommInfoReplyMsg;
  return content.status === 'ok' ? Object.keys(content.comms) : [];
}

/**
 * Loads the extension with no cell, unless it is loaded. `%load_ext` is not used, because the
 * notebook's own `%load_ext` would then say that the extension is already loaded.
 *
 * It returns what went wrong, or an empty string.
 */
export async function loadExtension({ sessionContext, content }: NotebookPanel): Promise<string> {
  const kernel = sessionContext.session?.kernel;
  if (!kernel) return trans.__('This notebook has no running kernel.');
  if (await hasLoadedExtension(kernel)) return '';
  const load = "__import__('jupyter_dsh_market').load_ipython_extension(get_ipython())";
  const code = `${load}\n${restoreOutputCode(content)}`;
  const reply = await kernel.requestExecute({ code, silent: true, stop_on_error: false }).done;
  if (reply.content.status !== 'error') return '';
  return trans.__('This kernel could not load jupyter-dsh-market: %1', reply.content.evalue);
}

/** Finds out why the extension is not loaded. This waits until the running cells have ended. */
export async function diagnose(
  kernel: Kernel.IKernelConnection,
  notebook: Notebook,
): Promise<Obstacle> {
  const user_expressions = {
    found: "bool(__import__('importlib.util').util.find_spec('jupyter_dsh_market'))",
    python: "__import__('sys').executable",
  };
  const code = restoreOutputCode(notebook);
  const request = { code, silent: true, stop_on_error: false, user_expressions };
  const { content } = await kernel.requestExecute(request).done;
  const values: Record<string, any> = content.status === 'ok' ? content.user_expressions : {};
  const text = (name: string) => values[name]?.data?.['text/plain'];
  if (text('found') === 'False') return { obstacle: 'not-installed', python: text('python') };
  return { obstacle: 'not-loaded' };
}

/** Returns Python that hands output back to the cell that ran last, whose threads may go on. */
export function restoreOutputCode(notebook: Notebook): string {
  const [header] = notebook.widgets
    .flatMap(cell => (cell as CodeCell).outputArea?.future?.msg.header ?? [])
    .reverse()
    .sort((a, b) => b.date.localeCompare(a.date));
  if (!header) return '';
  const parent = JSON.stringify(JSON.stringify({ header }));
  return `get_ipython().set_parent(__import__('json').loads(${parent}))`;
}
