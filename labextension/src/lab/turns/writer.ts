/** Writes a run's outputs into its cell, as JupyterLab does for the cells that it runs itself. */
import type { ICodeCellModel } from '@jupyterlab/cells';
import type { KernelMessage } from '@jupyterlab/services';

export type Output = { output_type: string; transient?: { display_id?: string } };

export class CellWriter {
  /** Maps a display's id to the positions of its outputs. */
  private readonly displays = new Map<string, number[]>();

  /** Replaces the cell's outputs. `cell` finds it each time, since moving it makes a new model. */
  constructor(
    private readonly cell: () => ICodeCellModel | undefined,
    outputs: Output[],
  ) {
    const model = cell();
    if (!model) return;
    model.sharedModel.transact(() => model.clearExecution(), false);
    // Nothing from the file is left in the cell, and the user's own kernel made what follows.
    model.trusted = true;
    model.executionState = 'running';
    outputs.forEach(output => this.place(output));
  }

  write({ header: { msg_type }, content }: KernelMessage.IMessage): void {
    if (msg_type === 'clear_output') {
      this.displays.clear();
      this.cell()?.outputs.clear((content as { wait: boolean }).wait);
    } else if (msg_type === 'update_display_data') {
      this.place({ ...content, output_type: 'display_data' }, false);
    } else if (['display_data', 'execute_result', 'stream', 'error'].includes(msg_type)) {
      this.place({ ...content, output_type: msg_type });
    }
  }

  finish(executionCount: number | null): void {
    const model = this.cell();
    if (!model) return;
    model.executionCount = executionCount;
    model.executionState = 'idle';
  }

  private place({ transient, ...output }: Output, isNew = true): void {
    const outputs = this.cell()?.outputs;
    if (!outputs) return;
    const id = transient?.display_id;
    const positions = (id && this.displays.get(id)) || [];
    for (const index of positions) if (index < outputs.length) outputs.set(index, output);
    if (!isNew) return;
    outputs.add(output);
    if (id) this.displays.set(id, [...positions, outputs.length - 1]);
  }
}
