import { useState } from 'preact/hooks';

import type { Pin } from '../../api/schema';
import { trans } from '../../translation';
import { Dialog, Field } from '../dialogs/Dialog';
import { DataWarning } from '../dialogs/UninstallDialog';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';

const names = (ids: string[]) =>
  ids
    .map(id => id.replace(/@[^@]*$/, ''))
    .sort()
    .join(', ');

/** Removing a source uninstalls the user's own plugins from it, but leaves the project's pins. */
export function RemoveSourceDialog({ id }: { id: string }) {
  const store = useStore();
  const { client, projectName } = store;
  const [unpin, setUnpin] = useState(false);
  const query = useQuery(() => client.installed(id), []);
  const pins: Pin[] = query.value?.flatMap(plugin => plugin.pins) ?? [];
  const own = pins.filter(pin => !pin.project && pin.id.endsWith(`@${id}`)).map(pin => pin.id);
  const locked = pins.filter(pin => pin.project).map(pin => pin.id);
  const stillActive = trans.__(
    'These stay active in %1, with their hooks, because its dsh.lock pins them: %2.',
    projectName,
    names(locked),
  );

  const remove = async () => {
    const gone = await client.removeSource(id, unpin);
    const unpinned = trans.__('Removed %1 from the dsh.lock of %2.', names(locked), projectName);
    store.say(
      trans.__('Removed the source %1.', id),
      gone.length > 0 && trans.__('Uninstalled your own %1.', names(gone)),
      locked.length > 0 && (unpin ? unpinned : stillActive),
    );
  };
  return (
    <Dialog
      title={trans.__('Remove %1', id)}
      action={trans.__('Remove')}
      danger
      onSubmit={query.value && remove}
    >
      <Loaded query={query}>
        {() => (
          <>
            <p>{trans.__('Its plugins will no longer be listed.')}</p>
            {own.length > 0 && <p>{trans.__('This uninstalls your own %1.', names(own))}</p>}
            {locked.length > 0 && (
              <Field
                label={trans.__(
                  'Also remove %1 from the dsh.lock of %2',
                  names(locked),
                  projectName,
                )}
                hint={
                  unpin
                    ? trans.__(
                        'This changes dsh.lock, and so the project for everyone who shares it.',
                      )
                    : stillActive
                }
              >
                <input type="checkbox" checked={unpin} onChange={() => setUnpin(!unpin)} />
              </Field>
            )}
            {own.length > 0 && <DataWarning />}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
