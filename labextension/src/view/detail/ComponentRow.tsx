import { useState } from 'preact/hooks';

import { quote } from '../../api/notebook';
import type { Component, PluginDetail } from '../../api/schema';
import { trans } from '../../translation';
import { InsertCell } from '../notebook/InsertCell';
import { Boundary } from '../parts/Boundary';
import { Code } from '../parts/controls';
import { Icon } from '../parts/Icon';
import { Notice } from '../parts/Notice';
import { Loaded } from '../parts/Progress';
import { EnableSwitch } from '../PluginActions';
import { useStore } from '../store';
import { useQuery } from '../useQuery';
import { joined, tokens } from '../format';
import { Markdown } from './Markdown';

interface Props {
  plugin: PluginDetail;
  component: Component;
}

const WRITTEN_IN_MARKDOWN = ['skills', 'commands', 'agents', 'rules'];

export function ComponentRow({
  plugin,
  component,
  missingInKernel,
}: Props & { missingInKernel?: string[] }) {
  const store = useStore();
  const [open, setOpen] = useState(false);
  const { key, kind, name, enabled } = component;
  const usable = plugin.enabled && enabled && (kind === 'skills' || kind === 'commands');
  const missing = (missingInKernel ?? component.missing).join(', ');
  return (
    <li data-off={plugin.installed && !enabled}>
      <div class="dshm-row">
        <button type="button" class="dshm-fold" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          <span class="dshm-line">{name}</span>
        </button>
        {usable && (
          <InsertCell
            code={`%dsh skill ${quote(`${plugin.namespace}:${name}`)}`}
            label={trans.__('Use in notebook: %1', name)}
          >
            {trans.__('Use in notebook')}
          </InsertCell>
        )}
        {plugin.installed && (
          <EnableSwitch
            id={plugin.id}
            component={key}
            name={name}
            on={enabled}
            disabled={!store.writable || plugin.managed}
          />
        )}
      </div>
      <p class="dshm-summary dshm-muted" data-open={open}>
        {component.description}
      </p>
      {missing && (
        <Notice tone="warning">
          <p>
            {missingInKernel
              ? trans.__('Missing in the kernel: %1', missing)
              : trans.__('Missing on the server: %1', missing)}
          </p>
          {usable && (
            <InsertCell
              code={`%dsh needs ${quote(`${plugin.namespace}:${name}`)} --install`}
              label={trans.__('Install in the kernel: what %1 needs', name)}
            >
              {trans.__('Install in the kernel')}
            </InsertCell>
          )}
        </Notice>
      )}
      {open && <Preview plugin={plugin} component={component} />}
    </li>
  );
}

function Preview({ plugin: { id, commit }, component: { key, kind, path, body_tokens } }: Props) {
  const { client } = useStore();
  const query = useQuery(() => client.preview(id, key), [commit]);
  return (
    <div class="dshm-preview">
      <Loaded query={query}>
        {({ text }) => (
          <Boundary message={trans.__('This preview could not be shown.')}>
            {WRITTEN_IN_MARKDOWN.includes(kind) ? <Markdown text={text} /> : <Code>{text}</Code>}
          </Boundary>
        )}
      </Loaded>
      <p class="dshm-muted dshm-small">{joined(path, body_tokens && tokens(body_tokens))}</p>
    </div>
  );
}
