import { useState } from 'preact/hooks';

import type { Watcher } from '../../api/jobs';
import type { Pin, Plugin, Update } from '../../api/schema';
import { Failure } from '../../api/transport';
import { trans } from '../../translation';
import { Code } from '../parts/controls';
import { Notice } from '../parts/Notice';
import { Loaded } from '../parts/Progress';
import { usePinMove } from '../pins/usePinMove';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { joined, pinnedAt, shortCommit } from '../format';
import { Dialog } from './Dialog';
import { Runs } from './TrustDialog';

export function UpdateDialog({ plugin }: { plugin: Plugin }) {
  const store = useStore();
  const { client } = store;
  const pins = plugin.pins.filter(pin => pin.update_available);
  const [reviews, setReviews] = useState(0);
  const query = useQuery(
    async watch => {
      const found = new Map<Pin, Update>();
      for (const pin of pins) found.set(pin, await client.pendingUpdate(pin, watch));
      return found;
    },
    [reviews],
  );
  const updateOf = (pin: Pin) => query.value?.get(pin);
  const { chosen, fields, change } = usePinMove(plugin, pins, pin => {
    const update = updateOf(pin);
    return update?.status === 'available' ? update.new_commit : undefined;
  });
  const updates = chosen.flatMap(pin => updateOf(pin) ?? []);
  const isReady = updates.length > 0 && updates.every(({ status }) => status === 'available');

  const apply = async (pin: Pin, watch: Watcher) => {
    const done = await client.update(pin, updateOf(pin)!.digest, watch);
    // The server holds an update that is no longer the one shown, so the new one is loaded.
    if (done.status === 'held') setReviews(reviews + 1);
    if (done.status === 'held' || done.status === 'failed') throw new Failure(done.message);
    store.followRename(pin.id, done.new_id || pin.id);
    const to = pinnedAt(done.new_commit);
    return pin.project
      ? trans.__('Updated %1 to %2 in the dsh.lock of %3.', plugin.name, to, store.projectName)
      : trans.__('Updated your own %1 to %2.', plugin.name, to);
  };
  return (
    <Dialog
      title={trans.__('Update %1', plugin.name)}
      wide
      action={updates.some(u => u.needs_trust) ? trans.__('Trust and update') : trans.__('Update')}
      onSubmit={isReady ? (_, watch) => change(pin => apply(pin, watch)) : undefined}
    >
      {fields}
      <Loaded query={query}>
        {() => distinct(updates).map(update => <Changes update={update} />)}
      </Loaded>
    </Dialog>
  );
}

/** Two pins that make the same move are shown once. */
function distinct(updates: Update[]): Update[] {
  return [...new Map(updates.map(u => [JSON.stringify({ ...u, id: '', new_id: '' }), u])).values()];
}

function Changes({ update }: { update: Update }) {
  const labels = {
    added: trans.__('added'),
    removed: trans.__('removed'),
    changed: trans.__('changed'),
  };
  if (update.status !== 'available') {
    return <Notice>{update.message || trans.__('It is up to date.')}</Notice>;
  }
  return (
    <>
      <p>
        <code>{joined(update.old_version, shortCommit(update.old_commit))}</code>
        {' → '}
        <code>{joined(update.new_version, shortCommit(update.new_commit))}</code>
      </p>
      {update.message && <Notice tone="warning">{update.message}</Notice>}
      {update.needs_trust && <Runs lines={update.runs} />}
      <ul class="dshm-changes">
        {update.changes.map(({ kind, name, change }) => (
          <li>
            <span data-change={change}>{labels[change]}</span> {name}{' '}
            <span class="dshm-muted">· {kind}</span>
          </li>
        ))}
      </ul>
      {update.diff && <Diff text={update.diff} />}
    </>
  );
}

function Diff({ text }: { text: string }) {
  const change = (line: string) =>
    /^(\+\+\+ |--- |@@)/.test(line) ? 'place' : { '+': 'added', '-': 'removed' }[line[0]];
  return (
    <Code>
      {text.split('\n').map(line => (
        <span class="dshm-diff-line" data-change={change(line)}>
          {line}
        </span>
      ))}
    </Code>
  );
}
