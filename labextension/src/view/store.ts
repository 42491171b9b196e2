import { type ComponentChild, createContext } from 'preact';
import { useContext } from 'preact/hooks';

import { Client, type Filters } from '../api/client';
import type { Watcher } from '../api/jobs';
import type { Notebook } from '../api/notebook';
import type { Plugin, Settings, Source } from '../api/schema';
import { Failure, type Progress, type Transport, UNREACHABLE } from '../api/transport';

/** The sidebar, the tab and the widget each supply these services to the view. */
export interface Host {
  transport: Transport;
  notebook: Notebook;
  /** Opens the same page in a tab. */
  openInTab?(place: Place): void;
}

export type Section = 'plugins' | 'sources' | 'notebook';

export interface Place {
  section: Section;
  filters: Filters;
  selected: Plugin | null;
}

export interface Task extends Progress {
  cancel?: () => void;
}

export const NO_FILTERS: Filters = {
  query: '',
  tab: 'all',
  source: '',
  component: '',
  category: '',
};

/** The state of one view. Any change to it draws the view again. */
export class Store implements Place {
  readonly client: Client;
  section: Section = 'plugins';
  filters = NO_FILTERS;
  selected: Plugin | null = null;
  dialog: ComponentChild = null;
  /** Failures are keyed by their task, so that trying it again clears them. */
  readonly failures = new Map<string, Failure>();
  /** This says what the last action did. */
  outcome = '';
  settings?: Settings;
  sources?: Source[];
  /** Whether the user can see the view. While they cannot, it must not poll. */
  visible = false;
  /** This is set when the market cannot be reached, so that nothing can be shown. */
  outage?: Failure;
  /** This goes up whenever the data that was fetched may be out of date. */
  revision = 0;
  /** Tasks are keyed by what they act on, so that work on one card leaves the others usable. */
  readonly tasks = new Map<string, Task>();

  constructor(
    readonly host: Host,
    private readonly draw: () => void,
  ) {
    this.client = new Client(host.transport);
  }

  get writable(): boolean {
    return this.settings?.read_only === false;
  }

  get projectName(): string {
    const path = this.settings?.project ?? '';
    return path.split(/[/\\]/).at(-1) || path;
  }

  set(changes: Partial<Store>): void {
    Object.assign(this, changes);
    this.draw();
  }

  filter(changes: Partial<Filters>): void {
    this.set({ section: 'plugins', selected: null, filters: { ...this.filters, ...changes } });
  }

  /** Keeps a plugin's page open when an update or a rollback has changed the plugin's id. */
  followRename(oldId: string, id: string): void {
    if (this.selected?.id === oldId) this.set({ selected: { ...this.selected, id } });
  }

  async reload(): Promise<void> {
    const revision = this.revision + 1;
    this.set({ revision });
    try {
      const [settings, sources] = await Promise.all([
        this.client.settings(),
        this.client.sources(),
      ]);
      if (revision !== this.revision) return;
      for (const [key, { status }] of this.failures) {
        if (this.outage && status === UNREACHABLE) this.failures.delete(key);
      }
      const source = sources.find(({ id }) => id === this.filters.source)?.id ?? '';
      this.set({ settings, sources, outage: undefined, filters: { ...this.filters, source } });
    } catch (error) {
      if (revision === this.revision) this.set({ outage: Failure.from(error) });
    }
  }

  /** Runs `work` as the task `key`. If it fails, this shows the error and returns undefined. */
  async run<T>(key: string, label: string, work: (watch: Watcher) => Promise<T>) {
    if (this.tasks.has(key)) return;
    const watch = (progress: Progress, cancel?: () => void) => {
      this.tasks.set(key, { label: progress.label || label, fraction: progress.fraction, cancel });
      this.draw();
    };
    this.failures.delete(key);
    this.outcome = '';
    watch({ label, fraction: null });
    try {
      return await work(watch);
    } catch (error) {
      this.report(Failure.from(error), key);
    } finally {
      await this.reload();
      this.tasks.delete(key);
      this.draw();
    }
  }

  report(failure: Failure, key = failure.message): void {
    if (!failure.cancelled) this.failures.set(key, failure);
    this.draw();
  }

  /** Tells the user what an action did. */
  say(...sentences: (string | false)[]): void {
    this.set({ outcome: sentences.filter(Boolean).join(' ') });
  }
}

export const StoreContext = createContext<{ store: Store }>(null!);

export function useStore(): Store {
  return useContext(StoreContext).store;
}
