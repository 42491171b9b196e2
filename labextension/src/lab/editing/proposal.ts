/** Draws one proposed edit as a diff. The diff is not part of the notebook, so it is never saved. */
import { unifiedMergeView } from '@codemirror/merge';
import { CodeEditor, CodeEditorWrapper, type IEditorServices } from '@jupyterlab/codeeditor';
import { Panel, Widget } from '@lumino/widgets';

import { trans } from '../../translation';
import { editButton, element } from '../elements';
import type { Edit } from './edits';

const MIME_TYPES: Record<string, string> = {
  code: 'text/x-ipython',
  markdown: 'text/x-ipythongfm',
};

export class Proposal extends Panel {
  private readonly model: CodeEditor.Model;
  private readonly noteBox = element('input', {
    placeholder: trans.__('A note for the agent (optional)'),
    ariaLabel: trans.__('A note for the agent (optional)'),
  });

  constructor(
    private readonly proposed: Edit,
    editors: IEditorServices,
    decide: (accept: boolean) => void,
  ) {
    super();
    const { before, after } = proposed;
    const title = titleOf(proposed);
    this.addClass('dsh-proposal');
    this.addClass(!before ? 'dsh-inserts' : after ? 'dsh-replaces' : 'dsh-deletes');
    Object.assign(this.node, { role: 'group', ariaLabel: title });
    // Keys that are typed here must not run, cut or undo the cell around the proposal.
    this.node.dataset.lmSuppressShortcuts = 'true';

    this.noteBox.onkeydown = ({ key, isComposing }) => {
      if (key === 'Enter' && !isComposing && this.note) decide(false);
    };
    const header = element(
      'header',
      {},
      element('b', {}, title),
      this.noteBox,
      editButton(trans.__('Accept'), () => decide(true), 'Alt+Y', true),
      editButton(trans.__('Reject'), () => decide(false), 'Alt+N'),
    );
    this.addWidget(new Widget({ node: header }));

    const shown = (after ?? before)!;
    this.model = new CodeEditor.Model({ mimeType: MIME_TYPES[shown.type] ?? 'text/plain' });
    this.model.sharedModel.setSource(shown.source);
    this.model.sharedModel.clearUndoHistory();
    const diff =
      before &&
      after &&
      unifiedMergeView({
        original: before.source,
        mergeControls: false,
        gutter: false,
        collapseUnchanged: { margin: 3, minSize: 6 },
      });
    // Lines wrap, so that no part of what the user accepts is out of sight.
    const config = { readOnly: !after, lineWrap: true };
    this.addWidget(
      new CodeEditorWrapper({
        model: this.model,
        factory: editors.factoryService.newInlineEditor,
        editorOptions: { config, extensions: diff ? [diff] : [] },
      }),
    );
  }

  /** The edit as it now stands. The user can type in the diff before accepting it. */
  get edit(): Edit {
    const { after } = this.proposed;
    const source = this.model.sharedModel.getSource();
    return { ...this.proposed, after: after && { ...after, source } };
  }

  get note(): string {
    return this.noteBox.value.trim();
  }

  dispose(): void {
    super.dispose();
    this.model.dispose();
  }
}

function titleOf({ before, after }: Edit): string {
  if (!after) return trans.__('Delete this cell?');
  const isMarkdown = after.type === 'markdown';
  if (!before) return isMarkdown ? trans.__('Add this Markdown cell?') : trans.__('Add this cell?');
  if (before.type === after.type) return trans.__('Change this cell?');
  return isMarkdown ? trans.__('Make this a Markdown cell?') : trans.__('Make this a code cell?');
}
