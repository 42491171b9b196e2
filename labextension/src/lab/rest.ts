import { URLExt } from '@jupyterlab/coreutils';
import { type Event, ServerConnection, type ServiceManager } from '@jupyterlab/services';

import type { MarketEvent, Transport } from '../api/transport';
import { trans } from '../translation';

const EVENT = 'urn:jupyter-dsh-market:event';

export function restTransport({ serverSettings, events }: ServiceManager.IManager): Transport {
  const root = URLExt.join(serverSettings.baseUrl, 'dsh/api/');
  return {
    async send(method, target, body) {
      const init = { method, body: body && JSON.stringify(body) };
      // Renewing a watch must not count as activity, or JupyterHub would never cull the server.
      const url = root + target + (target.startsWith('watch?') ? '&no_track_activity=1' : '');
      const response = await ServerConnection.makeRequest(url, init, serverSettings);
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
      return () => void events.stream.disconnect(slot);
    },
  };
}

/** A response that is not JSON comes from the server's own error page, or from a proxy. */
function describeErrorPage({ status, statusText }: Response) {
  if (status !== 404) return { message: `${status} ${statusText}` };
  return {
    message: trans.__('The server extension is not running.'),
    remedy: trans.__('Restart Jupyter, or run %dsh market in a notebook, which does not need it.'),
  };
}
