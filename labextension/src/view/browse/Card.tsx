import type { Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Icon, Monogram } from '../parts/Icon';
import { PluginActions } from '../PluginActions';
import { useStore } from '../store';
import { componentCounts, joined, tokens } from '../format';

export function Card({ plugin }: { plugin: Plugin }) {
  const store = useStore();
  const { name, description, components, matches } = plugin;
  const counts = components
    ? componentCounts(kind => components[kind].length)
    : joined(plugin.category, trans.__('Fetched when opened'));
  const contents = matches.length ? trans.__('Matches %1', matches.join(', ')) : counts;
  return (
    <article class="dshm-card" aria-label={name} data-off={plugin.installed && !plugin.enabled}>
      <div class="dshm-row">
        <Monogram name={name} />
        <button type="button" class="dshm-name" onClick={() => store.set({ selected: plugin })}>
          <span class="dshm-line">{name}</span>
        </button>
        <span class="dshm-version dshm-muted dshm-line">{plugin.version}</span>
        <Warnings plugin={plugin} />
      </div>
      <p class="dshm-description">{description}</p>
      <div class="dshm-row dshm-muted dshm-small">
        <span class="dshm-line dshm-grow">{contents}</span>
        {!!plugin.tokens && <span class="dshm-fixed">{tokens(plugin.tokens)}</span>}
      </div>
      <div class="dshm-row">
        <span class="dshm-line dshm-grow dshm-muted dshm-small">
          {components && <span class="dshm-tag">{plugin.dialect}</span>} {plugin.source}
        </span>
        <PluginActions plugin={plugin} />
      </div>
    </article>
  );
}

function Warnings({ plugin: { diagnostics } }: { plugin: Plugin }) {
  if (!diagnostics.length) return null;
  return (
    <span
      class="dshm-warnings"
      role="img"
      aria-label={trans._n('%1 warning', '%1 warnings', diagnostics.length)}
      title={diagnostics.map(({ message }) => message).join('\n')}
    >
      <Icon name="warning" />
      {diagnostics.length}
    </span>
  );
}
