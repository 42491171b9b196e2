import { follow, type Watcher } from './jobs';
import type { Job, Kind, paths, Pin, Tab } from './schema';
import { type Transport, unwrap } from './transport';

/** An empty string means that a filter is not set. */
export interface Filters {
  query: string;
  tab: Tab;
  source: string;
  component: Kind | '';
  category: string;
}

type Json<T> = { content: { 'application/json': T } };

/** The methods that openapi.yaml declares for a path. */
type Method<P extends keyof paths> = {
  [M in keyof paths[P]]-?: paths[P][M] extends { responses: object } ? M : never;
}[keyof paths[P]];

/** What openapi.yaml says that an operation takes. */
type Input<Operation> = (Operation extends { parameters: infer Parameters } ? Parameters : never) &
  (Operation extends { requestBody: Json<infer Body> } ? { body: Body } : { body?: never });

/** What openapi.yaml says that an operation returns. */
type Output<Operation> = Operation extends { responses: { 200: Json<infer Body> } } ? Body : never;

/**
 * Calls the operations of openapi.yaml. Those that may fetch from the network run as jobs.
 *
 * `npm run check` compares each call with the document: its path, parameters, body and result.
 */
export class Client {
  constructor(private readonly transport: Transport) {}

  settings = () => this.call('get', '/settings', {});

  watch = (client: string, seconds: number) =>
    this.call('get', '/watch', { query: { client, seconds } });

  sources = () => this.call('get', '/sources', {});

  addSource = (url: string, ref: string, watch: Watcher) =>
    this.call('post', '/sources', { body: { url, ref } }, watch);

  editSource = (id: string, body: { url?: string; ref?: string }, watch: Watcher) =>
    this.call('patch', '/sources/{id}', { path: { id }, body }, watch);

  refreshSource = (id: string, watch: Watcher) =>
    this.call('post', '/sources/{id}/refresh', { path: { id } }, watch);

  removeSource = (id: string, project: boolean) =>
    this.call('delete', '/sources/{id}', { path: { id }, query: { project } });

  installed = (source = '') => this.call('get', '/plugins', { query: { installed: true, source } });

  search({ component, ...filters }: Filters, offset: number, limit: number) {
    const query = { ...filters, ...(component && { component }), offset, limit };
    return this.call('get', '/search', { query });
  }

  suggestions = (query: string) => this.call('get', '/suggestions', { query: { query } });

  plugin = (id: string, watch: Watcher) =>
    this.call('get', '/plugins/{id}', { path: { id } }, watch);

  preview = (id: string, key: string) =>
    this.call('get', '/plugins/{id}/preview', { path: { id }, query: { key } });

  install = (id: string, watch: Watcher) =>
    this.call('post', '/installs', { body: { plugins: [id] } }, watch);

  uninstall = ({ id, project }: Pin) =>
    this.call('delete', '/installs/{id}', { path: { id }, query: { project } });

  switch = (id: string, enabled: boolean, key?: string) =>
    this.call('patch', '/installs/{id}', { path: { id }, body: { enabled, key } });

  trustRequest = (id: string) => this.call('get', '/installs/{id}/trust', { path: { id } });

  trust = (id: string, digest: string) =>
    this.call('put', '/installs/{id}/trust', { path: { id }, body: { digest } });

  untrust = (id: string) => this.call('delete', '/installs/{id}/trust', { path: { id } });

  options = (id: string) => this.call('get', '/installs/{id}/options', { path: { id } });

  setOptions = (id: string, values: Record<string, unknown>) =>
    this.call('patch', '/installs/{id}/options', { path: { id }, body: { values } });

  pendingUpdate = ({ id, project }: Pin, watch: Watcher) =>
    this.call('get', '/installs/{id}/update', { path: { id }, query: { project } }, watch);

  update({ id, project }: Pin, digest: string, watch: Watcher) {
    const input = { path: { id }, query: { project }, body: { digest } };
    return this.call('post', '/installs/{id}/update', input, watch);
  }

  rollback = ({ id, project }: Pin, watch: Watcher) =>
    this.call('post', '/installs/{id}/rollback', { path: { id }, query: { project } }, watch);

  sync = (watch: Watcher) => this.call('post', '/sync', {}, watch);

  /** Sends one request. If `watch` is given, the work runs as a job and reports its progress. */
  private async call<P extends keyof paths, M extends Method<P>>(
    method: M,
    route: P,
    input: Input<paths[P][M]>,
    watch?: Watcher,
  ): Promise<Output<paths[P][M]>> {
    const { path, query, body } = input as Record<string, Record<string, string> | undefined>;
    const filled = route
      .slice(1)
      .replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(path![name]));
    const search = new URLSearchParams({ ...query, ...(watch && { job: 'true' }) }).toString();
    const target = search ? `${filled}?${search}` : filled;
    const response = await this.transport.send(String(method).toUpperCase(), target, body);
    return watch ? follow(this.transport, unwrap<Job>(response), watch) : unwrap(response);
  }
}
