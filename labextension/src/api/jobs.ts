import type { Job } from './schema';
import { type Progress, type Transport, unwrap } from './transport';

/** Events can be lost while a connection is down, so a running job is also polled. */
const POLL_MS = 2000;

export type Watcher = (progress: Progress, cancel: () => void) => void;

/** Reports a job's progress until it ends, and returns its result. */
export async function follow<T>(transport: Transport, job: Job, watch?: Watcher): Promise<T> {
  if (job.answer) return unwrap(job.answer);
  const target = `jobs/${job.id}`;
  const cancel = () => void transport.send('DELETE', target);
  let wake = () => {};
  const unsubscribe = transport.subscribe(event => {
    if (event.kind !== 'job' || event.id !== job.id) return;
    if (event.finished) wake();
    else watch?.(event, cancel);
  });
  try {
    for (;;) {
      const pause = new Promise<void>(resolve => setTimeout((wake = resolve), POLL_MS));
      const state = unwrap<Job>(await transport.send('GET', target));
      if (state.answer) return unwrap(state.answer);
      watch?.(state, cancel);
      await pause;
    }
  } finally {
    unsubscribe();
  }
}
