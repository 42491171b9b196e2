/** Adds the command that packs the open notebook, as `%dsh pack` does. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, Dialog, showDialog, showErrorMessage } from '@jupyterlab/apputils';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { Widget } from '@lumino/widgets';

import type { Handover } from '../api/notebook';
import { Failure, unwrap } from '../api/transport';
import { trans } from '../translation';
import { element } from './elements';
import { ask, loadExtension } from './kernel';
import { saveNotebook } from './market/activeNotebook';
import { isPython } from './prompts/cells';

const PACK = 'dsh:pack';

async function pack(panel: NotebookPanel): Promise<Handover> {
  const problem = await loadExtension(panel);
  const kernel = panel.sessionContext.session?.kernel;
  const answer = !problem && kernel && (await ask(kernel, ['pack', await saveNotebook(panel)]));
  if (!answer) throw new Failure(problem || trans.__('This notebook has no running kernel.'));
  return unwrap(answer);
}

function paragraphs(texts: string[]): Widget {
  const nodes = texts.filter(Boolean).map(text => element('p', {}, text));
  return new Widget({ node: element('div', { className: 'dsh-paragraphs' }, ...nodes) });
}

async function packAndReport(panel: NotebookPanel): Promise<void> {
  const show = (title: string, texts: string[]) =>
    void showDialog({ title, body: paragraphs(texts), buttons: [Dialog.okButton()] });
  try {
    const { summary, findings, contents } = await pack(panel);
    const notes = findings.map(({ message, remedy }) => `${message} ${remedy}`);
    show(trans.__('The notebook is packed'), [summary, contents, ...notes]);
  } catch (error) {
    const title = trans.__('The notebook was not packed');
    if (error instanceof Failure) show(title, [error.message, ...error.remedy.split('\n')]);
    else void showErrorMessage(title, error as Error);
  }
}

export const handoverPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:handover',
  description: 'Packs a notebook with its pins and recorded turns.',
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette],
  activate(app, notebooks: INotebookTracker, palette: ICommandPalette | null) {
    app.commands.addCommand(PACK, {
      label: () => trans.__('Pack Notebook for Handing Over'),
      describedBy: { args: { type: 'object', properties: {} } },
      isEnabled: () => isPython(notebooks.currentWidget),
      execute: () => notebooks.currentWidget && packAndReport(notebooks.currentWidget),
    });
    palette?.addItem({ command: PACK, category: trans.__('Agent') });
  },
};
