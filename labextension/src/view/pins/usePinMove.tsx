import type { Pin, Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { pinnedAt } from '../format';
import { Notice } from '../parts/Notice';
import { useStore } from '../store';
import { usePinChoice } from './usePinChoice';

/**
 * Does what `usePinChoice` does, for a dialog that moves pins to other commits.
 *
 * `target` returns the commit that a pin would move to, or undefined if it would not move.
 */
export function usePinMove(
  plugin: Plugin,
  pins: Pin[],
  target: (pin: Pin) => string | null | undefined,
) {
  const describe = (pin: Pin) => {
    const commit = target(pin);
    return commit === undefined
      ? pinnedAt(pin.commit)
      : `${pinnedAt(pin.commit)} → ${pinnedAt(commit)}`;
  };
  // Pins that are at the same commit usually move together.
  const initial = pins.filter(pin => pin.commit === pins[0].commit);
  const { chosen, fields, change } = usePinChoice(pins, initial, describe);
  return { chosen, change, fields: [...fields, <KeptPin plugin={plugin} chosen={chosen} />] };
}

/** Warns that nothing will change in this project, if its pin is not among the chosen. */
function KeptPin({ plugin, chosen }: { plugin: Plugin; chosen: Pin[] }) {
  const { projectName } = useStore();
  if (!plugin.project || chosen.some(pin => pin.project)) return null;
  return (
    <Notice>
      {trans.__('In %1 it stays at %2, which dsh.lock pins.', projectName, pinnedAt(plugin.commit))}
    </Notice>
  );
}
