import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** These sizes are in ems, so that cards grow with the interface's font. */
const ROW_HEIGHT = { list: 11.2, grid: 12.4 };
const COLUMN_WIDTH = 23;
const SPARE_ROWS = 2;

export type Grid = ReturnType<typeof useGrid>;

/** Lays out only the cards that are near the screen, and lets keys move the focus among them. */
export function useGrid(scroller: RefObject<HTMLElement | null>) {
  const [{ columns, rowHeight, rows }, setSize] = useState({ columns: 1, rowHeight: 1, rows: 10 });
  const [topRow, setTopRow] = useState(0);
  const wanted = useRef<number | null>(null);

  useLayoutEffect(() => {
    const element = scroller.current!;
    let height = 1;
    const onScroll = () => setTopRow(Math.floor(element.scrollTop / height));
    const observer = new ResizeObserver(() => {
      if (!element.offsetWidth) return;
      const em = parseFloat(getComputedStyle(element).fontSize);
      const columns = Math.max(1, Math.floor(element.offsetWidth / (COLUMN_WIDTH * em)));
      height = Math.round(em * ROW_HEIGHT[columns > 1 ? 'grid' : 'list']);
      setSize({ columns, rowHeight: height, rows: Math.ceil(element.clientHeight / height) });
      onScroll();
    });
    observer.observe(element);
    element.addEventListener('scroll', onScroll);
    return () => observer.disconnect();
  }, []);

  // The card that a key asked for may have to be fetched first.
  const focusWanted = () => {
    if (wanted.current === null) return;
    const selector = `[aria-posinset="${wanted.current + 1}"] .dshm-name`;
    const name = scroller.current!.querySelector<HTMLElement>(selector);
    name?.focus({ preventScroll: true });
    if (name) wanted.current = null;
  };
  useLayoutEffect(focusWanted);

  const focus = (index: number) => {
    const element = scroller.current!;
    const top = Math.floor(index / columns) * rowHeight;
    const lowest = top + rowHeight - element.clientHeight;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, lowest));
    wanted.current = index;
    focusWanted();
  };

  return {
    first: Math.max(0, topRow - SPARE_ROWS) * columns,
    end: (topRow + rows + SPARE_ROWS) * columns,
    focus,
    height: (count: number) => `${Math.ceil(count / columns) * rowHeight}px`,
    place: (index: number) => ({
      top: `${Math.floor(index / columns) * rowHeight}px`,
      left: `${((index % columns) * 100) / columns}%`,
      width: `${100 / columns}%`,
      height: `${rowHeight}px`,
    }),
    scrollToTop() {
      scroller.current!.scrollTop = 0;
      setTopRow(0);
    },
    onKeyDown(event: KeyboardEvent, count: number) {
      const step = {
        ArrowDown: columns,
        ArrowUp: -columns,
        ArrowRight: 1,
        ArrowLeft: -1,
        PageDown: (rows - 1) * columns,
        PageUp: (1 - rows) * columns,
        End: count,
        Home: -count,
      }[event.key];
      if (step === undefined || event.ctrlKey || event.altKey || event.metaKey) return;
      event.preventDefault();
      const here = Number((event.target as Element).closest('li')!.ariaPosInSet) - 1;
      focus(Math.max(0, Math.min(count - 1, here + step)));
    },
  };
}
