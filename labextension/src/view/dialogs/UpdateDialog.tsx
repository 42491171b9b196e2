import type { Watcher } from '../../api/jobs';
import type { Plugin, Update } from '../../api/schema';
import { Failure } from '../../api/transport';
import { trans } from '../../translation';
import { PinNotice } from '../notebook/Pins';
import { Code } from '../parts/controls';
import { Notice } from '../parts/Notice';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { joined, shortCommit } from '../format';
import { Dialog } from './Dialog';
import { Runs } from './TrustDialog';

export function UpdateDialog({ plugin }: { plugin: Plugin }) {
  const { client } = useStore();
  const query = useQuery(watch => client.pendingUpdate(plugin, watch), []);
  const update = query.value;
  const apply = async (_: FormData, watch: Watcher) => {
    const { status, message } = await client.update(plugin, update!.digest, watch);
    if (status === 'held' || status === 'failed') throw new Failure(message);
  };
  return (
    <Dialog
      title={trans.__('Update %1', plugin.name)}
      wide
      action={update?.needs_trust ? trans.__('Trust and update') : trans.__('Update')}
      onSubmit={update?.status === 'available' ? apply : undefined}
    >
      {update?.status === 'available' && <PinNotice plugin={plugin} />}
      <Loaded query={query}>{update => <Changes update={update} />}</Loaded>
    </Dialog>
  );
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
