/** Shows whether a plugin is the user's own install, the project's, or both. */
import type { Pin, Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { joined, pinnedAt } from '../format';
import { type Store, useStore } from '../store';

export function ownerName(store: Store, pin: Pin): string {
  return pin.project ? trans.__('dsh.lock of %1', store.projectName) : trans.__('Your own install');
}

export function OwnerBadges({ plugin }: { plugin: Plugin }) {
  const store = useStore();
  const own = plugin.managed ? trans.__('Managed') : trans.__('Yours');
  return (
    <>
      {plugin.pins.map(pin => (
        <span
          class="dshm-tag"
          data-owner={pin.project ? 'project' : 'user'}
          title={joined(ownerName(store, pin), pinnedAt(pin.commit))}
        >
          {pin.project ? trans.__('Project') : own}
        </span>
      ))}
    </>
  );
}

export function OwnerList({ plugin: { pins, managed } }: { plugin: Plugin }) {
  const store = useStore();
  if (!pins.length) return null;
  return (
    <ul class="dshm-owners" aria-label={trans.__('Installed by')}>
      {pins.map((pin, index) => (
        <li>
          <b>{managed ? trans.__('Your administrator') : ownerName(store, pin)}</b>{' '}
          <span class="dshm-muted">
            {joined(
              pinnedAt(pin.commit),
              pins.length > 1 && (index ? trans.__('used elsewhere') : trans.__('used here')),
            )}
          </span>
        </li>
      ))}
    </ul>
  );
}

/** Names the project that the page is about. */
export function ProjectLine() {
  const { settings, projectName } = useStore();
  return (
    <div class="dshm-line dshm-muted dshm-small" title={settings?.project}>
      {trans.__('Project: %1', projectName)}
    </div>
  );
}
