import { useEffect, useState } from 'preact/hooks';

import type { PluginDetail } from '../../api/schema';
import { useStore } from '../store';
import { useQuery } from '../useQuery';

/**
 * Asks the notebook's kernel what each of a plugin's skills lacks, by the component's key. The
 * server may run in another environment. There is no result if no kernel has loaded the extension.
 */
export function useKernelNeeds({ id, previews }: PluginDetail): Map<string, string[]> | undefined {
  const store = useStore();
  const { notebook } = store.host;
  const [changes, setChanges] = useState(0);
  useEffect(() => notebook.subscribe(() => store.visible && setChanges(count => count + 1)), []);
  const load = async () => {
    if (!previews.some(({ kind }) => kind === 'skills')) return undefined;
    const detail = await notebook.command<PluginDetail>('info', id);
    return new Map(detail.previews.map(({ key, missing }) => [key, missing]));
  };
  return useQuery(load, [id, changes, store.revision]).value;
}
