import type { Plugin } from '../api/schema';
import { trans } from '../translation';
import { OptionsDialog } from './dialogs/OptionsDialog';
import { TrustDialog } from './dialogs/TrustDialog';
import { UninstallDialog } from './dialogs/UninstallDialog';
import { UpdateDialog } from './dialogs/UpdateDialog';
import { Actions } from './parts/Actions';
import { Button, IconButton, Switch } from './parts/controls';
import { useStore } from './store';

interface Props {
  plugin: Plugin;
  /** Whether there is room for words beside the icons. */
  showLabels?: boolean;
}

/** Shows the buttons that act on a plugin, on its card and on its page. */
export function PluginActions({ plugin, showLabels }: Props) {
  return (
    <Actions task={plugin.id}>
      {plugin.installed ? (
        <Manage plugin={plugin} showLabels={showLabels} />
      ) : (
        <Install plugin={plugin} />
      )}
    </Actions>
  );
}

function Install({ plugin: { id, name, installable } }: { plugin: Plugin }) {
  const store = useStore();
  if (!installable) return <span class="dshm-muted">{trans.__('Unavailable')}</span>;
  if (!store.writable) return null;
  const install = async () => {
    const all = await store.run(id, trans.__('Installing…'), w => store.client.install(id, w));
    if (!all) return;
    store.say(
      trans.__('Installed %1 for you, in all of your projects.', all.map(p => p.name).join(', ')),
      all.some(needsTrust) &&
        trans.__('Its hooks, servers and scripts are off until you trust it.'),
    );
    const unset = all.find(plugin => plugin.missing_options.length);
    if (unset && !store.dialog) store.set({ dialog: <OptionsDialog plugin={unset} /> });
  };
  return (
    <Button look="primary" label={trans.__('Install %1', name)} onClick={install}>
      {trans.__('Install')}
    </Button>
  );
}

const needsTrust = (plugin: Plugin) => plugin.needs_trust && !plugin.trusted;

/** Shows a button for each thing that an installed plugin is waiting for. */
export function NextSteps({ plugin }: { plugin: Plugin }) {
  const store = useStore();
  const { id, name, project } = plugin;
  const fetchFiles = () =>
    store.run(id, trans.__('Fetching…'), async watch => {
      await (project ? store.client.sync(watch) : store.client.install(id, watch));
      store.say(
        project
          ? trans.__('Fetched everything that the dsh.lock of %1 pins.', store.projectName)
          : trans.__('Fetched %1.', name),
      );
    });
  return (
    <>
      {plugin.needs_fetch && (
        <Button look="primary" label={trans.__('Fetch %1', name)} onClick={fetchFiles}>
          {trans.__('Fetch')}
        </Button>
      )}
      {plugin.pins.some(pin => pin.update_available) && store.writable && !plugin.managed && (
        <Button
          look="primary"
          label={trans.__('Update %1', name)}
          onClick={() => store.set({ dialog: <UpdateDialog plugin={plugin} /> })}
        >
          {trans.__('Update')}
        </Button>
      )}
      {needsTrust(plugin) && (
        <Button
          icon="shield"
          label={trans.__('Trust %1', name)}
          onClick={() => store.set({ dialog: <TrustDialog plugin={plugin} /> })}
        >
          {trans.__('Trust')}
        </Button>
      )}
    </>
  );
}

function Manage({ plugin, showLabels }: Props) {
  const store = useStore();
  const { id, name } = plugin;
  const editable = store.writable && !plugin.managed;
  return (
    <>
      <NextSteps plugin={plugin} />
      {plugin.configurable && (
        <IconButton
          icon="settings"
          label={trans.__('Settings of %1', name)}
          text={showLabels && trans.__('Settings')}
          onClick={() => store.set({ dialog: <OptionsDialog plugin={plugin} /> })}
        />
      )}
      {editable && (
        <IconButton
          icon="trash"
          label={trans.__('Uninstall %1', name)}
          text={showLabels && trans.__('Uninstall')}
          onClick={() => store.set({ dialog: <UninstallDialog plugin={plugin} /> })}
        />
      )}
      <EnableSwitch id={id} name={name} on={plugin.enabled} disabled={!editable} />
      {showLabels && (
        <span class="dshm-muted">
          {plugin.enabled ? trans.__('Enabled') : trans.__('Disabled')}
        </span>
      )}
    </>
  );
}

interface SwitchProps {
  id: string;
  /** This is the key of one component. Without it, the switch is for the whole plugin. */
  component?: string;
  name: string;
  on: boolean;
  disabled: boolean;
}

export function EnableSwitch({ id, component, name, ...state }: SwitchProps) {
  const store = useStore();
  const flip = (on: boolean) =>
    store.run(`switch ${id} ${component}`, '', async () => {
      await store.client.switch(id, on, component);
      store.say(
        on
          ? trans.__('Enabled %1 for you, in all of your projects.', name)
          : trans.__('Disabled %1 for you, in all of your projects.', name),
      );
    });
  return (
    <Switch
      {...state}
      label={trans.__('Enable %1', name)}
      hint={trans.__('This switch is for you alone, in all of your projects.')}
      onChange={flip}
    />
  );
}
