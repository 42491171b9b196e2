import { useState } from 'preact/hooks';

import type { Pin } from '../../api/schema';
import { trans } from '../../translation';
import { Field } from '../dialogs/Dialog';
import { useStore } from '../store';
import { ownerName } from './Owners';

/**
 * Lets a dialog ask which pins its action will change, and then says which it did change.
 *
 * A single pin is only named, since there is nothing to choose.
 */
export function usePinChoice(pins: Pin[], initial: Pin[], detail: (pin: Pin) => string) {
  const store = useStore();
  const [ticked, setTicked] = useState(initial);
  const chosen = pins.filter(pin => ticked.includes(pin));
  const tick = (pin: Pin, on: boolean) =>
    setTicked(others => (on ? [...others, pin] : others.filter(other => other !== pin)));

  const fields = pins.map(pin => (
    <Field
      label={`${ownerName(store, pin)}: ${detail(pin)}`}
      hint={
        pin.project
          ? trans.__('This changes dsh.lock, and so the project for everyone who shares it.')
          : trans.__('This applies wherever no dsh.lock pins the plugin.')
      }
    >
      {pins.length > 1 && (
        <input
          type="checkbox"
          checked={chosen.includes(pin)}
          onChange={event => tick(pin, event.currentTarget.checked)}
        />
      )}
    </Field>
  ));

  /** `act` returns a sentence. A pin that is done is unticked, so that a retry skips it. */
  const change = async (act: (pin: Pin) => Promise<string>) => {
    const done: string[] = [];
    try {
      for (const pin of chosen) {
        done.push(await act(pin));
        if (done.length < chosen.length) tick(pin, false);
      }
    } finally {
      store.say(...done);
    }
  };
  return { chosen, fields, change };
}
