import { useState } from 'preact/hooks';

import type { Options, OptionSchema, Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Button } from '../parts/controls';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { Dialog, Field } from './Dialog';

/** This names the checkboxes that clear secrets. No option has a space in its name. */
const CLEAR = 'secrets to clear';

export function OptionsDialog({ plugin: { id, name } }: { plugin: Plugin }) {
  const store = useStore();
  const { client } = store;
  const query = useQuery(() => client.options(id), []);
  const form = query.value;
  const save = async (data: FormData) => {
    const { missing } = await client.setOptions(id, valuesOf(form!, data));
    store.say(
      trans.__('Saved the settings of %1, for you alone.', name),
      missing.length > 0 && trans.__('It still needs a value for %1.', missing.join(', ')),
    );
  };
  return (
    <Dialog
      title={trans.__('Settings of %1', name)}
      action={trans.__('Save')}
      onSubmit={form && save}
    >
      <Loaded query={query}>
        {form =>
          Object.entries(form.schema.properties).map(([name, option]) => (
            <div key={name}>
              <Field label={option.title || name} hint={option.description}>
                <Input name={name} form={form} />
              </Field>
              {form.stored.includes(name) && (
                <Field label={trans.__('Clear the saved %1', option.title || name)}>
                  <input type="checkbox" name={CLEAR} value={name} />
                </Field>
              )}
            </div>
          ))
        }
      </Loaded>
    </Dialog>
  );
}

function Input({ name, form }: { name: string; form: Options }) {
  const option = form.schema.properties[name];
  const stored = form.stored.includes(name);
  const value = shown(form, name);
  if (option.type === 'boolean') {
    return <input type="checkbox" name={name} defaultChecked={!!value} />;
  }
  const shared = {
    name,
    defaultValue: asText(value),
    placeholder: stored ? trans.__('Saved. Type to replace it.') : asText(option.default),
    required: form.schema.required?.includes(name),
  };
  if (option.type === 'array' && option.writeOnly) return <SecretList {...shared} />;
  if (option.type === 'array')
    return <textarea {...shared} title={trans.__('One value on each line')} />;
  if (option.writeOnly) return <input {...shared} type="password" autocomplete="new-password" />;
  if (option.type === 'string') {
    return <input {...shared} type="text" pattern={shared.required ? '.*\\S.*' : undefined} />;
  }
  return <input {...shared} type="number" step="any" min={option.minimum} max={option.maximum} />;
}

/** Shows one hidden field for each value, because a text area cannot hide what is typed. */
function SecretList(first: { name: string; placeholder: string; required?: boolean }) {
  const [more, setMore] = useState(0);
  const hidden = { name: first.name, type: 'password', autocomplete: 'new-password' } as const;
  return (
    <>
      <input {...first} {...hidden} />
      {Array.from({ length: more }, (_, index) => (
        <input {...hidden} aria-label={trans.__('Value %1', index + 2)} />
      ))}
      <Button icon="add" onClick={() => setMore(more + 1)}>
        {trans.__('Add a value')}
      </Button>
    </>
  );
}

/** A checkbox cannot be blank, so it shows its default. */
function shown(form: Options, name: string): unknown {
  const option = form.schema.properties[name];
  return option.type === 'boolean' ? !!(form.values[name] ?? option.default) : form.values[name];
}

function asText(value: unknown): string {
  return [value ?? ''].flat().join('\n');
}

/** Returns only what changed, so a blank secret is kept and other options keep their defaults. */
function valuesOf(form: Options, data: FormData): Record<string, unknown> {
  const changed = Object.entries(form.schema.properties)
    .map(([name, option]) => [name, parse(option, data.getAll(name).join('\n'))] as const)
    .filter(([name, value]) => asText(value) !== asText(shown(form, name)));
  return Object.fromEntries([...data.getAll(CLEAR).map(name => [name, null]), ...changed]);
}

/**
 * Parses the text of a field. An empty field gives null, which clears the option.
 *
 * A number stays text, because JavaScript would round a long one. The server converts it.
 */
function parse(option: OptionSchema, text: string): unknown {
  if (option.type === 'boolean') return text !== '';
  if (option.type !== 'array') return text || null;
  const values = text.split(/\r?\n/).filter(Boolean);
  return values.length ? values : null;
}
