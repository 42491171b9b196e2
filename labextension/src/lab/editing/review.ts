/** Shows the edits of one reply in their cells, until the user has decided on each. */
import type { IEditorServices } from '@jupyterlab/codeeditor';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { PanelLayout } from '@lumino/widgets';

import { type Edit, holds, indexOf, insertionIndex } from './edits';
import type { Journal } from './journal';
import { Proposal } from './proposal';

/** `changed` means that the cell is no longer the one that the edit was made for. */
export interface Outcome {
  status: 'accepted' | 'rejected' | 'changed';
  /** What an accepted cell now holds. */
  source?: string;
  note?: string;
  always?: boolean;
}

/** Makes an edit, unless its cell has changed. */
export function accept(panel: NotebookPanel, journal: Journal, edit: Edit): Outcome {
  if (!holds(panel.model!, edit.id, edit.before)) return { status: 'changed' };
  journal.apply(edit);
  return { status: 'accepted', source: edit.after?.source };
}

export class Review {
  /** The outcome of each edit, once there is one for all. It is null if the review is cut off. */
  readonly done: Promise<Outcome[] | null>;
  private finish!: (outcomes: Outcome[] | null) => void;
  private isDisposed = false;
  private readonly outcomes = new Map<Edit, Outcome>();
  private readonly proposals = new Map<Edit, Proposal>();
  private current?: Edit;
  private isDeciding = false;

  constructor(
    private readonly panel: NotebookPanel,
    private readonly journal: Journal,
    private readonly edits: Edit[],
    private readonly editors: IEditorServices,
    private readonly onChange: () => void,
  ) {
    this.done = new Promise(resolve => (this.finish = resolve));
  }

  /** The edits that still wait, from the top of the notebook down. */
  get pending(): Edit[] {
    const waiting = this.edits.filter(edit => !this.outcomes.has(edit));
    const position = (edit: Edit) => this.hostIndex(edit) + (edit.before ? 0 : 0.5);
    return waiting.sort((a, b) => position(a) - position(b));
  }

  private get isComplete(): boolean {
    return this.outcomes.size === this.edits.length;
  }

  start(): void {
    this.panel.model!.contentChanged.connect(this.refreshSoon, this);
    // After a reload the kernel asks again, also about the edits that were accepted and saved.
    for (const edit of this.edits) {
      if (!holds(this.panel.model!, edit.id, edit.after)) continue;
      this.outcomes.set(edit, { status: 'accepted', source: edit.after?.source });
    }
    this.refresh();
    // The notebook is not scrolled away from a user who is typing in it.
    const { content } = this.panel;
    const isTyping =
      content.mode === 'edit' && content.activeCell?.model.id !== this.journal.turn.cell;
    if (!(isTyping && content.activeCell?.model.sharedModel.getSource())) this.showNext();
  }

  /** Decides on the proposal that has the focus, or else on the one that was shown last. */
  decideCurrent(isAccepted: boolean): void {
    const hasFocus = (edit: Edit) => this.proposals.get(edit)?.node.matches(':focus-within');
    const { pending } = this;
    const edit = pending.find(hasFocus) ?? pending.find(each => each === this.current);
    this.decide([edit ?? pending[0]], isAccepted);
  }

  decide(edits: Edit[], isAccepted: boolean, always = false): void {
    const hadFocus = this.panel.node.contains(document.activeElement);
    this.isDeciding = true;
    for (const edit of edits) {
      const proposal = this.proposals.get(edit);
      if (!proposal || this.outcomes.has(edit)) continue;
      const { note, edit: amended } = proposal;
      this.removeProposal(edit);
      const outcome: Outcome = isAccepted
        ? accept(this.panel, this.journal, amended)
        : { status: 'rejected' };
      this.outcomes.set(edit, { ...outcome, note, always });
    }
    this.isDeciding = false;
    this.refresh();
    this.showNext();
    if (hadFocus) this.panel.content.activeCell?.node.focus({ preventScroll: true });
  }

  /** Scrolls to the proposal after the current one. */
  showNext(): void {
    const { pending } = this;
    const edit = pending[(pending.indexOf(this.current!) + 1) % pending.length];
    if (!edit) return;
    this.current = edit;
    this.proposals.forEach((proposal, each) => proposal.toggleClass('dsh-current', each === edit));
    if (!this.panel.isVisible) return;
    const { content } = this.panel;
    const index = this.hostIndex(edit);
    // Activating a cell unfolds the sections that hide it.
    if (content.widgets[index]?.isHidden) content.activeCellIndex = index;
    content
      .scrollToItem(index)
      .then(() => this.proposals.get(edit)?.node.scrollIntoView({ block: 'nearest' }))
      .catch(console.warn);
  }

  /** Removes what is still waiting. The kernel no longer listens, or the review is over. */
  dispose(): void {
    this.panel.model?.contentChanged.disconnect(this.refreshSoon, this);
    this.edits.forEach(edit => this.removeProposal(edit));
    this.isDisposed = true;
    this.finish(this.isComplete ? this.edits.map(edit => this.outcomes.get(edit)!) : null);
  }

  /** The notebook's widgets follow its model a moment later. */
  private refreshSoon(): void {
    if (!this.isDeciding) queueMicrotask(() => this.refresh());
  }

  /** Drops the proposals whose cells have changed, and puts each of the others in its cell. */
  private refresh(): void {
    if (this.isDisposed) return;
    for (const edit of this.pending) {
      if (holds(this.panel.model!, edit.id, edit.before)) {
        this.place(edit);
      } else {
        this.outcomes.set(edit, { status: 'changed' });
        this.removeProposal(edit);
      }
    }
    if (this.isComplete) this.dispose();
    else this.onChange();
  }

  private place(edit: Edit): void {
    // A cell that is moved gets a new widget, and the old one takes its proposal with it.
    let proposal = this.proposals.get(edit);
    if (!proposal || proposal.isDisposed) {
      proposal = new Proposal(edit, this.editors, isAccepted => this.decide([edit], isAccepted));
      this.proposals.set(edit, proposal);
    }
    const cell = this.panel.content.widgets[this.hostIndex(edit)];
    void cell?.ready.then(() => {
      if (proposal.isDisposed || cell.isDisposed || proposal.parent === cell) return;
      const layout = cell.layout as PanelLayout;
      const input = layout.widgets.findIndex(each => each.hasClass('jp-Cell-inputWrapper'));
      layout.insertWidget(edit.before ? input + 1 : layout.widgets.length, proposal);
    });
  }

  private removeProposal(edit: Edit): void {
    this.proposals.get(edit)?.dispose();
    this.proposals.delete(edit);
  }

  /** The index of the cell that shows the proposal. A new cell shows under the one above it. */
  private hostIndex({ id, before, below }: Edit): number {
    const model = this.panel.model!;
    return before ? indexOf(model, id) : Math.max(insertionIndex(model, below) - 1, 0);
  }
}
