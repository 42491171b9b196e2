import type { Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Icon, Monogram } from '../parts/Icon';
import { OwnerBadges } from '../pins/Owners';
import { PluginActions } from '../PluginActions';
import { useStore } from '../store';
import { componentCounts, joined, tokens } from '../format';

export function Card({ plugin }: { plugin: Plugin }) {
  const store = useStore();
  const { name, description, matches } = plugin;
  const contents = matches.length ? trans.__('Matches %1', matches.join(', ')) : summary(plugin);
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
      <div class="dshm-row dshm-card-foot">
        <span class="dshm-origin dshm-muted dshm-small">
          <OwnerBadges plugin={plugin} />
          {!plugin.installed && plugin.components && (
            <span class="dshm-tag">{plugin.dialect}</span>
          )}{' '}
          <span class="dshm-line" title={plugin.source}>
            {plugin.source}
          </span>
        </span>
        <PluginActions plugin={plugin} />
      </div>
    </article>
  );
}

/** Says what the plugin lacks or, if it lacks nothing, counts the components that are on. */
function summary(plugin: Plugin): string {
  const { components, disabled, missing_options: missing } = plugin;
  if (plugin.needs_fetch) return trans.__('Its files are not fetched');
  if (missing.length) return trans.__('Needs a value for %1', missing.join(', '));
  if (!components) {
    return plugin.remote && plugin.installable && !plugin.installed
      ? joined(plugin.category, trans.__('Fetched when opened'))
      : trans.__('Its files cannot be read');
  }
  return joined(
    componentCounts(
      kind => components[kind].filter(n => !disabled.includes(`${kind}/${n}`)).length,
    ),
    disabled.length && trans.__('%1 disabled', disabled.length),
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
