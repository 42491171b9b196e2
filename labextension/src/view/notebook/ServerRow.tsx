import type { ComponentChild } from 'preact';
import { useEffect, useRef } from 'preact/hooks';

import type { McpServer } from '../../api/notebook';
import { trans } from '../../translation';
import { Dialog } from '../dialogs/Dialog';
import { LoginDialog } from '../dialogs/LoginDialog';
import { Actions } from '../parts/Actions';
import { Button, Code } from '../parts/controls';
import { Loaded } from '../parts/Progress';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { joined } from '../format';

const CANNOT_START = ['disabled', 'needs trust', 'needs setup'];

export function ServerRow({ server }: { server: McpServer }) {
  const store = useStore();
  const { name, state, tools, cause, remedy } = server;
  const task = `mcp ${name}`;
  const restart = () =>
    store.run(task, trans.__('Starting…'), () =>
      store.host.notebook.command('mcp', 'restart', '--', name),
    );
  const login = useRef<ComponentChild>(null);
  const logIn = () => store.set({ dialog: (login.current = <LoginDialog name={name} />) });
  useEffect(() => {
    if (!login.current || state !== 'connected') return;
    if (store.dialog === login.current) store.set({ dialog: null });
    login.current = null;
    store.say(trans.__('Logged in to %1.', name));
  }, [state]);
  return (
    <li aria-label={name}>
      <div class="dshm-row">
        <span class="dshm-dot" data-state={state} />
        <b class="dshm-line" title={server.target}>
          {name}
        </b>
      </div>
      <p class="dshm-muted dshm-small">
        {joined(
          stateLabel(state),
          server.transport,
          tools !== null && trans._n('%1 tool', '%1 tools', tools),
        )}
      </p>
      {cause && (
        <p class="dshm-small">
          {cause} {remedy}
        </p>
      )}
      <Actions task={task}>
        {(state === 'needs login' || state === 'logging in') && (
          <Button look="primary" onClick={logIn}>
            {trans.__('Log in')}
          </Button>
        )}
        {!CANNOT_START.includes(state) && (
          <Button onClick={restart}>
            {state === 'connected' ? trans.__('Restart') : trans.__('Start')}
          </Button>
        )}
        <Button onClick={() => store.set({ dialog: <Logs name={name} /> })}>
          {trans.__('Logs')}
        </Button>
      </Actions>
    </li>
  );
}

/** A state that only a newer kernel knows is shown as it is. */
function stateLabel(state: string): string {
  const labels: Record<string, string> = {
    connected: trans.__('connected'),
    idle: trans.__('idle'),
    starting: trans.__('starting'),
    'not started': trans.__('not started'),
    'needs setup': trans.__('needs setup'),
    'needs login': trans.__('needs login'),
    'logging in': trans.__('logging in'),
    'needs trust': trans.__('needs trust'),
    failed: trans.__('failed'),
    disabled: trans.__('disabled'),
  };
  return labels[state] ?? state;
}

function Logs({ name }: { name: string }) {
  const { notebook } = useStore().host;
  const query = useQuery(() => notebook.command<{ log: string }>('mcp', 'logs', '--', name), []);
  return (
    <Dialog title={trans.__('Logs of %1', name)} wide>
      <Loaded query={query}>
        {({ log }) => (log ? <Code>{log}</Code> : <p>{trans.__('It has logged nothing.')}</p>)}
      </Loaded>
    </Dialog>
  );
}
