import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { runningAside } from '../asides/aside';
import { connected } from '../notebook/channel';
import { watchAttention } from './attention';
import { keepFolds } from './folds';
import { RunFollower } from './runs';
import { watchWaiting } from './waiting';
import { addWidgetRenderer } from './widgets';

export const turnsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:turns',
  description: 'Keeps a turn in its cell after a reload, and tells you when it needs you.',
  autoStart: true,
  requires: [INotebookTracker],
  activate(app, notebooks: INotebookTracker) {
    const followers = new WeakMap<object, RunFollower>();
    notebooks.widgetAdded.connect((_, panel: NotebookPanel) => {
      const { context } = panel;
      const views = () => notebooks.filter(each => each.context === context && !each.isDisposed);
      const follower = followers.get(context) ?? new RunFollower(context, views);
      followers.set(context, follower);
      const waiting = () => follower.waiting ?? runningAside(panel);
      panel.sessionContext.iopubMessage.connect(watchWaiting(panel, waiting));
      watchAttention(app, panel);
      addWidgetRenderer(panel);
      keepFolds(panel.node);
    });
    connected.connect((_, { context }) => followers.get(context)?.catchUp());
  },
};
