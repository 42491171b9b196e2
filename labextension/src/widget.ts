/** Shows the view as an anywidget. kernel/market_view/widget.py is the other end of its comm. */
import { keyBuffers, type Notebook } from './api/notebook';
import {
  type ApiResponse,
  Failure,
  type MarketEvent,
  type Transport,
  unwrap,
} from './api/transport';
import { randomId } from './randomId';
import { setLanguage, trans } from './translation';
import { mount } from './view/mount';

const SLOW_RESPONSE_MS = 3000;

type Incoming = { ticket: string; answer: ApiResponse } | { event: MarketEvent };

interface Model {
  send(message: object, callbacks: undefined, buffers: ArrayBuffer[]): void;
  on(name: 'msg:custom', listener: (message: Incoming) => void): void;
  off(name: 'msg:custom', listener: (message: Incoming) => void): void;
}

function listen(model: Model, listener: (message: Incoming) => void): () => void {
  model.on('msg:custom', listener);
  return () => model.off('msg:custom', listener);
}

/** Returns a function that sends requests. If the kernel is busy or gone, `status` says so. */
function createRequester(model: Model, status: HTMLElement) {
  return async (request: object, key = '') => {
    const timer = setTimeout(() => {
      status.textContent = trans.__(
        'Waiting for the kernel. If it was restarted, run this cell again.',
      );
    }, SLOW_RESPONSE_MS);
    try {
      return await exchange(model, request, key);
    } catch {
      // Sending fails only when the comm has closed, which it does with its kernel.
      throw new Failure(
        trans.__('The kernel has stopped or restarted.'),
        trans.__('To see the market, run this cell again.'),
      );
    } finally {
      clearTimeout(timer);
      status.textContent = '';
    }
  };
}

/** Every view of a widget hears every answer, so tickets must differ between browsers too. */
function exchange(model: Model, request: object, key: string): Promise<ApiResponse> {
  const ticket = randomId();
  return new Promise(resolve => {
    const stop = listen(model, message => {
      if (!('ticket' in message) || message.ticket !== ticket) return;
      stop();
      resolve(message.answer);
    });
    model.send({ ticket, ...request }, undefined, keyBuffers(key));
  });
}

/** Stops the notebook from taking keys typed in `element` for its shortcuts, such as `x` for cut. */
function keepKeysInside(element: HTMLElement): void {
  // Without this, a click on text or empty space would give the focus to the cell.
  element.tabIndex = -1;
  // The notebook's shortcuts match the focused element itself, so marking an ancestor is too late.
  element.addEventListener('focusin', ({ target }) => {
    (target as HTMLElement).dataset.lmSuppressShortcuts = 'true';
  });
}

function render({ model, el }: { model: Model; el: HTMLElement }) {
  const view = el.appendChild(document.createElement('div'));
  const ask = createRequester(
    model,
    el.appendChild(Object.assign(document.createElement('div'), { role: 'status' })),
  );
  const transport: Transport = {
    send: (method, target, body) => ask({ method, target, body }),
    subscribe: listener => listen(model, message => 'event' in message && listener(message.event)),
  };
  const notebook: Notebook = {
    title: () => '',
    overview: async () => unwrap(await ask({ words: [] })),
    command: async (...words) => unwrap(await ask({ words })),
    commandWithKey: async (key, ...words) => unwrap(await ask({ words }, key)),
    // A widget cannot add cells. Where the JupyterLab extension is present, it takes this event.
    insert: detail =>
      !el.dispatchEvent(new CustomEvent('dsh-insert', { detail, bubbles: true, cancelable: true })),
    subscribe: listener => transport.subscribe(({ kind }) => kind === 'cell' && listener()),
  };
  setLanguage(document.documentElement.lang || navigator.language);
  el.classList.add('dshm-widget');
  keepKeysInside(el);
  return mount(view, { transport, notebook }).dispose;
}

export default { render };
