import type { Plugin } from '../api/schema';
import { trans } from '../translation';
import { Confirm } from './dialogs/Dialog';
import { OptionsDialog } from './dialogs/OptionsDialog';
import { TrustDialog } from './dialogs/TrustDialog';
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
  const install = () =>
    store.run(id, trans.__('Installing…'), watch => store.client.install(id, watch));
  return (
    <Button look="primary" label={trans.__('Install %1', name)} onClick={install}>
      {trans.__('Install')}
    </Button>
  );
}

function Manage({ plugin, showLabels }: Props) {
  const store = useStore();
  const { id, name } = plugin;
  const editable = store.writable && !plugin.managed;
  return (
    <>
      {plugin.update_available && editable && (
        <Button
          look="primary"
          label={trans.__('Update %1', name)}
          onClick={() => store.set({ dialog: <UpdateDialog plugin={plugin} /> })}
        >
          {trans.__('Update')}
        </Button>
      )}
      {plugin.needs_trust && !plugin.trusted && (
        <Button
          icon="shield"
          label={trans.__('Trust %1', name)}
          onClick={() => store.set({ dialog: <TrustDialog plugin={plugin} /> })}
        >
          {trans.__('Trust')}
        </Button>
      )}
      {plugin.configurable && (
        <IconButton
          icon="settings"
          label={trans.__('Settings of %1', name)}
          text={showLabels && trans.__('Settings')}
          onClick={() => store.set({ dialog: <OptionsDialog plugin={plugin} /> })}
        />
      )}
      {editable && <Uninstall plugin={plugin} showLabels={showLabels} />}
      <Switch
        label={trans.__('Enable %1', name)}
        on={plugin.enabled}
        disabled={!editable}
        onChange={on => store.run(`switch ${id}`, '', () => store.client.switch(id, on))}
      />
      {showLabels && (
        <span class="dshm-muted">
          {plugin.enabled ? trans.__('Enabled') : trans.__('Disabled')}
        </span>
      )}
    </>
  );
}

function Uninstall({ plugin, showLabels }: Props) {
  const store = useStore();
  const label = trans.__('Uninstall %1', plugin.name);
  const uninstall = () =>
    store.run(plugin.id, trans.__('Uninstalling…'), () => store.client.uninstall(plugin));
  const confirm = (
    <Confirm title={label} action={trans.__('Uninstall')} onConfirm={uninstall}>
      {trans.__(
        'This takes it out of dsh.lock, and so out of the project for everyone who shares it.',
      )}
    </Confirm>
  );
  const onClick = plugin.project ? () => store.set({ dialog: confirm }) : uninstall;
  return (
    <IconButton
      icon="trash"
      label={label}
      text={showLabels && trans.__('Uninstall')}
      onClick={onClick}
    />
  );
}
