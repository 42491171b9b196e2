import { trans } from '../../translation';
import { promptForSource } from '../dialogs/SourceDialog';
import { Actions } from '../parts/Actions';
import { Button } from '../parts/controls';
import { useStore } from '../store';

/** Lists the well-known marketplaces that are not added yet. It fetches none of them. */
export function Suggestions({ heading, lead }: { heading: string; lead?: string }) {
  const store = useStore();
  const names = store.settings?.suggested_sources ?? [];
  if (!store.writable || !(names.length || lead)) return null;
  return (
    <div class="dshm-suggestions">
      <h3>{heading}</h3>
      {lead && <p class="dshm-muted">{lead}</p>}
      <ul class="dshm-list">
        {names.map(name => (
          <Suggestion key={name} name={name} />
        ))}
      </ul>
      {lead && (
        <Button icon="add" onClick={() => promptForSource(store)}>
          {trans.__('Add a source')}
        </Button>
      )}
    </div>
  );
}

function Suggestion({ name }: { name: string }) {
  const store = useStore();
  const [owner, repository] = name.split('/');
  const task = `add ${name}`;
  const add = () => store.run(task, trans.__('Adding…'), w => store.client.addSource(name, '', w));
  return (
    <li class="dshm-row">
      <div class="dshm-grow">
        <div class="dshm-line">{repository ?? name}</div>
        <div class="dshm-line dshm-muted dshm-small">
          {repository ? `github.com/${owner}` : trans.__('Comes with the package')}
        </div>
      </div>
      <Actions task={task}>
        <Button label={trans.__('Add %1', name)} onClick={add}>
          {trans.__('Add')}
        </Button>
      </Actions>
    </li>
  );
}
