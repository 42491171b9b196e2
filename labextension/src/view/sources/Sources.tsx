import type { Source } from '../../api/schema';
import { Failure } from '../../api/transport';
import { trans } from '../../translation';
import { promptForSource, SourceDialog } from '../dialogs/SourceDialog';
import { Actions } from '../parts/Actions';
import { Button, IconButton } from '../parts/controls';
import { Diagnostics, Notice } from '../parts/Notice';
import { NO_FILTERS, type Store, useStore } from '../store';
import { joined, pluginCount, shortCommit } from '../format';
import { RemoveSourceDialog } from './RemoveSourceDialog';
import { Suggestions } from './Suggestions';

export async function refreshAll(store: Store): Promise<void> {
  await store.reload();
  await refresh(store, store.sources?.filter(({ kind }) => kind !== 'bundled') ?? []);
}

/** Refreshes these sources side by side, and then says what was found. */
async function refresh(store: Store, sources: Source[]): Promise<void> {
  const one = ({ id }: Source) =>
    store.run(`source ${id}`, trans.__('Refreshing…'), watch =>
      store.client.refreshSource(id, watch).catch(error => {
        const { message, remedy, status } = Failure.from(error);
        throw new Failure(trans.__('%1 was not refreshed. %2', id, message), remedy, status);
      }),
    );
  const results = await Promise.all(sources.map(one));
  const refreshed = results.filter(source => source !== undefined);
  const changed = refreshed.filter(source => source.changed).map(({ id }) => id);
  const updates = refreshed.reduce((sum, source) => sum + source.updates, 0);
  if (sources.length && !refreshed.length) return;
  store.say(
    trans._n('Refreshed %1 source.', 'Refreshed %1 sources.', refreshed.length),
    changed.length > 0 && trans.__('There is something new in %1.', changed.join(', ')),
    updates
      ? trans._n('%1 plugin has an update.', '%1 plugins have updates.', updates)
      : trans.__('No update was found.'),
  );
}

export function Sources() {
  const store = useStore();
  return (
    <div class="dshm-page">
      {store.writable && (
        <div class="dshm-buttons">
          <Button look="primary" icon="add" onClick={() => promptForSource(store)}>
            {trans.__('Add a source')}
          </Button>
          <Button icon="refresh" onClick={() => refreshAll(store)}>
            {trans.__('Refresh all')}
          </Button>
        </div>
      )}
      {store.settings?.read_only && (
        <Notice>{trans.__('Your administrator manages this market.')}</Notice>
      )}
      <Diagnostics diagnostics={store.settings?.diagnostics ?? []} />
      <ul class="dshm-list" aria-label={trans.__('Sources')}>
        {store.sources?.map(source => (
          <SourceRow key={source.id} source={source} />
        ))}
      </ul>
      <Suggestions heading={trans.__('Well-known marketplaces')} />
    </div>
  );
}

function SourceRow({ source }: { source: Source }) {
  const store = useStore();
  const { id, kind, plugins, installed, diagnostics } = source;
  const place = joined(source.url, source.ref, shortCommit(source.commit));
  return (
    <li aria-label={id}>
      <div class="dshm-row">
        <div class="dshm-grow dshm-source-name">
          <Button look="link" onClick={() => store.filter({ ...NO_FILTERS, source: id })}>
            {id}
          </Button>
        </div>
        <Actions task={`source ${id}`}>{store.writable && <Manage source={source} />}</Actions>
      </div>
      <p class="dshm-description">{source.description}</p>
      <p class="dshm-muted dshm-small">
        {kind === 'bundled' ? trans.__('Comes with the package') : place}
      </p>
      <p class="dshm-muted dshm-small">
        {joined(
          pluginCount(plugins),
          installed && trans.__('%1 installed', installed),
          source.managed && trans.__('Added by your administrator'),
        )}
      </p>
      {diagnostics.length > 0 && (
        <details>
          <summary>{trans._n('%1 warning', '%1 warnings', diagnostics.length)}</summary>
          <Diagnostics diagnostics={diagnostics} />
        </details>
      )}
    </li>
  );
}

function Manage({ source }: { source: Source }) {
  const store = useStore();
  const { id } = source;
  const bundled = source.kind === 'bundled';
  const edit = () => store.set({ dialog: <SourceDialog source={source} /> });
  return (
    <>
      {!bundled && (
        <IconButton
          icon="refresh"
          label={trans.__('Refresh %1', id)}
          onClick={() => refresh(store, [source])}
        />
      )}
      {!bundled && !source.managed && (
        <IconButton icon="edit" label={trans.__('Edit %1', id)} onClick={edit} />
      )}
      {!source.managed && (
        <IconButton
          icon="trash"
          label={trans.__('Remove %1', id)}
          onClick={() => store.set({ dialog: <RemoveSourceDialog id={id} /> })}
        />
      )}
    </>
  );
}
