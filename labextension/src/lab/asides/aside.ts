/**
 * An aside is a short conversation about one cell, shown under that cell and never saved.
 *
 * Each of its turns runs in the kernel as a prompt cell would. The request's metadata names the
 * aside, so that kernel/asides.py keeps it apart from the notebook's conversation.
 */
import type { Cell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { OutputArea, OutputAreaModel } from '@jupyterlab/outputarea';
import { KernelAPI } from '@jupyterlab/services';
import { Panel, type PanelLayout, Widget } from '@lumino/widgets';

import { randomId } from '../../randomId';
import { trans } from '../../translation';
import { element, smallButton } from '../elements';
import { loadExtension } from '../kernel';
import { reportTyping } from '../prompts/cells';
import { attentionIn } from '../turns/attention';
import type { Waiter } from '../turns/waiting';

const running = new WeakMap<NotebookPanel, Aside>();

/** Returns the aside whose turn the notebook's kernel is running. */
export function runningAside(panel: NotebookPanel): Waiter | undefined {
  const aside = running.get(panel);
  return aside?.isBusy && !aside.isDisposed ? aside.waiter : undefined;
}

export class Aside extends Panel {
  private readonly asideId = randomId();
  private readonly input = element('textarea', { rows: 1, dir: 'auto', hidden: true });
  private readonly status = element('span', {
    className: 'dsh-aside-status',
    role: 'status',
    dir: 'auto',
  });
  private readonly stopButton = smallButton(trans.__('Stop'), '', () => this.stop());
  /** This turns what the user types into the next prompt. */
  private compose = (typed: string) => typed;
  private turn?: { started: boolean; stopped: boolean };
  private dialogTitle = '';

  constructor(
    private readonly panel: NotebookPanel,
    private readonly cell: Cell,
    title: string,
  ) {
    super();
    this.addClass('dsh-aside');
    Object.assign(this.node, { role: 'region', ariaLabel: title });
    const header = element('header', { dir: 'auto' });
    const close = smallButton(trans.__('Close'), '', () => this.dismiss());
    this.stopButton.hidden = true;
    header.append(element('b', { dir: 'auto' }, title), this.status, this.stopButton, close);
    this.input.dataset.lmSuppressShortcuts = 'true';
    this.input.addEventListener('keydown', event => this.onKey(event));
    this.addWidget(new Widget({ node: header }));
    this.addWidget(new Widget({ node: this.input }));
    (cell.layout as PanelLayout).addWidget(this);
  }

  private get kernel() {
    return this.panel.sessionContext.session?.kernel;
  }

  get isBusy(): boolean {
    return !!this.turn;
  }

  get waiter(): Waiter {
    const waiting = this.node.querySelector('.dsh-dialog') ? this.dialogTitle : '';
    return { cell: this.cell.model.id, waiting };
  }

  /** Lets the user type a prompt, which `compose` completes. */
  listen(placeholder: string, compose = (typed: string) => typed): void {
    this.compose = compose;
    Object.assign(this.input, { hidden: false, value: '', placeholder, ariaLabel: placeholder });
  }

  /** Gives the keyboard to the input box. The kernel gets ready while the user types. */
  async focusInput(): Promise<void> {
    this.input.focus();
    this.showStatus(await loadExtension(this.panel));
    reportTyping(this.panel);
  }

  showStatus(text: string): void {
    this.status.textContent = text;
  }

  /** Runs one turn. `typed` is the user's own part of the prompt, which is shown above it. */
  async ask(prompt: string, typed = ''): Promise<void> {
    const turn = (this.turn = { started: false, stopped: false });
    if (document.activeElement === this.input) this.cell.node.focus({ preventScroll: true });
    this.input.hidden = true;
    this.stopButton.hidden = false;
    this.showStatus(trans.__('Waiting for the kernel…'));
    if (typed) {
      const node = element('p', { className: 'dsh-aside-prompt', dir: 'auto' }, typed);
      this.addAboveInput(new Widget({ node }));
    }
    this.node.scrollIntoView({ block: 'nearest' });
    try {
      const obstacle = await loadExtension(this.panel);
      if (!obstacle && !turn.stopped) await this.run(prompt, turn);
      this.showStatus(obstacle);
    } catch {
      this.showStatus(trans.__('The kernel stopped before the turn had ended.'));
    }
    this.turn = undefined;
    this.stopButton.hidden = true;
    if (turn.started) this.listen(trans.__('Ask a follow-up question'));
    else this.input.hidden = !typed;
  }

  dispose(): void {
    this.stop();
    super.dispose();
  }

  private async run(prompt: string, turn: NonNullable<Aside['turn']>): Promise<void> {
    const future = this.kernel!.requestExecute(
      { code: `%%dsh\n${prompt}`, store_history: false, stop_on_error: false, allow_stdin: true },
      true,
      { cellId: this.cell.model.id, dshAside: this.asideId },
    );
    const model = new OutputAreaModel({ trusted: true });
    const outputs = new OutputArea({ model, rendermime: this.panel.content.rendermime });
    outputs.future = future;
    future.registerMessageHook(({ header, content }) => {
      this.dialogTitle = attentionIn(content)?.body ?? this.dialogTitle;
      if (header.msg_type !== 'execute_input') return true;
      turn.started = true;
      running.set(this.panel, this);
      this.showStatus('');
      if (turn.stopped) this.stop();
      return true;
    });
    this.addAboveInput(outputs);
    // An aside goes with its page, so nobody could answer an approval that it then waited at.
    const stop = () => this.stop();
    window.addEventListener('pagehide', stop);
    await future.done.finally(() => window.removeEventListener('pagehide', stop));
  }

  /** A turn that still waits for the kernel is not interrupted, as that would stop another cell. */
  private stop(): void {
    if (!this.turn) return;
    this.turn.stopped = true;
    if (!this.turn.started || !this.kernel) return;
    // With `keepalive` the request is also sent from a page that is closing.
    const { id, serverSettings } = this.kernel;
    const init = { ...serverSettings.init, keepalive: true };
    KernelAPI.interruptKernel(id, { ...serverSettings, init }).catch(console.warn);
  }

  private dismiss(): void {
    this.cell.node.focus({ preventScroll: true });
    this.dispose();
  }

  private addAboveInput(widget: Widget): void {
    this.insertWidget(this.widgets.length - 1, widget);
  }

  private onKey(event: KeyboardEvent): void {
    if (event.isComposing) return;
    if (event.key === 'Escape') this.dismiss();
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    const typed = this.input.value.trim();
    if (typed) void this.ask(this.compose(typed), typed);
  }
}
