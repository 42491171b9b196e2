import { useLayoutEffect, useRef } from 'preact/hooks';

import type { Plugin, PluginDetail } from '../../api/schema';
import { trans } from '../../translation';
import { RunList } from '../dialogs/TrustDialog';
import { Button } from '../parts/controls';
import { Monogram } from '../parts/Icon';
import { Diagnostics, Notice } from '../parts/Notice';
import { Loaded } from '../parts/Progress';
import { OwnerList } from '../pins/Owners';
import { PluginActions } from '../PluginActions';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { joined, kindHeading, KINDS } from '../format';
import { About } from './About';
import { ComponentRow } from './ComponentRow';
import { useKernelNeeds } from './useKernelNeeds';

/** Shows one plugin's page. The data of its card is shown while the rest is fetched. */
export function Detail({ summary }: { summary: Plugin }) {
  const store = useStore();
  const query = useQuery(watch => store.client.plugin(summary.id, watch), [store.revision]);
  // A plugin that cannot be read may still be installed, and its card's data may be out of date.
  const { value: installed } = useQuery(
    async () => query.failure && (await store.client.installed()),
    [query.failure],
  );
  const current = query.failure ? installed?.find(({ id }) => id === summary.id) : query.value;
  const plugin = current ?? summary;
  const isGone = query.failure && !current && (summary.installed || query.failure.status === 404);
  const page = useRef<HTMLDivElement>(null);
  const opener = useRef(document.activeElement as HTMLElement | null);
  useLayoutEffect(() => page.current!.focus({ preventScroll: true }), []);
  const back = () => {
    store.set({ selected: null });
    queueMicrotask(() => opener.current?.focus({ preventScroll: true }));
  };
  return (
    <div
      class="dshm-page dshm-detail"
      ref={page}
      role="region"
      aria-label={plugin.name}
      tabIndex={-1}
      onKeyDown={event => event.key === 'Escape' && back()}
    >
      <Button look="link" icon="back" onClick={back}>
        {trans.__('Back')}
      </Button>
      <div class="dshm-heading">
        <Monogram name={plugin.name} />
        <div>
          <h2>{plugin.title || plugin.name}</h2>
          <span class="dshm-muted">{joined(plugin.version, plugin.author, plugin.source)}</span>
        </div>
        <p>{plugin.description}</p>
        {!isGone && <OwnerList plugin={plugin} />}
        {!isGone && <PluginActions plugin={plugin} showLabels />}
      </div>
      {query.failure && !isGone && (
        <Diagnostics
          diagnostics={plugin.diagnostics.filter(d => d.message !== query.failure!.message)}
        />
      )}
      <Loaded query={query}>
        {detail => (
          <div class="dshm-columns">
            <Contents plugin={detail} />
            <About plugin={detail} />
          </div>
        )}
      </Loaded>
    </div>
  );
}

function Contents({ plugin }: { plugin: PluginDetail }) {
  const kernelNeeds = useKernelNeeds(plugin);
  const groups = KINDS.map(kind => ({ kind, all: plugin.previews.filter(c => c.kind === kind) }));
  return (
    <div>
      {plugin.needs_trust && !plugin.trusted && (
        <Notice>
          {trans.__(
            'Its skills and other text work once it is installed. Anything that runs code or connects needs your trust first.',
          )}
        </Notice>
      )}
      {plugin.missing_options.length > 0 && (
        <Notice tone="warning">
          {trans.__('Needs a value for %1', plugin.missing_options.join(', '))}
        </Notice>
      )}
      {groups
        .filter(({ all }) => all.length)
        .map(({ kind, all }) => (
          <div key={kind}>
            <h3>
              {kindHeading(kind)} <span class="dshm-count">{all.length}</span>
            </h3>
            <ul class="dshm-list">
              {all.map(component => (
                <ComponentRow
                  key={component.key}
                  plugin={plugin}
                  component={component}
                  missingInKernel={kernelNeeds?.get(component.key)}
                />
              ))}
            </ul>
          </div>
        ))}
      {plugin.runs.length > 0 && (
        <>
          <h3>{trans.__('What it runs, once trusted')}</h3>
          <RunList lines={plugin.runs} />
        </>
      )}
      {plugin.diagnostics.length > 0 && <h3>{trans.__('Diagnostics')}</h3>}
      <Diagnostics diagnostics={plugin.diagnostics} />
    </div>
  );
}
