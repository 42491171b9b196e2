import type { JupyterFrontEnd } from '@jupyterlab/application';
import { PageConfig, URLExt } from '@jupyterlab/coreutils';
import { type INotebookTracker, NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';

import { LOAD_EXTENSION, type Notebook, type Obstacle, type Overview } from '../../api/notebook';
import { Failure, unwrap } from '../../api/transport';
import { trans } from '../../translation';
import { ask, diagnose } from '../kernel';

/** Saves a notebook, and returns the path by which its kernel can read it. */
export async function saveNotebook({ context }: NotebookPanel): Promise<string> {
  if (context.model.dirty) await context.save();
  return `${PageConfig.getOption('serverRoot') || '.'}/${context.localPath}`;
}

/** Whichever notebook was in front last. */
export class ActiveNotebook implements Notebook {
  readonly redirectUri?: string;

  constructor(
    private readonly tracker: INotebookTracker | null,
    private readonly shell: JupyterFrontEnd.IShell,
    baseUrl: string,
  ) {
    // Authorisation servers refuse to return to a plain http address on another host.
    if (isSecureContext) {
      this.redirectUri = `${URLExt.join(baseUrl, 'dsh/oauth')}/{issuer_hash}/callback`;
    }
  }

  private get panel() {
    return this.tracker?.currentWidget;
  }

  private get kernel() {
    return this.panel?.sessionContext.session?.kernel;
  }

  title(): string {
    return this.panel?.context.localPath ?? '';
  }

  async overview(): Promise<Overview | Obstacle> {
    const { panel, kernel } = this;
    if (!panel) return { obstacle: 'no-notebook' };
    if (!kernel || kernel.status === 'dead') return { obstacle: 'no-kernel' };
    if ((await kernel.info).language_info.name !== 'python') return { obstacle: 'not-python' };
    const answer = await ask(kernel, []);
    return answer ? unwrap(answer) : diagnose(kernel, panel.content);
  }

  command<T>(...words: string[]): Promise<T> {
    return this.commandWithKey('', ...words);
  }

  async commandWithKey<T>(key: string, ...words: string[]): Promise<T> {
    const answer = this.kernel && (await ask(this.kernel, words, key));
    if (!answer) throw new Failure(trans.__('This kernel has not loaded the extension.'));
    return unwrap(answer);
  }

  save(): Promise<string> {
    return saveNotebook(this.panel!);
  }

  insert(code: string): boolean {
    const notebook = this.panel?.content;
    if (!notebook?.model || notebook.model.readOnly) return false;
    const cells = notebook.model.sharedModel;
    const loads = cells.cells.some(cell => cell.getSource().includes(LOAD_EXTENSION));
    const source = code.startsWith('%dsh') && !loads ? `${LOAD_EXTENSION}\n${code}` : code;
    const index = notebook.activeCellIndex + 1;
    cells.insertCell(index, { cell_type: 'code', source, metadata: { trusted: true } });
    notebook.deselectAll();
    notebook.activeCellIndex = index;
    // The notebook comes to the front with the focus, so that Shift+Enter runs the new cell.
    this.shell.activateById(this.panel!.id);
    notebook.scrollToItem(index).then(() => notebook.activeCell?.node.focus(), console.warn);
    return true;
  }

  subscribe(listener: () => void): () => void {
    let context = this.panel?.sessionContext;
    const watch = (action: 'connect' | 'disconnect') => {
      context?.kernelChanged[action](listener);
      context?.connectionStatusChanged[action](onConnection);
    };
    // A restart shows as the connection coming back.
    const onConnection = (_: unknown, status: string) => status === 'connected' && listener();
    const onSwitch = () => {
      watch('disconnect');
      context = this.panel?.sessionContext;
      watch('connect');
      listener();
    };
    watch('connect');
    this.tracker?.currentChanged.connect(onSwitch);
    NotebookActions.executed.connect(listener);
    return () => {
      watch('disconnect');
      this.tracker?.currentChanged.disconnect(onSwitch);
      NotebookActions.executed.disconnect(listener);
    };
  }
}
