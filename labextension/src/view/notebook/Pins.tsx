/** A notebook follows its own project's dsh.lock, which may differ from the sidebar's. */
import { type Notebook, type Obstacle, type Overview, quote } from '../../api/notebook';
import type { Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Notice } from '../parts/Notice';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { shortCommit } from '../format';
import { InsertCell } from './InsertCell';

export type OverviewWithPins = Overview & { pins: Plugin[] };

/** Fetches the overview, with the plugins that the notebook's project pins. */
export async function loadOverview(notebook: Notebook): Promise<OverviewWithPins | Obstacle> {
  const overview = await notebook.overview();
  if ('obstacle' in overview) return overview;
  const installed = await notebook.command<Plugin[]>('list', '--installed');
  return { ...overview, pins: installed.filter(({ project }) => project) };
}

const moveCommand = ({ id }: Plugin) => `%dsh update ${quote(id)} --project`;

export function Pin({ plugin }: { plugin: Plugin }) {
  const commit = shortCommit(plugin.commit);
  return (
    <>
      <p class="dshm-muted dshm-small">
        {commit ? trans.__('Pinned by dsh.lock at %1', commit) : trans.__('Pinned by dsh.lock')}
      </p>
      {plugin.update_available && (
        <Notice tone="warning">
          <p>{trans.__('There is an update, but this notebook keeps the pin of its project.')}</p>
          <InsertCell code={moveCommand(plugin)}>{trans.__('Move the pin')}</InsertCell>
        </Notice>
      )}
    </>
  );
}

/** Explains what updating a plugin does to a project's pin. */
export function PinNotice({ plugin }: { plugin: Plugin }) {
  const { notebook } = useStore().host;
  const { value: kept } = useQuery(async () => {
    if (plugin.project) return;
    const found = await loadOverview(notebook);
    if ('pins' in found) return found.pins.find(({ id }) => id === plugin.id);
  }, []);
  if (plugin.project) {
    return (
      <Notice tone="warning">
        {trans.__('This changes dsh.lock, and so the project for everyone who shares it.')}
      </Notice>
    );
  }
  return kept ? (
    <Notice tone="warning">
      <p>
        {trans.__(
          '%1 will keep the pin in the dsh.lock of its project. To move that, run:',
          notebook.title(),
        )}
      </p>
      <code>{moveCommand(kept)}</code>
    </Notice>
  ) : null;
}
