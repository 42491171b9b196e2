import { PathExt } from '@jupyterlab/coreutils';
import type { INotebookTracker } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';

/** Follows the folder of the active notebook, which decides the project that the market shows. */
export class ActiveFolder {
  /** The path is relative to the server's root folder. It is empty while no notebook is open. */
  path = '';
  readonly changed = new Signal<this, void>(this);

  constructor(private readonly notebooks: INotebookTracker | null) {
    notebooks?.currentChanged.connect(this.update, this);
    notebooks?.widgetAdded.connect((_, { context }) =>
      context.pathChanged.connect(this.update, this),
    );
    this.update();
  }

  private update(): void {
    const path = PathExt.dirname(this.notebooks?.currentWidget?.context.localPath ?? '');
    if (path === this.path) return;
    this.path = path;
    this.changed.emit();
  }
}
