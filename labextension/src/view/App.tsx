import { trans } from '../translation';
import { Browse } from './browse/Browse';
import { Detail } from './detail/Detail';
import { NotebookPage } from './notebook/NotebookPage';
import { Boundary } from './parts/Boundary';
import { Button, IconButton } from './parts/controls';
import { FailureNotice, Notice } from './parts/Notice';
import { Tabs } from './parts/Tabs';
import { Sources } from './sources/Sources';
import { type Section, useStore } from './store';

export function App() {
  const store = useStore();
  const { section, selected, filters, host } = store;
  return (
    <section class="dshm-market" aria-label={trans.__('Plugin Market')}>
      <div class="dshm-top">
        <Tabs<Section>
          label={trans.__('Plugin Market')}
          tabs={[
            { id: 'plugins', label: trans.__('Plugins') },
            { id: 'sources', label: trans.__('Sources') },
            { id: 'notebook', label: trans.__('Notebook') },
          ]}
          current={section}
          onSelect={section => store.set({ section, selected: null, outcome: '' })}
        />
        {host.openInTab && (
          <IconButton
            icon="widen"
            label={trans.__('Open in a tab')}
            onClick={() => host.openInTab!({ section, selected, filters })}
          />
        )}
      </div>
      <Failures />
      <Boundary key={section} message={trans.__('This page could not be shown.')}>
        {section === 'notebook' ? <NotebookPage /> : <MarketPage />}
      </Boundary>
      <Outcome />
      {store.dialog}
    </section>
  );
}

function MarketPage() {
  const store = useStore();
  const { outage, selected } = store;
  if (outage) {
    return (
      <div class="dshm-page">
        <FailureNotice failure={outage}>
          <Button onClick={() => store.reload()}>{trans.__('Try again')}</Button>
        </FailureNotice>
      </div>
    );
  }
  if (store.section === 'sources') return <Sources />;
  // The list stays under the detail page, so that going back finds it scrolled as it was left.
  return (
    <div class="dshm-stack">
      <Browse covered={!!selected} />
      {selected && <Detail key={selected.id} summary={selected} />}
    </div>
  );
}

function Failures() {
  const store = useStore();
  const shown = [...store.failures].filter(([, { message }]) => message !== store.outage?.message);
  const dismiss = (key: string) => {
    store.failures.delete(key);
    store.set({});
  };
  return (
    <div class="dshm-failures">
      {shown.map(([key, failure]) => (
        <FailureNotice key={key} failure={failure} onDismiss={() => dismiss(key)} />
      ))}
    </div>
  );
}

/** This is below the page, so that nothing moves under the pointer when it appears. */
function Outcome() {
  const store = useStore();
  return (
    <div class="dshm-outcome" aria-live="polite">
      {store.outcome && <Notice onDismiss={() => store.say()}>{store.outcome}</Notice>}
    </div>
  );
}
