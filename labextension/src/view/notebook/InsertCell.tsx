import { trans } from '../../translation';
import { Dialog } from '../dialogs/Dialog';
import { Button, Code } from '../parts/controls';
import { useStore } from '../store';

/** Adds a cell to the notebook or, where that cannot be done, shows it for copying. */
export function InsertCell(props: { code: string; label?: string; children: string }) {
  const store = useStore();
  const forCopying = (
    <Dialog title={trans.__('Use in notebook')}>
      <p>{trans.__('Run this in a cell:')}</p>
      <Code>{props.code}</Code>
    </Dialog>
  );
  const insert = () =>
    store.host.notebook.insert(props.code)
      ? store.say(trans.__('Added a cell to the notebook. Shift+Enter runs it.'))
      : store.set({ dialog: forCopying });
  return (
    <Button icon="insert" label={props.label} onClick={insert}>
      {props.children}
    </Button>
  );
}
