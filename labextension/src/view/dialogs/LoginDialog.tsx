import { useEffect } from 'preact/hooks';

import { trans } from '../../translation';
import { Link } from '../parts/controls';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { Dialog, Field } from './Dialog';

/** The kernel waits for the login in the background, so closing this does not end it. */
export function LoginDialog({ name }: { name: string }) {
  const store = useStore();
  const { notebook } = store.host;
  const login = (...options: string[]) =>
    notebook.command<{ url: string }>('mcp', 'login', ...options, '--', name);
  const redirect = notebook.redirectUri ? [`--redirect-uri=${notebook.redirectUri}`] : [];
  const query = useQuery(() => login('--no-wait', ...redirect), []);
  useEffect(() => void store.reload(), [query.value]);
  const finish = async (data: FormData) => {
    const address = `${data.get('address')}`.trim();
    if (address) await login(`--callback=${address}`);
  };
  return (
    <Dialog
      title={trans.__('Log in to %1', name)}
      action={trans.__('Done')}
      onSubmit={query.value && finish}
    >
      <Loaded query={query}>
        {({ url }) => (
          <>
            <p>
              <Link url={url}>{trans.__('Open the login page at %1', new URL(url).host)}</Link>
            </p>
            <Field
              label={trans.__('Final address')}
              hint={trans.__(
                'If the login ends on a page that does not load, paste its address here.',
              )}
            >
              <input type="text" name="address" autocomplete="off" />
            </Field>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
