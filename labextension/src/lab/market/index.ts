import {
  ILabShell,
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from '@jupyterlab/application';
import { ICommandPalette, WidgetTracker } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { promptForSource } from '../../view/dialogs/SourceDialog';
import { refreshAll } from '../../view/sources/Sources';
import { type Host, NO_FILTERS, type Store } from '../../view/store';
import { ActiveNotebook } from './activeNotebook';
import { MarketPanel } from './panel';
import { ActiveFolder } from './activeFolder';
import { restTransport } from './rest';

const OPEN_TAB = 'dsh:open-tab';

/** Each of these commands shows the sidebar. It has a label, and an action to take there. */
const sidebarCommands = (): Record<string, [string, (store: Store) => void]> => ({
  'dsh:search': [trans.__('Search Plugins'), store => store.filter({})],
  'dsh:installed': [
    trans.__('Show Installed Plugins'),
    s => s.filter({ ...NO_FILTERS, tab: 'installed' }),
  ],
  'dsh:updates': [
    trans.__('Show Plugin Updates'),
    s => s.filter({ ...NO_FILTERS, tab: 'updates' }),
  ],
  'dsh:notebook': [
    trans.__("Show This Notebook's Plugins"),
    store => store.set({ section: 'notebook' }),
  ],
  'dsh:add-source': [trans.__('Add a Plugin Source…'), promptForSource],
  'dsh:refresh': [
    trans.__('Refresh Plugin Sources'),
    async store => {
      store.set({ section: 'sources' });
      await refreshAll(store);
    },
  ],
});

function activate(
  app: JupyterFrontEnd,
  notebooks: INotebookTracker | null,
  palette: ICommandPalette | null,
  restorer: ILayoutRestorer | null,
  labShell: ILabShell | null,
): void {
  const host: Host = {
    transport: restTransport(app.serviceManager, new ActiveFolder(notebooks)),
    notebook: new ActiveNotebook(notebooks, app.shell, app.serviceManager.serverSettings.baseUrl),
  };
  const category = trans.__('Plugin Market');

  // Notebook 7 has a sidebar, but no room for tabs.
  const openTab = labShell && addTabCommand(app, host, restorer);
  const sidebar = new MarketPanel('dsh-market', {
    ...host,
    openInTab: openTab ? place => openTab().store.set(place) : undefined,
  });
  app.shell.add(sidebar, 'left', { rank: 700, type: 'Plugin Market' });
  restorer?.add(sidebar, sidebar.id);
  if (openTab) palette?.addItem({ command: OPEN_TAB, category });

  for (const [command, [label, act]] of Object.entries(sidebarCommands())) {
    const execute = () => {
      const done = act(sidebar.store);
      app.shell.activateById(sidebar.id);
      return done;
    };
    app.commands.addCommand(command, { label, describedBy: { args: {} }, execute });
    palette?.addItem({ command, category });
  }

  document.addEventListener('dsh-insert', event => {
    if (host.notebook.insert((event as CustomEvent<string>).detail)) event.preventDefault();
  });
}

function addTabCommand(app: JupyterFrontEnd, host: Host, restorer: ILayoutRestorer | null) {
  const tracker = new WidgetTracker<MarketPanel>({ namespace: 'dsh-market' });
  const open = () => {
    let tab = tracker.find(() => true);
    if (!tab) {
      tab = new MarketPanel('dsh-market-tab', host);
      Object.assign(tab.title, { label: trans.__('Plugin Market'), closable: true });
      void tracker.add(tab);
      app.shell.add(tab, 'main');
    }
    app.shell.activateById(tab.id);
    return tab;
  };
  app.commands.addCommand(OPEN_TAB, {
    label: trans.__('Open the Plugin Market in a Tab'),
    describedBy: { args: {} },
    execute: open,
  });
  void restorer?.restore(tracker, { command: OPEN_TAB, name: () => 'tab' });
  return open;
}

export const marketPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-dsh-market:market',
  description: 'The plugin market, in the sidebar and as a tab.',
  autoStart: true,
  optional: [INotebookTracker, ICommandPalette, ILayoutRestorer, ILabShell],
  activate,
};
