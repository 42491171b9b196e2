import type { Watcher } from '../../api/jobs';
import type { Source } from '../../api/schema';
import { trans } from '../../translation';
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
    if (source) {
      // The URL that is shown has no password, so sending it back unchanged would drop one.
      return store.client.editSource(source.id, url === source.url ? { ref } : { url, ref }, watch);
    }
    const { id } = await store.client.addSource(url, ref, watch);
    store.filter({ ...NO_FILTERS, source: id });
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
