import type { Watcher } from '../../api/jobs';
import type { Pin, Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { pinnedAt } from '../format';
import { Notice } from '../parts/Notice';
import { alongWithFirst, usePinChoice } from '../pins/usePinChoice';
import { useStore } from '../store';
import { Dialog } from './Dialog';

export const pinsToRollBack = ({ pins }: Plugin) => pins.filter(p => p.previous_commit !== null);

export function RollbackDialog({ plugin }: { plugin: Plugin }) {
  const store = useStore();
  const pins = pinsToRollBack(plugin);
  const move = (pin: Pin) => `${pinnedAt(pin.commit)} → ${pinnedAt(pin.previous_commit)}`;
  const { chosen, fields, change } = usePinChoice(pins, alongWithFirst(pins), move);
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
      <KeptPin plugin={plugin} chosen={chosen} />
    </Dialog>
  );
}

/** Warns that nothing will change in this project, if its pin is not among the chosen. */
export function KeptPin({ plugin, chosen }: { plugin: Plugin; chosen: Pin[] }) {
  const { projectName } = useStore();
  if (!plugin.project || chosen.some(pin => pin.project)) return null;
  return (
    <Notice>
      {trans.__('In %1 it stays at %2, which dsh.lock pins.', projectName, pinnedAt(plugin.commit))}
    </Notice>
  );
}
