/** Holds what the agent is editing in one notebook, and shows it in a bar above the cells. */
import { Notification } from '@jupyterlab/apputils';
import type { IEditorServices } from '@jupyterlab/codeeditor';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { Widget } from '@lumino/widgets';

import { trans } from '../../translation';
import { editButton, element } from '../elements';
import type { Edit } from './edits';
import { Journal, type Turn } from './journal';
import { accept, type Outcome, Review } from './review';
import { storedJournals, storeJournals } from './storage';

export interface EditRequest {
  turn: Turn;
  edits: Edit[];
  /** The allow rules that "Always accept" would add. */
  rules: string[];
}

export class NotebookEditing {
  review?: Review;
  private rules: string[] = [];
  private readonly journals: Journal[];
  /** The turn whose edits the bar offers to take back. */
  private offered?: Journal;
  private readonly bar = new Widget();

  constructor(
    private readonly panel: NotebookPanel,
    private readonly editors: IEditorServices,
  ) {
    this.journals = storedJournals(panel);
    // Only a saved edit is there after a reload.
    panel.context.fileChanged.connect(() => storeJournals(panel, this.journals), panel);
    this.bar.hide();
    this.bar.addClass('dsh-edit-bar');
    Object.assign(this.bar.node, { role: 'region', ariaLabel: trans.__("The agent's edits") });
    panel.contentHeader.addWidget(this.bar);
    const withdraw = () => this.review?.dispose();
    panel.disposed.connect(withdraw);
    panel.sessionContext.kernelChanged.connect(withdraw);
    panel.sessionContext.statusChanged.connect((_, status) => {
      if (['restarting', 'autorestarting', 'dead'].includes(status)) withdraw();
    });
  }

  /** Makes edits that a permission rule allows. */
  apply({ turn, edits }: EditRequest): Outcome[] {
    const journal = this.journalOf(turn);
    const outcomes = edits.map(edit => accept(this.panel, journal, edit));
    this.draw();
    return outcomes;
  }

  async propose(
    { turn, edits, rules }: EditRequest,
    signal: AbortSignal,
  ): Promise<Outcome[] | null> {
    this.review?.dispose();
    const draw = () => this.draw();
    const review = new Review(this.panel, this.journalOf(turn), edits, this.editors, draw);
    this.review = review;
    this.rules = rules;
    signal.addEventListener('abort', () => review.dispose());
    review.start();
    const outcomes = await review.done;
    if (this.review === review) this.review = undefined;
    if (!this.panel.isDisposed) this.draw();
    return outcomes;
  }

  /** The latest turn that asked from, or edited, the active cell. Otherwise the latest of all. */
  get undoable(): Journal | undefined {
    const id = this.panel.content.activeCell?.model.id ?? '';
    const journals = this.journals.filter(journal => !journal.isEmpty);
    return journals.findLast(journal => journal.concerns(id)) ?? journals.at(-1);
  }

  undo(journal = this.undoable): void {
    const kept = journal?.undo();
    if (kept) {
      const message = trans._n(
        '%1 cell was kept, because it has changed since the agent edited it.',
        '%1 cells were kept, because they have changed since the agent edited them.',
        kept,
      );
      Notification.warning(message, { autoClose: 10_000 });
    }
    this.draw();
  }

  private journalOf(turn: Turn): Journal {
    if (this.journals.at(-1)?.turn.id !== turn.id) {
      this.journals.push(new Journal(this.panel.model!, turn));
    }
    return (this.offered = this.journals.at(-1)!);
  }

  private draw(): void {
    const { review, offered } = this;
    const parts = review ? this.reviewParts(review) : this.undoParts(offered);
    this.bar.node.replaceChildren(...parts);
    this.bar.setHidden(parts.length === 0);
    this.panel.toggleClass('dsh-reviewing', Boolean(review));
    this.panel.contentHeader.fit();
  }

  private reviewParts(review: Review): Node[] {
    const count = review.pending.length;
    const status = trans._n('The agent proposes %1 edit', 'The agent proposes %1 edits', count);
    const decide = (isAccepted: boolean, always?: boolean) => () =>
      review.decide(review.pending, isAccepted, always);
    const covers = trans.__('Allow %1 until this session ends', this.rules.join(', '));
    return [
      element('span', { role: 'status' }, status),
      editButton(count > 1 ? trans.__('Show next') : trans.__('Show'), () => review.showNext()),
      editButton(trans.__('Accept all'), decide(true), 'Alt+Shift+Y', true),
      editButton(trans.__('Reject all'), decide(false), 'Alt+Shift+N'),
      ...(this.rules.length
        ? [editButton(trans.__('Always accept'), decide(true, true), covers)]
        : []),
    ];
  }

  private undoParts(journal?: Journal): Node[] {
    if (!journal || journal.isEmpty) return [];
    const dismiss = () => {
      this.offered = undefined;
      this.draw();
    };
    return [
      element('span', { role: 'status' }, trans.__("The agent's edits: %1", journal.summary())),
      editButton(trans.__('Undo edits'), () => this.undo(journal)),
      editButton(trans.__('Dismiss'), dismiss),
    ];
  }
}
