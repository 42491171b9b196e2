import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification as Toast } from '@jupyterlab/apputils';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { trans } from '../translation';
import { watchWaiting } from './waiting';

const TITLE_PREFIX = '● ';

/** A turn sends this in a display's transient data when it needs approval or ends late. */
interface Attention {
  title: string;
  body: string;
}

interface Signals {
  dsh_attention?: Attention;
  dsh_waiting?: string;
}

function notify(app: JupyterFrontEnd, panel: NotebookPanel, { title, body }: Attention): void {
  const show = () => app.shell.activateById(panel.id);
  const heading = `${panel.title.label}: ${title}`;
  if (!panel.isVisible) {
    const actions = [{ label: trans.__('Show'), callback: show }];
    Toast.info(`${heading}\n${body}`, { actions, autoClose: 15_000 });
  }
  if (!document.hidden) return;
  if (window.Notification?.permission === 'granted') {
    new Notification(heading, { body, tag: panel.id }).onclick = () => {
      window.focus();
      show();
    };
  } else if (!document.title.startsWith(TITLE_PREFIX)) {
    document.title = TITLE_PREFIX + document.title;
    const restoreTitle = () => (document.title = document.title.replace(TITLE_PREFIX, ''));
    document.addEventListener('visibilitychange', restoreTitle, { once: true });
  }
}

export const attentionPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:attention',
  description: 'Notifies you when a turn needs you in a notebook that is not visible.',
  autoStart: true,
  requires: [INotebookTracker],
  activate(app, notebooks: INotebookTracker) {
    notebooks.widgetAdded.connect((_, panel) => {
      const waitsOn = watchWaiting(panel);
      panel.sessionContext.iopubMessage.connect((_, { content }) => {
        const { transient } = content as { transient?: Signals };
        if (transient?.dsh_waiting !== undefined) waitsOn(transient.dsh_waiting);
        if (transient?.dsh_attention) notify(app, panel, transient.dsh_attention);
      });
    });
  },
};
