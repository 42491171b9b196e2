import { useLayoutEffect, useRef } from 'preact/hooks';

import type { Page } from '../../api/schema';
import { trans } from '../../translation';
import { pluginCount } from '../format';
import { Button } from '../parts/controls';
import { Loaded } from '../parts/Progress';
import { Suggestions } from '../sources/Suggestions';
import { NO_FILTERS, useStore } from '../store';
import { useQuery } from '../useQuery';
import { Card } from './Card';
import { FilterBar } from './FilterBar';
import { SearchSuggestions } from './SearchSuggestions';
import { type Grid, useGrid } from './useGrid';

/** Plugins are fetched in whole steps of this many, so that most scrolling needs no request. */
const STEP = 60;

export function Browse({ covered }: { covered: boolean }) {
  const store = useStore();
  const { filters, sources } = store;
  const scroller = useRef<HTMLDivElement>(null);
  const grid = useGrid(scroller);
  const offset = Math.floor(grid.first / STEP) * STEP;
  const limit = Math.ceil(Math.max(grid.end, 1) / STEP) * STEP - offset;
  const filtersKey = JSON.stringify(filters);
  const query = useQuery(
    () => store.client.search(filters, offset, limit),
    [filtersKey, offset, limit, store.revision],
  );
  useLayoutEffect(() => grid.scrollToTop(), [filtersKey]);
  const isFirstVisit =
    filtersKey === JSON.stringify(NO_FILTERS) && sources?.every(s => s.kind === 'bundled');
  return (
    <div class="dshm-browse" inert={covered}>
      <FilterBar page={query.value} onLeave={() => query.value?.total && grid.focus(0)} />
      <div class="dshm-scroller" ref={scroller}>
        <Loaded query={query}>
          {page =>
            page.total ? <Cards page={page} grid={grid} /> : !isFirstVisit && <NoResults />
          }
        </Loaded>
        {isFirstVisit && query.value && <Welcome />}
      </div>
      {filters.tab === 'all' && filters.query.trim() && <SearchSuggestions words={filters.query} />}
      <span class="dshm-hidden" role="status">
        {query.value && pluginCount(query.value.total)}
      </span>
    </div>
  );
}

function Cards({ page, grid }: { page: Page; grid: Grid }) {
  const first = Math.max(grid.first, page.offset);
  const shown = page.plugins.slice(first - page.offset, Math.max(grid.end - page.offset, 0));
  return (
    <ul
      class="dshm-cards"
      aria-label={trans.__('Plugins')}
      style={{ height: grid.height(page.total) }}
      onKeyDown={event => grid.onKeyDown(event, page.total)}
    >
      {shown.map((plugin, index) => (
        <li
          key={plugin.id}
          style={grid.place(first + index)}
          aria-posinset={first + index + 1}
          aria-setsize={page.total}
        >
          <Card plugin={plugin} />
        </li>
      ))}
    </ul>
  );
}

function NoResults() {
  const store = useStore();
  const { tab, ...others } = store.filters;
  if (Object.values(others).some(Boolean)) {
    return (
      <div class="dshm-empty">
        <p>{trans.__('No plugin matches.')}</p>
        <Button onClick={() => store.filter({ ...NO_FILTERS, tab })}>
          {trans.__('Clear filters')}
        </Button>
      </div>
    );
  }
  const reasons = {
    all: trans.__('Your sources offer no plugins.'),
    installed: trans.__('Nothing is installed yet.'),
    updates: trans.__('No updates. Refresh your sources to look for more.'),
  };
  return <p class="dshm-empty">{reasons[tab]}</p>;
}

function Welcome() {
  return (
    <div class="dshm-welcome">
      <Suggestions
        heading={trans.__('Add a marketplace')}
        lead={trans.__(
          'Plugins written for Claude Code, Codex, Cursor and Kimi run here unchanged.',
        )}
      />
    </div>
  );
}
