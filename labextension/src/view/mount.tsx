import { render } from 'preact';

import { App } from './App';
import { guardDoubleClicks } from './doubleClicks';
import { type Host, Store, StoreContext } from './store';
import { syncWhileVisible } from './visibility';

export interface View {
  store: Store;
  dispose(): void;
}

/** Draws the market view inside `element`. */
export function mount(element: HTMLElement, host: Host): View {
  let mounted = true;
  const store = new Store(host, () => queueMicrotask(draw));
  const draw = () => {
    const view = (
      <StoreContext.Provider value={{ store }}>
        <App />
      </StoreContext.Provider>
    );
    render(mounted && view, element);
  };
  guardDoubleClicks(element);
  const stopSyncing = syncWhileVisible(element, store);
  return {
    store,
    dispose() {
      mounted = false;
      stopSyncing();
      draw();
    },
  };
}
