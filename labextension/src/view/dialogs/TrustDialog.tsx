import type { Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { Dialog } from './Dialog';

export function TrustDialog({ plugin: { id, name, commit } }: { plugin: Plugin }) {
  const store = useStore();
  const { client } = store;
  // This loads only once, so that the user trusts what they read even if the store changes.
  const query = useQuery(() => client.trustRequest(id), []);
  const request = query.value;
  const trust = async () => {
    await client.trust(id, request!.digest);
    store.say(trans.__('Trusted %1. Its hooks, servers and scripts can run now.', name));
  };
  return (
    <Dialog
      title={trans.__('Trust %1?', name)}
      wide
      action={trans.__('Trust')}
      onSubmit={request && trust}
    >
      <Loaded query={query}>{({ lines }) => <Runs lines={lines} />}</Loaded>
      <p class="dshm-muted">
        {commit
          ? trans.__('Trust covers this version only, and can be withdrawn.')
          : trans.__(
              'This folder is read live. Trust lasts until the list above changes, so an edit to a script that is not listed there does not ask again. It can be withdrawn.',
            )}
      </p>
    </Dialog>
  );
}

export function Runs({ lines }: { lines: string[] }) {
  return (
    <>
      <p>{trans.__('It will run these commands and reach these addresses, with your access:')}</p>
      <RunList lines={lines} />
    </>
  );
}

export function RunList({ lines }: { lines: string[] }) {
  return (
    <ul class="dshm-list dshm-runs">
      {lines.map(line => (
        <li>
          <code>{line}</code>
        </li>
      ))}
    </ul>
  );
}
