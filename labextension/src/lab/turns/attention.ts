/** Notifies the user when a turn needs them in a notebook that is not visible. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { Notification as Toast } from '@jupyterlab/apputils';
import type { NotebookPanel } from '@jupyterlab/notebook';

import { trans } from '../../translation';

const TITLE_PREFIX = '● ';

/** A turn sends this in a display's transient data when it needs approval or ends late. */
interface Attention {
  title: string;
  body: string;
}

export function attentionIn(content: object): Attention | undefined {
  return (content as { transient?: { dsh_attention?: Attention } }).transient?.dsh_attention;
}

export function notify(
  app: JupyterFrontEnd,
  panel: NotebookPanel,
  { title, body }: Attention,
): void {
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

export function watchAttention(app: JupyterFrontEnd, panel: NotebookPanel): void {
  panel.sessionContext.iopubMessage.connect((_, { content }) => {
    const attention = attentionIn(content);
    if (attention) notify(app, panel, attention);
  });
}
