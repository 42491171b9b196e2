import { trans } from '../../translation';
import { promptForSource } from '../dialogs/SourceDialog';
import { Button } from '../parts/controls';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { Marketplaces } from './Marketplaces';

/** Lists the well-known marketplaces that are not added yet. It fetches none of them. */
export function Suggestions({ heading, lead }: { heading: string; lead?: string }) {
  const store = useStore();
  const { value } = useQuery(() => store.client.suggestions(''), [store.revision]);
  const starter = store.settings?.suggested_sources.includes('starter')
    ? [{ src: 'starter', description: trans.__('Comes with the package') }]
    : [];
  const found = [...starter, ...(value?.marketplaces ?? [])];
  if (!store.writable || !(found.length || lead)) return null;
  return (
    <div class="dshm-suggestions">
      <Marketplaces heading={heading} found={found} />
      {lead && (
        <>
          <p class="dshm-muted">{lead}</p>
          <Button icon="add" onClick={() => promptForSource(store)}>
            {trans.__('Add a source')}
          </Button>
        </>
      )}
    </div>
  );
}
