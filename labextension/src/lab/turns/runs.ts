/**
 * Keeps each cell up to date with its turn, also if another page ran it, as after a reload.
 * kernel/output/runs.py is the other end.
 */
import type { CodeCell, ICodeCellModel } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { KernelMessage } from '@jupyterlab/services';

import { tellKernel } from '../notebook/channel';
import { PROMPT_START } from '../prompts/syntax';
import { CellWriter, type Output } from './writer';

const TARGET = 'jupyter_dsh_market.runs';
const CELLS_ABOVE = 50;
/** A cell is missing for a moment while it is moved, and empty while a collaborator refills it. */
const SETTLE_MS = 200;

/** One run of a cell, as the kernel reports it. Times are in seconds since the epoch. */
export interface Run {
  id: string;
  notebook: string;
  /** The page that ran the cell. */
  page: string;
  cell: string;
  code: string;
  requested: number;
  started: number;
  ended: number | null;
  executionCount: number | null;
  cellsAbove: string[];
  waiting: string;
}

/** A report has outputs if the page `to` asked for a copy of them. */
type Report = Run & { to?: string; outputs?: Output[] };

/** The run that has not ended yet. A kernel has only one at a time. */
interface Current {
  run: Run;
  /** Whether this page has had the run's cell. If it lacks the cell now, the user deleted it. */
  hadCell: boolean;
  hasOutputs?: boolean;
  askedForCopy?: boolean;
  /** It is set when we write the outputs, because JupyterLab does not. */
  writer?: CellWriter;
}

/** Runs whose end was shown. They do not come back if the user discards them and reopens. */
const shown = new Set<string>();

/** Follows the runs of one notebook. `views` returns the panels that show it. */
export class RunFollower {
  private current?: Current;
  private timer = 0;
  /** When the file that the page loaded was saved, and the source of its cells. */
  private loaded = { saved: 0, sources: new Map<string, string>() };

  constructor(
    private readonly context: NotebookPanel['context'],
    private readonly views: () => NotebookPanel[],
  ) {
    const { sessionContext, model } = context;
    void context.ready.then(() => {
      this.loaded = {
        saved: Date.parse(context.contentsModel!.last_modified) / 1000,
        sources: new Map(model.sharedModel.cells.map(cell => [cell.id, cell.getSource()])),
      };
    });
    sessionContext.iopubMessage.connect((_, message) => context.isReady && this.hear(message));
    const { awareness } = model.sharedModel;
    sessionContext.kernelChanged.connect(() => {
      this.end();
      awareness.setLocalStateField('dshPage', this.pageId);
    });
    // A collaborator who has left may have been the one who wrote the outputs.
    awareness.on('change', ({ removed }: { removed: number[] }) => {
      if (removed.length && this.current) this.catchUp(this.current.run.id);
    });
    sessionContext.statusChanged.connect((_, status) => {
      if (['restarting', 'autorestarting', 'dead'].includes(status)) this.end();
    });
    model.contentChanged.connect(() => {
      clearTimeout(this.timer);
      if (this.current) this.timer = window.setTimeout(() => this.reportIfLeft(), SETTLE_MS);
    });
  }

  /** The run that is waiting for the user's answer. */
  get waiting(): Run | undefined {
    return this.current?.run.waiting ? this.current.run : undefined;
  }

  /** Asks the kernel for the outputs that the file lacks, or only for those of the run `id`. */
  catchUp(id?: string): void {
    this.tell('catch-up', { id, page: this.pageId, saved: id ? 0 : this.loaded.saved });
  }

  private get pageId() {
    return this.context.sessionContext.session?.kernel?.clientId;
  }

  private tell(event: string, data: object): void {
    const [panel] = this.views();
    if (panel) tellKernel(panel, event, data);
  }

  private hear(message: KernelMessage.IMessage): void {
    const { current } = this;
    if (KernelMessage.isCommMsgMsg(message) && message.content.comm_id === TARGET) {
      const report = message.content.data as unknown as Report;
      if (report.notebook !== this.context.sessionContext.session?.id) return;
      if (!report.outputs) this.update(report);
      else if (report.to === this.pageId) this.restore(report, report.outputs);
    } else if (
      current &&
      current.run.id === (message.parent_header as KernelMessage.IHeader).msg_id
    ) {
      if (current.writer) current.writer.write(message);
      else this.askForCopy(current);
      if (KernelMessage.isClearOutputMsg(message)) current.hasOutputs = false;
      else current.hasOutputs ||= !!this.cell(current.run)?.outputs.length;
    }
  }

  private update(run: Run): void {
    const current = this.track(run);
    this.askForCopy(current);
    if (run.ended) {
      const awaitsCopy = current.askedForCopy && !current.writer;
      if (!awaitsCopy && !this.collaboratorWrites(run)) this.end();
      return;
    }
    this.reportIfLeft();
    const ids = this.context.model.sharedModel.cells.map(cell => cell.id);
    const above = ids.slice(0, Math.max(ids.indexOf(run.cell), 0));
    if (above.length && !run.cellsAbove.length) {
      this.tell('run-placed', { id: run.id, cellsAbove: above.slice(-CELLS_ABOVE).reverse() });
    }
  }

  private track(run: Run): Current {
    if (this.current?.run.id !== run.id) this.current = { run, hadCell: run.page === this.pageId };
    this.current.run = run;
    this.current.hadCell ||= !!this.cell(run);
    return this.current;
  }

  private askForCopy(current: Current): void {
    if (current.askedForCopy || !this.mustWrite(current)) return;
    current.askedForCopy = true;
    this.catchUp(current.run.id);
  }

  private restore(run: Run, outputs: Output[]): void {
    if (shown.has(run.id)) return;
    // A run that has ended must not displace a later one that is still going.
    const isPast = run.ended && this.current?.run.id !== run.id;
    const state = isPast ? { run, hadCell: run.page === this.pageId } : this.track(run);
    if (this.mustWrite(state)) {
      this.restoreSource(run);
      state.hadCell = true;
      state.writer = new CellWriter(() => this.cell(run), outputs);
      state.hasOutputs = outputs.length > 0;
    }
    if (run.ended && !this.collaboratorWrites(run)) this.end(state);
  }

  private end(state = this.current): void {
    if (!state) return;
    if (state === this.current) this.current = undefined;
    if (this.views().length && !this.wasLeft(state)) state.writer?.finish(state.run.executionCount);
    if (state.run.ended) shown.add(state.run.id);
  }

  /** Puts back a prompt that was typed after the last save, or its answer would have no question. */
  private restoreSource({ cell: id, code, cellsAbove, requested, started }: Run): void {
    const notebook = this.context.model.sharedModel;
    const ids = notebook.cells.map(cell => cell.id);
    const cell = notebook.cells[ids.indexOf(id)];
    if (!cell) {
      const above = cellsAbove.find(each => ids.includes(each));
      const index = above ? ids.indexOf(above) + 1 : ids.length;
      notebook.insertCell(index, { id, cell_type: 'code', source: code });
    } else if (
      Math.min(requested, started) > this.loaded.saved &&
      cell.getSource() === this.loaded.sources.get(id) &&
      cell.getSource() !== code
    ) {
      cell.setSource(code);
    }
  }

  private mustWrite(state: Current): boolean {
    const { run } = state;
    const isOwn = this.requests(run).some(({ msg_id }) => msg_id === run.id);
    return !isOwn && !this.wasLeft(state) && !this.collaboratorWrites(run);
  }

  /** With real-time collaboration the pages share one cell, so only one of them may write to it. */
  private collaboratorWrites(run: Run): boolean {
    const states = [...this.context.model.sharedModel.awareness.getStates().values()];
    const pages: string[] = states.flatMap(state => state.dshPage ?? []).sort();
    const writer = pages.includes(run.page) ? run.page : pages[0];
    return !!writer && writer !== this.pageId;
  }

  /** Whether the user deleted the run's cell, ran it again, or cleared the turn from it. */
  private wasLeft({ run, hadCell, hasOutputs }: Current): boolean {
    const cell = this.cell(run);
    if (!cell) return hadCell;
    const isLater = ({ msg_id, date }: KernelMessage.IHeader) =>
      msg_id !== run.id && Date.parse(date) / 1000 > run.requested;
    // Clearing the output of a Python loop over many turns is no reason to cut one of them short.
    const needsOutputs = !!run.waiting || PROMPT_START.test(run.code);
    const cleared = !!hasOutputs && !cell.outputs.length;
    return this.requests(run).some(isLater) || (needsOutputs && cleared);
  }

  private reportIfLeft(): void {
    const { current } = this;
    if (current && this.wasLeft(current)) this.tell('run-abandoned', { id: current.run.id });
  }

  /** Returns the requests whose outputs JupyterLab itself writes into the run's cell. */
  private requests(run: Run): KernelMessage.IHeader[] {
    return this.views().flatMap(({ content }) => {
      const cell = content.widgets.find(({ model }) => model.id === run.cell) as CodeCell;
      const future = cell?.outputArea?.future;
      return future && !future.isDisposed ? [future.msg.header] : [];
    });
  }

  private cell(run: Run): ICodeCellModel | undefined {
    const cell = [...this.context.model.cells].find(({ id }) => id === run.cell);
    return cell?.type === 'code' ? (cell as ICodeCellModel) : undefined;
  }
}
