import type { Page, Tab } from '../../api/schema';
import { trans } from '../../translation';
import { promptForSource } from '../dialogs/SourceDialog';
import { IconButton } from '../parts/controls';
import { Icon } from '../parts/Icon';
import { Tabs } from '../parts/Tabs';
import { ProjectLine } from '../pins/Owners';
import { useStore } from '../store';
import { kindHeading, KINDS } from '../format';

/** `onLeave` moves the focus from the search box to the results. */
export function FilterBar({ page, onLeave }: { page?: Page; onLeave(): void }) {
  const store = useStore();
  const { query, tab, category } = store.filters;
  const categories = Object.entries({ ...(category && { [category]: 0 }), ...page?.categories });
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== 'ArrowDown' || event.isComposing) return;
    event.preventDefault();
    onLeave();
  };
  return (
    <div class="dshm-filters">
      <div class="dshm-search">
        <Icon name="search" />
        <input
          type="search"
          aria-label={trans.__('Search plugins')}
          placeholder={trans.__('Search plugins')}
          maxLength={500}
          value={query}
          onInput={event => store.filter({ query: event.currentTarget.value })}
          onKeyDown={onKeyDown}
        />
      </div>
      <Choice
        filter="component"
        label={trans.__('Component')}
        choices={KINDS.map(kind => [kind, kindHeading(kind)])}
      />
      <Choice
        filter="category"
        label={trans.__('Category')}
        choices={categories.map(([name, count]) => [name, `${name} (${count})`])}
      />
      <SourceChips />
      <ProjectLine />
      {!!page?.unfetched && (
        <div class="dshm-muted dshm-small">
          {trans._n(
            '%1 more plugin may match. Its components are unknown until you open it.',
            '%1 more plugins may match. Their components are unknown until you open them.',
            page.unfetched,
          )}
        </div>
      )}
      <Tabs<Tab>
        label={trans.__('Which plugins')}
        tabs={[
          { id: 'all', label: trans.__('All'), count: page?.counts.all },
          { id: 'installed', label: trans.__('Installed'), count: page?.counts.installed },
          { id: 'updates', label: trans.__('Updates'), count: page?.counts.updates },
        ]}
        current={tab}
        onSelect={tab => store.filter({ tab })}
      />
    </div>
  );
}

function Choice(props: { filter: 'component' | 'category'; label: string; choices: string[][] }) {
  const store = useStore();
  const value = store.filters[props.filter];
  return (
    <select
      aria-label={props.label}
      value={value}
      data-chosen={!!value}
      onChange={event => store.filter({ [props.filter]: event.currentTarget.value })}
    >
      <option value="">{value ? trans.__('All') : props.label}</option>
      {props.choices.map(([id, text]) => (
        <option key={id} value={id}>
          {text}
        </option>
      ))}
    </select>
  );
}

function SourceChips() {
  const store = useStore();
  const chosen = store.filters.source;
  return (
    <div class="dshm-chips" role="group" aria-label={trans.__('Sources')}>
      {store.sources?.map(({ id, plugins }) => (
        <button
          key={id}
          type="button"
          title={id}
          aria-pressed={id === chosen}
          onClick={() => store.filter({ source: id === chosen ? '' : id })}
        >
          <span class="dshm-line">{id}</span> <b>{plugins.toLocaleString()}</b>
        </button>
      ))}
      {store.writable && (
        <IconButton
          icon="add"
          label={trans.__('Add a source')}
          onClick={() => promptForSource(store)}
        />
      )}
    </div>
  );
}
