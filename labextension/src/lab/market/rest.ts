import { URLExt } from '@jupyterlab/coreutils';
import { type Event, ServerConnection, type ServiceManager } from '@jupyterlab/services';

import { Failure, type MarketEvent, type Transport, UNREACHABLE } from '../../api/transport';
import { trans } from '../../translation';
import type { ActiveFolder } from './activeFolder';

const EVENT = 'urn:jupyter-dsh-market:event';
/** JupyterHub and other proxies answer with these statuses for a server that has stopped. */
const SERVER_IS_DOWN = [424, 502, 503, 504];

export function restTransport(
  { serverSettings, events }: ServiceManager.IManager,
  folder: ActiveFolder,
): Transport {
  const root = URLExt.join(serverSettings.baseUrl, 'dsh/api/');
  return {
    async send(method, target, body) {
      const init = { method, body: body && JSON.stringify(body) };
      const url = new URL(root + target, location.href);
      if (folder.path) url.searchParams.set('folder', folder.path);
      // Renewing a watch must not count as activity, or JupyterHub would never cull the server.
      if (target.startsWith('watch?')) url.searchParams.set('no_track_activity', '1');
      const response = await ServerConnection.makeRequest(url.href, init, serverSettings).catch(
        () => {
          throw unreachable();
        },
      );
      if (SERVER_IS_DOWN.includes(response.status)) throw unreachable();
      const isJson = response.headers.get('Content-Type')?.includes('json');
      return {
        status: response.status,
        body: isJson ? await response.json() : describeErrorPage(response),
      };
    },
    subscribe(listener) {
      const slot = (_: unknown, event: Event.Emission) => {
        if (event.schema_id === EVENT) listener(event as unknown as MarketEvent);
      };
      events.stream.connect(slot);
      const onFolder = () => listener({ kind: 'folder' });
      folder.changed.connect(onFolder);
      return () => {
        events.stream.disconnect(slot);
        folder.changed.disconnect(onFolder);
      };
    },
  };
}

function unreachable(): Failure {
  return new Failure(
    trans.__('Jupyter cannot be reached.'),
    trans.__('Check that its server is running and that you are connected, then try again.'),
    UNREACHABLE,
  );
}

/** A response that is not JSON comes from the server's own error page, or from a proxy. */
function describeErrorPage({ status, statusText }: Response) {
  if (status !== 404) return { message: `${status} ${statusText}` };
  return {
    message: trans.__('The server extension is not running.'),
    remedy: trans.__('Restart Jupyter, or run %dsh market in a notebook, which does not need it.'),
  };
}
