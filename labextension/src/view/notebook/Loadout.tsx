/** Lists what is active in a notebook, and says why any installed plugin is not. */
import type { Overview } from '../../api/notebook';
import type { Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { componentCounts, pinnedAt } from '../format';
import { Actions } from '../parts/Actions';
import { Notice } from '../parts/Notice';
import { NextSteps } from '../PluginActions';

export function Loadout({ counts, plugins }: { counts: Overview['loadout']; plugins: Plugin[] }) {
  const byId = new Map(plugins.map(plugin => [plugin.id, plugin]));
  const ids = [...new Set([...Object.keys(counts), ...byId.keys()])];
  return (
    <>
      <h3>{trans.__('Loadout')}</h3>
      {!ids.length && <p class="dshm-muted">{trans.__('Nothing is installed yet.')}</p>}
      <ul class="dshm-list" aria-label={trans.__('Loadout')}>
        {ids.map(id => (
          <li key={id} aria-label={id}>
            <b>{id}</b>
            <p class="dshm-muted dshm-small">{componentCounts(kind => counts[id]?.[kind])}</p>
            {byId.has(id) && <PluginState plugin={byId.get(id)!} />}
          </li>
        ))}
      </ul>
    </>
  );
}

function PluginState({ plugin }: { plugin: Plugin }) {
  const problem = whatIsOff(plugin);
  return (
    <>
      {plugin.project && (
        <p class="dshm-muted dshm-small">
          {trans.__('Pinned by dsh.lock at %1', pinnedAt(plugin.commit))}
        </p>
      )}
      {!plugin.enabled && <p class="dshm-muted dshm-small">{trans.__('Disabled')}</p>}
      {plugin.enabled && problem && <Notice tone="warning">{problem}</Notice>}
      <Actions task={plugin.id}>{plugin.enabled && <NextSteps plugin={plugin} />}</Actions>
    </>
  );
}

function whatIsOff(plugin: Plugin): string | undefined {
  if (plugin.needs_fetch) return trans.__('It is off, because its files have not been fetched.');
  if (plugin.needs_trust && !plugin.trusted) {
    return trans.__('Its hooks, servers and scripts are off until you trust it.');
  }
  return plugin.diagnostics.find(({ severity }) => severity === 'error')?.message;
}
