import type { Watcher } from '../../api/jobs';
import type { Pin, Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { pinnedAt } from '../format';
import { usePinMove } from '../pins/usePinMove';
import { useStore } from '../store';
import { Dialog } from './Dialog';

export const pinsToRollBack = ({ pins }: Plugin) => pins.filter(p => p.previous_commit !== null);

export function RollbackDialog({ plugin }: { plugin: Plugin }) {
  const store = useStore();
  const pins = pinsToRollBack(plugin);
  const { chosen, fields, change } = usePinMove(plugin, pins, pin => pin.previous_commit);
  const rollBack = async (pin: Pin, watch: Watcher) => {
    const { id } = await store.client.rollback(pin, watch);
    store.followRename(pin.id, id);
    const to = pinnedAt(pin.previous_commit);
    return pin.project
      ? trans.__('Rolled %1 back to %2 in the dsh.lock of %3.', plugin.name, to, store.projectName)
      : trans.__('Rolled your own %1 back to %2.', plugin.name, to);
  };
  return (
    <Dialog
      title={trans.__('Roll back %1', plugin.name)}
      action={trans.__('Roll back')}
      onSubmit={chosen.length ? (_, watch) => change(pin => rollBack(pin, watch)) : undefined}
    >
      {fields}
    </Dialog>
  );
}
