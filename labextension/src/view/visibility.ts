/** Keeps a view up to date while the user can see it, and silent while they cannot. */
import { randomId } from '../randomId';
import type { Store } from './store';

/** The backend stops watching after this long, in case the page goes away without saying so. */
const WATCH_SECONDS = 150;
const RENEW_MS = 60_000;

/** Starts following the visibility of `element`, and returns a function that stops. */
export function syncWhileVisible(element: HTMLElement, store: Store): () => void {
  const client = randomId();
  let renewal: number | undefined;
  let onScreen = true;

  // Requests run on separate threads, so each waits for the last in order to arrive after it.
  let lastRequest: Promise<unknown> = Promise.resolve();
  const updateWatch = () => {
    lastRequest = lastRequest
      .then(() => store.client.watch(client, store.visible ? WATCH_SECONDS : 0))
      .catch(console.warn);
  };

  const setVisible = (visible: boolean) => {
    if (visible === store.visible) return;
    store.visible = visible;
    updateWatch();
    clearInterval(renewal);
    if (!visible) return;
    renewal = setInterval(updateWatch, RENEW_MS);
    void store.reload();
  };
  const update = () => setVisible(onScreen && !document.hidden);

  const observer = new IntersectionObserver(entries => {
    onScreen = entries.at(-1)!.isIntersecting;
    update();
  });
  observer.observe(element);
  document.addEventListener('visibilitychange', update);
  const unsubscribe = store.host.transport.subscribe(event => {
    if (!store.visible) return;
    if (event.kind === 'folder') updateWatch();
    if (event.kind === 'folder' || event.kind === 'change') void store.reload();
  });
  // A new view loads at once, and does not wait for the observer's first report.
  setVisible(true);

  return () => {
    observer.disconnect();
    document.removeEventListener('visibilitychange', update);
    unsubscribe();
    setVisible(false);
  };
}
