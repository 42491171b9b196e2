import type { ComponentChildren } from 'preact';

import { trans } from '../../translation';
import type { Task } from '../store';
import type { Query } from '../useQuery';
import { IconButton } from './controls';
import { FailureNotice } from './Notice';

export function Progress({ task }: { task: Task }) {
  return (
    <div class="dshm-progress">
      <div>
        <span class="dshm-muted dshm-line" title={task.label}>
          {task.label}
        </span>
        {task.fraction === null ? (
          <progress aria-label={task.label} />
        ) : (
          <progress aria-label={task.label} value={task.fraction} />
        )}
      </div>
      {task.cancel && <IconButton icon="close" label={trans.__('Cancel')} onClick={task.cancel} />}
    </div>
  );
}

/** Draws a query's value once it has one, and its progress or failure until then. */
export function Loaded<T>(props: { query: Query<T>; children(value: T): ComponentChildren }) {
  const { value, failure, task } = props.query;
  if (failure) return <FailureNotice failure={failure} />;
  if (value !== undefined) return <>{props.children(value)}</>;
  return (
    <div class="dshm-loading">
      <Progress task={{ fraction: null, ...task, label: task?.label || trans.__('Loading…') }} />
    </div>
  );
}
