/** Chooses the notebook's model through `%dsh model`. The key goes straight to the kernel. */
import { useRef, useState } from 'preact/hooks';

import { Failure } from '../../api/transport';
import { trans } from '../../translation';
import { Dialog, Field } from '../dialogs/Dialog';
import { Button } from '../parts/controls';
import { FailureNotice, Notice } from '../parts/Notice';
import { useStore } from '../store';

/** `%dsh model --json` prints this. */
interface Chosen {
  model: string;
  base_url: string;
  key_is_typed: boolean;
}

type Test = 'running' | { seconds: number } | Failure | null;

const ENDPOINT = 'endpoint';
const PROVIDERS: Record<string, { name: string; model?: string; variable: string }> = {
  deepseek: { name: 'DeepSeek', model: 'deepseek-flash', variable: 'DEEPSEEK_API_KEY' },
  openai: { name: 'OpenAI', variable: 'OPENAI_API_KEY' },
  anthropic: { name: 'Anthropic', variable: 'ANTHROPIC_API_KEY' },
  ollama: { name: 'Ollama', variable: 'OLLAMA_API_KEY' },
};

/** Shows the name of the model, which is empty if none is chosen, and a button to change it. */
export function ModelChooser({ model }: { model: string }) {
  const store = useStore();
  const open = async () => {
    try {
      const chosen = model ? await store.host.notebook.command<Chosen>('model') : undefined;
      store.set({ dialog: <ModelDialog chosen={chosen} /> });
    } catch (error) {
      store.report(Failure.from(error));
    }
  };
  if (!model) return <Button onClick={open}>{trans.__('Choose a model')}</Button>;
  return (
    <>
      <span>{model}</span>{' '}
      <Button look="link" label={trans.__('Change the model')} onClick={open}>
        {trans.__('Change')}
      </Button>
    </>
  );
}

function split(chosen?: Chosen): { provider: string; name: string } {
  if (!chosen) return { provider: 'deepseek', name: PROVIDERS.deepseek.model! };
  if (chosen.base_url) return { provider: ENDPOINT, name: chosen.model };
  const [provider, ...name] = chosen.model.split(':');
  return { provider, name: name.join(':') };
}

function ModelDialog({ chosen }: { chosen?: Chosen }) {
  const { notebook } = useStore().host;
  const current = split(chosen);
  const [provider, setProvider] = useState(current.provider);
  const [test, setTest] = useState<Test>(null);
  const latestTest = useRef(0);
  const select = useRef<HTMLSelectElement>(null);
  const isCurrent = provider === current.provider;
  const variable = provider === ENDPOINT ? 'DSH_API_KEY' : PROVIDERS[provider]?.variable;

  const send = <T,>(form: FormData, ...flags: string[]) => {
    const field = (name: string) => `${form.get(name) ?? ''}`.trim();
    const words =
      provider === ENDPOINT
        ? [field('model'), '--base-url', field('url')]
        : [`${provider}:${field('model').replace(`${provider}:`, '')}`];
    if (!field('key')) return notebook.command<T>('model', ...words, ...flags);
    return notebook.commandWithKey<T>(field('key'), 'model', ...words, '--ask-key', ...flags);
  };
  const forgetTest = () => {
    latestTest.current++;
    setTest(null);
  };
  const runTest = async () => {
    const form = select.current!.form!;
    if (test === 'running' || !form.reportValidity()) return;
    const number = ++latestTest.current;
    setTest('running');
    const result = await send<{ seconds: number }>(new FormData(form), '--test').catch(
      Failure.from,
    );
    if (number === latestTest.current) setTest(result);
  };
  const submit = (form: FormData) =>
    send(form, ...['save', 'forget-key'].filter(flag => form.has(flag)).map(flag => `--${flag}`));

  return (
    <Dialog
      title={trans.__('Choose a model')}
      action={trans.__('Use this model')}
      onSubmit={submit}
    >
      <div onInput={forgetTest}>
        <Field label={trans.__('Provider')}>
          <select ref={select} value={provider} onInput={e => setProvider(e.currentTarget.value)}>
            {[...new Set([...Object.keys(PROVIDERS), current.provider, ENDPOINT])].map(id => (
              <option key={id} value={id}>
                {id === ENDPOINT
                  ? trans.__('OpenAI-compatible endpoint')
                  : (PROVIDERS[id]?.name ?? id)}
              </option>
            ))}
          </select>
        </Field>
        {provider === ENDPOINT && (
          <Field label={trans.__('Base URL')}>
            <input
              name="url"
              type="text"
              required
              placeholder="https://HOST/v1"
              defaultValue={chosen?.base_url}
            />
          </Field>
        )}
        {/* These are drawn anew for each provider, so that one's key never goes to another. */}
        <Field key={`${provider} model`} label={trans.__('Model')}>
          <input
            name="model"
            type="text"
            required
            spellcheck={false}
            defaultValue={isCurrent ? current.name : PROVIDERS[provider]?.model}
          />
        </Field>
        <Field
          key={`${provider} key`}
          label={trans.__('API key')}
          hint={trans.__(
            'It is never put in the notebook. If you leave it empty, the key that you typed before is used, or else %1.',
            variable ?? trans.__("the provider's variable"),
          )}
        >
          <input name="key" type="password" autocomplete="new-password" />
        </Field>
      </div>
      {isCurrent && chosen?.key_is_typed && (
        <Field label={trans.__('Forget the key that I typed before')}>
          <input type="checkbox" name="forget-key" />
        </Field>
      )}
      <Field label={trans.__('Remember the model and its key for later kernels')}>
        <input type="checkbox" name="save" defaultChecked />
      </Field>
      <div class="dshm-field">
        <Button onClick={runTest}>{trans.__('Test the connection')}</Button>
      </div>
      <div role="status">
        <TestResult test={test} />
      </div>
    </Dialog>
  );
}

function TestResult({ test }: { test: Test }) {
  if (!test) return null;
  if (test === 'running') return <Notice>{trans.__('Asking the model…')}</Notice>;
  if (test instanceof Failure) return <FailureNotice failure={test} />;
  return <Notice>{trans.__('The model answered in %1 s.', test.seconds.toFixed(1))}</Notice>;
}
