import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

import { useStore } from '../store';
import { Progress } from './Progress';

/** Shows a row of buttons, or the progress of `task` while it runs. The focus stays in the row. */
export function Actions({ task, children }: { task: string; children: ComponentChildren }) {
  const running = useStore().tasks.get(task);
  const row = useRef<HTMLDivElement>(null);
  const hadFocus = row.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus && document.activeElement === document.body) row.current!.focus();
  });
  return (
    <div class="dshm-actions" ref={row} tabIndex={-1} aria-busy={!!running}>
      {running ? <Progress task={running} /> : children}
    </div>
  );
}
