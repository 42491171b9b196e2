import type { Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { Dialog } from './Dialog';

export function TrustDialog({ plugin: { id, name } }: { plugin: Plugin }) {
  const { client } = useStore();
  // This loads only once, so that the user trusts what they read even if the store changes.
  const query = useQuery(() => client.trustRequest(id), []);
  const request = query.value;
  return (
    <Dialog
      title={trans.__('Trust %1?', name)}
      wide
      action={trans.__('Trust')}
      onSubmit={request && (() => client.trust(id, request.digest))}
    >
      <Loaded query={query}>{({ lines }) => <Runs lines={lines} />}</Loaded>
      <p class="dshm-muted">{trans.__('Trust covers this version only, and can be withdrawn.')}</p>
    </Dialog>
  );
}

export function Runs({ lines }: { lines: string[] }) {
  return (
    <>
      <p>{trans.__('It will run these commands and reach these addresses, with your access:')}</p>
      <ul class="dshm-list dshm-runs">
        {lines.map(line => (
          <li>
            <code>{line}</code>
          </li>
        ))}
      </ul>
    </>
  );
}
