import type { Watcher } from '../../api/jobs';
import type { Source } from '../../api/schema';
import { Failure } from '../../api/transport';
import { trans } from '../../translation';
import { pluginCount } from '../format';
import { Notice } from '../parts/Notice';
import { NO_FILTERS, type Store, useStore } from '../store';
import { Dialog, Field } from './Dialog';

export function promptForSource(store: Store): void {
  store.set({ dialog: <SourceDialog /> });
}

/** Edits `source`, or adds one. */
export function SourceDialog({ source }: { source?: Source }) {
  const store = useStore();
  const allowed = store.settings?.allowed_urls;
  const save = async (data: FormData, watch: Watcher) => {
    const [url, ref] = ['url', 'ref'].map(name => `${data.get(name)}`.trim());
    if (!url) throw new Failure(trans.__('Type a git URL, owner/repo or the path of a folder.'));
    if (source) {
      // The URL that is shown has no password, so sending it back unchanged would drop one.
      await store.client.editSource(source.id, url === source.url ? { ref } : { url, ref }, watch);
      return store.say(trans.__('Saved %1. Its installed plugins keep their pins.', source.id));
    }
    const { id, plugins } = await store.client.addSource(url, ref, watch);
    store.filter({ ...NO_FILTERS, source: id });
    store.say(trans.__('The source %1 offers %2.', id, pluginCount(plugins)));
  };
  return (
    <Dialog
      title={source ? trans.__('Edit %1', source.id) : trans.__('Add a source')}
      action={source ? trans.__('Save') : trans.__('Add')}
      onSubmit={save}
    >
      <Field
        label={trans.__('Location')}
        hint={trans.__('A git URL, owner/repo on GitHub, or a folder.')}
      >
        <input type="text" name="url" required spellcheck={false} defaultValue={source?.url} />
      </Field>
      <Field
        label={trans.__('Branch, tag or commit')}
        hint={trans.__('Leave it empty for the default branch.')}
      >
        <input type="text" name="ref" spellcheck={false} defaultValue={source?.ref} />
      </Field>
      {allowed && (
        <Notice>{trans.__('Your administrator allows only: %1', allowed.join(', ') || '—')}</Notice>
      )}
    </Dialog>
  );
}
