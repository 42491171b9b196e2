import type { ComponentChildren } from 'preact';
import { useErrorBoundary } from 'preact/hooks';

import { Notice } from './Notice';

/** Catches an error in drawing its children, so that the rest of the view still works. */
export function Boundary({ message, children }: { message: string; children: ComponentChildren }) {
  const [error] = useErrorBoundary();
  if (!error) return <>{children}</>;
  return (
    <Notice tone="warning">
      <p>{message}</p>
      <p class="dshm-muted">{String(error).split('\n')[0]}</p>
    </Notice>
  );
}
