import type { Options, OptionSchema, Plugin } from '../../api/schema';
import { trans } from '../../translation';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { Dialog, Field } from './Dialog';

export function OptionsDialog({ plugin: { id, name } }: { plugin: Plugin }) {
  const { client } = useStore();
  const query = useQuery(() => client.options(id), []);
  const form = query.value;
  return (
    <Dialog
      title={trans.__('Settings of %1', name)}
      action={trans.__('Save')}
      onSubmit={form && (data => client.setOptions(id, valuesOf(form, data)))}
    >
      <Loaded query={query}>
        {form =>
          Object.entries(form.schema.properties).map(([name, option]) => (
            <Field key={name} label={option.title || name} hint={option.description}>
              <Input name={name} form={form} />
            </Field>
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
  if (option.type === 'array')
    return <textarea {...shared} title={trans.__('One value on each line')} />;
  if (option.writeOnly) return <input {...shared} type="password" autocomplete="new-password" />;
  if (option.type === 'string') return <input {...shared} type="text" />;
  return <input {...shared} type="number" step="any" min={option.minimum} max={option.maximum} />;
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
    .map(([name, option]) => [name, parse(option, data.get(name))] as const)
    .filter(([name, value]) => asText(value) !== asText(shown(form, name)));
  return Object.fromEntries(changed);
}

/** Parses the text of a field. An empty field gives null, which clears the option. */
function parse(option: OptionSchema, text: FormDataEntryValue | null): unknown {
  if (option.type === 'boolean') return text !== null;
  if (!text) return null;
  if (option.type === 'array') return `${text}`.split(/\r?\n/).filter(Boolean);
  return option.type === 'number' ? Number(text) : text;
}
