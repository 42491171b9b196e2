/**
 * Answers the requests that a kernel makes of its notebook's page, even while a cell runs.
 * kernel/notebook/channel.py is the other end, and describes the exchange.
 */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { PageConfig } from '@jupyterlab/coreutils';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { type Kernel, KernelMessage } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { hasLoadedExtension } from '../kernel';
import { watchIdle } from './idle';

const TARGET = 'jupyter_dsh_market.notebook';
/** A reply is kept this long, in case the connection dropped it and the kernel asks again. */
const KEEP_REPLY_MS = 30_000;

/** `signal` is aborted when the kernel stops waiting, as it does after an interrupt. */
export type Operation = (panel: NotebookPanel, args: any, signal: AbortSignal) => unknown;

/** A message with neither `operation` nor `cancel` is a roll call. */
interface Request {
  id: string;
  notebook: string;
  page: string;
  operation?: string;
  arguments?: unknown;
  cancel?: boolean;
}

type Reply = { working: boolean } | { result: unknown } | { error: string };

/** The reply to a request that the kernel has not made yet. */
export interface EarlyReply {
  operation: string;
  arguments: object;
  result: unknown;
}

/** Returns the replies that running `code` in the cell `cellId` is likely to need first. */
type Anticipation = (panel: NotebookPanel, code: string, cellId: unknown) => EarlyReply[];

const operations = new Map<string, Operation>();
const anticipations: Anticipation[] = [];
const jobs = new Map<string, { reply: Reply; controller: AbortController }>();
const addressed = new WeakSet<Kernel.IKernelConnection>();

/** Emitted when a notebook has connected, or reconnected, to a kernel that loaded the extension. */
export const connected = new Signal<object, NotebookPanel>({});

/** Emitted when a notebook's kernel has run the last of its queued cells. */
export const becameIdle = new Signal<object, NotebookPanel>({});

/** Registers what `await page.request(name, **args)` does. The kernel gets its result or error. */
export function handle(name: string, operation: Operation): void {
  operations.set(name, operation);
}

/** Registers replies to send along with a cell, so that the kernel need not wait for the page. */
export function anticipate(anticipation: Anticipation): void {
  anticipations.push(anticipation);
}

/** Calls the kernel's listener for `event`, even while a cell runs. There is no reply. */
export function tellKernel(panel: NotebookPanel, event: string, data: unknown = null): void {
  send(panel, { event, data });
}

function addressOf({ context, sessionContext: { session } }: NotebookPanel) {
  return {
    page: session?.kernel?.clientId ?? '',
    notebook: session?.id ?? '',
    path: context.localPath,
    root: PageConfig.getOption('serverRoot'),
  };
}

function send(panel: NotebookPanel, data: object): void {
  const kernel = panel.sessionContext.session?.kernel;
  if (!kernel || kernel.status === 'dead') return;
  // JupyterLab's types allow this request on the shell channel only, and without data.
  const message = KernelMessage.createMessage<any>({
    msgType: 'comm_info_request',
    channel: 'control',
    session: kernel.clientId,
    username: kernel.username,
    content: { target_name: TARGET, data: { address: addressOf(panel), ...data } },
  } as any);
  kernel.sendControlMessage(message);
}

async function answer(panel: NotebookPanel, request: Request): Promise<void> {
  const { id } = request;
  const { page, notebook } = addressOf(panel);
  if (request.notebook !== notebook || !panel.context.isReady) return;
  const known = jobs.get(id);
  if (request.cancel) return known?.controller.abort();
  if (!request.operation) return send(panel, { id, ...(known?.reply ?? { working: false }) });
  if (known || request.page !== page) return;

  const job = { reply: { working: true } as Reply, controller: new AbortController() };
  jobs.set(id, job);
  try {
    const operation = operations.get(request.operation);
    if (!operation) {
      throw new Error(
        'The browser and the kernel have different versions of jupyter-dsh-market. ' +
          'Install the same version for both, and reload the page.',
      );
    }
    const result = await operation(panel, request.arguments, job.controller.signal);
    job.reply = { result: result ?? null };
  } catch (error) {
    job.reply = { error: error instanceof Error ? error.message : String(error) };
  }
  if (!panel.isDisposed) send(panel, { id, ...job.reply });
  setTimeout(() => jobs.delete(id), KEEP_REPLY_MS);
}

/**
 * Adds the page's address to each `execute_request`. JupyterLab has no hook for its metadata.
 *
 * A cell that has to queue gets no early replies, because the notebook may change meanwhile.
 */
function addAddress(kernel: Kernel.IKernelConnection, view: () => NotebookPanel | undefined): void {
  if (addressed.has(kernel)) return;
  addressed.add(kernel);
  const requestExecute = kernel.requestExecute.bind(kernel);
  const isIdle = watchIdle(kernel, () => {
    const panel = view();
    if (panel) becameIdle.emit(panel);
  });
  kernel.requestExecute = (content, disposeOnDone, metadata) => {
    const panel = view();
    if (!panel) return requestExecute(content, disposeOnDone, metadata);
    const dshReplies = isIdle()
      ? anticipations.flatMap(each => each(panel, content.code, metadata?.cellId))
      : [];
    const ours: object = { dshPage: addressOf(panel), dshReplies };
    return requestExecute(content, disposeOnDone, { ...metadata, ...ours });
  };
}

/** Connects a notebook. `view` returns one of the panels that show it, as there can be several. */
function connect(
  { sessionContext, ready }: NotebookPanel['context'],
  view: () => NotebookPanel | undefined,
): void {
  const greet = async () => {
    const kernel = sessionContext.session?.kernel;
    if (!kernel) return;
    addAddress(kernel, view);
    if (kernel.connectionStatus !== 'connected') return;
    await ready;
    // The request fails if the kernel goes meanwhile, and then there is nothing to announce.
    const loaded = await hasLoadedExtension(kernel).catch(() => false);
    const panel = view();
    if (loaded && panel) connected.emit(panel);
  };
  sessionContext.kernelChanged.connect(greet);
  sessionContext.connectionStatusChanged.connect(greet);
  void greet();
  sessionContext.iopubMessage.connect((_, message) => {
    if (!KernelMessage.isCommMsgMsg(message) || message.content.comm_id !== TARGET) return;
    const panel = view();
    if (panel) void answer(panel, message.content.data as unknown as Request);
  });
}

export const channelPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:channel',
  description: 'Lets the agent in a kernel work in the open notebook.',
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    const seen = new WeakSet<object>();
    const add = ({ context }: NotebookPanel) => {
      if (seen.has(context)) return;
      seen.add(context);
      const shows = (panel: NotebookPanel) => panel.context === context && !panel.isDisposed;
      connect(
        context,
        () => notebooks.find(panel => shows(panel) && panel.isVisible) ?? notebooks.find(shows),
      );
    };
    notebooks.forEach(add);
    notebooks.widgetAdded.connect((_, panel) => add(panel));
  },
};
