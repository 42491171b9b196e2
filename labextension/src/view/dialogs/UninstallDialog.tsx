import type { Pin, Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Notice } from '../parts/Notice';
import { usePinChoice } from '../pins/usePinChoice';
import { useStore } from '../store';
import { Dialog } from './Dialog';

export function UninstallDialog({ plugin: { name, pins } }: { plugin: Plugin }) {
  const store = useStore();
  const { chosen, fields, change } = usePinChoice(pins, pins, () => trans.__('remove'));
  const kept = pins.find(pin => !chosen.includes(pin));
  const stays = kept?.project
    ? trans.__('It stays active in %1, whose dsh.lock pins it.', store.projectName)
    : kept && trans.__('It stays active, as your own install.');
  const uninstall = async (pin: Pin) => {
    await store.client.uninstall(pin);
    const done = pin.project
      ? trans.__('Removed %1 from the dsh.lock of %2.', name, store.projectName)
      : trans.__('Uninstalled your own %1.', name);
    return stays ? `${done} ${stays}` : done;
  };
  return (
    <Dialog
      title={trans.__('Uninstall %1', name)}
      action={trans.__('Uninstall')}
      danger
      onSubmit={chosen.length ? () => change(uninstall) : undefined}
    >
      {fields}
      {stays && <Notice>{stays}</Notice>}
      {!stays && chosen.some(pin => !pin.project) && <DataWarning />}
    </Dialog>
  );
}

export function DataWarning() {
  return (
    <Notice tone="warning">
      {trans.__(
        'Uninstalling erases the saved options, secrets and trust of a plugin, unless one of your projects still pins it. This cannot be undone.',
      )}
    </Notice>
  );
}
