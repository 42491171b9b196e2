import type { Marketplace } from '../../api/schema';
import { trans } from '../../translation';
import { Actions } from '../parts/Actions';
import { Button } from '../parts/controls';
import { type Store, useStore } from '../store';

const ADD_ALL = 'add all marketplaces';

/** Lists marketplaces that can be added, one by one or all at once. It fetches none unasked. */
export function Marketplaces({ heading, found }: { heading: string; found: Marketplace[] }) {
  const store = useStore();
  const addAll = () =>
    store.run(ADD_ALL, trans.__('Adding…'), async watch => {
      let cancelled = false;
      for (const [index, { src }] of found.entries()) {
        if (cancelled) return;
        watch({ label: src, fraction: index / found.length }, () => void (cancelled = true));
        await add(store, src);
      }
    });
  return (
    <>
      <div class="dshm-row dshm-offers-heading">
        <h3 class="dshm-grow">{heading}</h3>
        <Actions task={ADD_ALL}>
          {found.length > 1 && (
            <Button onClick={addAll}>{trans.__('Add all %1', found.length)}</Button>
          )}
        </Actions>
      </div>
      <ul class="dshm-list">
        {found.map(({ src, description }) => (
          <li key={src} class="dshm-row">
            <div class="dshm-grow dshm-offer">
              <div>{src}</div>
              <div class="dshm-muted dshm-small">{description}</div>
            </div>
            <Actions task={`add ${src}`}>
              <Button label={trans.__('Add %1', src)} onClick={() => add(store, src)}>
                {trans.__('Add')}
              </Button>
            </Actions>
          </li>
        ))}
      </ul>
    </>
  );
}

function add(store: Store, src: string) {
  return store.run(`add ${src}`, trans.__('Adding…'), w => store.client.addSource(src, '', w));
}
