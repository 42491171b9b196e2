import { useEffect, useState } from 'preact/hooks';

import {
  LOAD_EXTENSION,
  type Notebook,
  type Obstacle,
  type Overview,
  quote,
} from '../../api/notebook';
import type { Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Code, Facts } from '../parts/controls';
import { Notice } from '../parts/Notice';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { Handover } from './Handover';
import { InsertCell } from './InsertCell';
import { Loadout } from './Loadout';
import { ModelChooser } from './ModelChooser';
import { ServerRow } from './ServerRow';

const TRANSIENT_STATES = ['starting', 'logging in'];
const POLL_MS = 1000;

type OverviewWithPlugins = Overview & { plugins: Plugin[] };

/** Asks the kernel for its overview, and for the plugins that are installed in its project. */
async function loadOverview(notebook: Notebook): Promise<OverviewWithPlugins | Obstacle> {
  const overview = await notebook.overview();
  if ('obstacle' in overview) return overview;
  return { ...overview, plugins: await notebook.command<Plugin[]>('list', '--installed') };
}

export function NotebookPage() {
  const store = useStore();
  const { notebook } = store.host;
  const [changes, setChanges] = useState(0);
  // A page that is out of sight leaves the kernel alone, and is reloaded when it is shown.
  const onChange = () => store.visible && setChanges(count => count + 1);
  useEffect(() => notebook.subscribe(onChange), []);
  const title = notebook.title();
  return (
    <div class="dshm-page">
      {title && <h2>{title}</h2>}
      <Kernel key={title} changes={changes} onChange={onChange} />
    </div>
  );
}

function Kernel({ changes, onChange }: { changes: number; onChange(): void }) {
  const { host, revision } = useStore();
  const query = useQuery(() => loadOverview(host.notebook), [changes, revision]);
  const servers = query.value && 'servers' in query.value ? query.value.servers : [];
  useEffect(() => {
    if (!servers.some(({ state }) => TRANSIENT_STATES.includes(state))) return;
    const timer = setTimeout(onChange, POLL_MS);
    return () => clearTimeout(timer);
  }, [query.value]);
  return (
    <Loaded query={query}>
      {found => ('obstacle' in found ? <Advice found={found} /> : <Session overview={found} />)}
    </Loaded>
  );
}

function Session({ overview }: { overview: OverviewWithPlugins }) {
  const { model, turns, tokens, cost, servers } = overview;
  return (
    <>
      <Facts
        facts={[
          [trans.__('Model'), <ModelChooser model={model} />],
          [trans.__('Turns'), `${turns}`],
          [trans.__('Tokens'), tokens.toLocaleString()],
          [trans.__('Cost'), cost === null ? trans.__('No price is known') : `$${cost.toFixed(4)}`],
        ]}
      />
      <Loadout counts={overview.loadout} plugins={overview.plugins} />
      {servers.length > 0 && <h3>{trans.__('MCP servers')}</h3>}
      <ul class="dshm-list" aria-label={trans.__('MCP servers')}>
        {servers.map(server => (
          <ServerRow key={server.name} server={server} />
        ))}
      </ul>
      {/* A new turn makes the last verdict out of date. */}
      <Handover key={`${turns} ${tokens}`} />
    </>
  );
}

function Advice({ found }: { found: Obstacle }) {
  const requirement = useStore().settings?.requirement ?? '';
  switch (found.obstacle) {
    case 'no-notebook':
      return <Notice>{trans.__('Open a notebook to see its model, loadout and cost.')}</Notice>;
    case 'no-kernel':
      return <Notice>{trans.__('This notebook has no running kernel.')}</Notice>;
    case 'not-python':
      return <Notice>{trans.__('Plugins need a Python kernel.')}</Notice>;
    case 'not-loaded':
      return (
        <Remedy code={LOAD_EXTENSION}>
          {trans.__('This kernel has not loaded the extension.')}
        </Remedy>
      );
    case 'not-installed':
      return (
        <Remedy code={`%pip install ${quote(requirement)}`}>
          {trans.__('This kernel lacks jupyter-dsh-market. Install it for %1:', found.python)}
        </Remedy>
      );
  }
}

function Remedy({ code, children }: { code: string; children: string }) {
  return (
    <Notice>
      <p>{children}</p>
      <Code>{code}</Code>
      <InsertCell code={code}>{trans.__('Insert this cell')}</InsertCell>
    </Notice>
  );
}
