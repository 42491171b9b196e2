import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

import type { Watcher } from '../../api/jobs';
import { Failure } from '../../api/transport';
import { trans } from '../../translation';
import { Button } from '../parts/controls';
import { FailureNotice } from '../parts/Notice';
import { Progress } from '../parts/Progress';
import { type Task, useStore } from '../store';

interface DialogProps {
  title: string;
  children: ComponentChildren;
  wide?: boolean;
  /** This is the main button's text. Without it, the dialog can only be closed. */
  action?: string;
  danger?: boolean;
  /** The dialog closes when this succeeds, and shows the reason when it fails. */
  onSubmit?(form: FormData, watch: Watcher): Promise<unknown>;
}

export function Dialog({ title, children, wide, action, danger, onSubmit }: DialogProps) {
  const store = useStore();
  const dialog = useRef<HTMLDialogElement>(null);
  const [task, setTask] = useState<Task | null>(null);
  const [failure, setFailure] = useState<Failure | null>(null);
  useLayoutEffect(() => dialog.current!.showModal(), []);

  const submit = async (event: SubmitEvent) => {
    event.preventDefault();
    if (task || !onSubmit) return;
    const working = { label: trans.__('Working…'), fraction: null };
    setFailure(null);
    store.failures.delete(title);
    store.say();
    setTask(working);
    const watch: Watcher = (progress, cancel) => {
      // The dialog may have been closed before there was a job to cancel.
      if (dialog.current?.open) setTask({ ...(progress.label ? progress : working), cancel });
      else cancel();
    };
    try {
      await onSubmit(new FormData(event.target as HTMLFormElement), watch);
      dialog.current?.close();
    } catch (error) {
      if (dialog.current) setFailure(Failure.from(error));
      else store.report(Failure.from(error), title);
    }
    setTask(null);
    void store.reload();
  };
  const onClose = () => {
    task?.cancel?.();
    store.set({ dialog: null });
  };

  return (
    <dialog
      class="dshm-dialog"
      ref={dialog}
      data-wide={wide}
      data-lm-suppress-shortcuts
      aria-label={title}
      onClose={onClose}
    >
      <form onSubmit={submit} onKeyDown={submitOnEnter}>
        <h2>{title}</h2>
        <div class="dshm-dialog-body">{children}</div>
        {failure && <FailureNotice failure={failure} />}
        <div class="dshm-row">
          <div class="dshm-grow">{task && <Progress task={{ ...task, cancel: undefined }} />}</div>
          <Button onClick={() => dialog.current!.close()}>
            {action ? trans.__('Cancel') : trans.__('Close')}
          </Button>
          {action && (
            <Button submit look={danger ? 'danger' : 'primary'} disabled={!onSubmit}>
              {action}
            </Button>
          )}
        </div>
      </form>
    </dialog>
  );
}

/** Inside a cell, the notebook cancels the browser's own handling of Enter in a field. */
function submitOnEnter(event: KeyboardEvent): void {
  const { key, target, isComposing } = event;
  if (key !== 'Enter' || isComposing || !(target instanceof HTMLInputElement)) return;
  event.preventDefault();
  event.stopPropagation();
  target.form?.requestSubmit();
}

export function Field(props: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <label class="dshm-field">
      <b>{props.label}</b>
      {props.children}
      {props.hint && <span class="dshm-muted dshm-small">{props.hint}</span>}
    </label>
  );
}
