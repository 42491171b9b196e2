import type { ComponentChildren } from 'preact';

import type { Diagnostic } from '../../api/schema';
import type { Failure } from '../../api/transport';
import { trans } from '../../translation';
import { IconButton } from './controls';
import { Icon } from './Icon';

interface NoticeProps {
  tone?: 'info' | 'warning' | 'error';
  children?: ComponentChildren;
  alert?: boolean;
  onDismiss?(): void;
}

export function Notice({ tone = 'info', alert, children, onDismiss }: NoticeProps) {
  return (
    <div class="dshm-notice" data-tone={tone} role={alert ? 'alert' : undefined}>
      <Icon name={tone === 'info' ? 'info' : 'warning'} />
      <div>{children}</div>
      {onDismiss && <IconButton icon="close" label={trans.__('Dismiss')} onClick={onDismiss} />}
    </div>
  );
}

/** Draws a message of the Python side, which puts code between backticks. */
export function Message({ text }: { text: string }) {
  return <>{text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? <code>{part}</code> : part))}</>;
}

export function MessageAndRemedy({ message, remedy }: { message: string; remedy?: string }) {
  return (
    <>
      <p>
        <Message text={message} />
      </p>
      {remedy && (
        <p class="dshm-muted">
          <Message text={remedy} />
        </p>
      )}
    </>
  );
}

export function FailureNotice({ failure, children, ...rest }: NoticeProps & { failure: Failure }) {
  return (
    <Notice tone="error" alert {...rest}>
      <MessageAndRemedy message={failure.message} remedy={failure.remedy} />
      {children}
    </Notice>
  );
}

export function Diagnostics({ diagnostics }: { diagnostics: Diagnostic[] }) {
  return (
    <>
      {diagnostics.map(({ path, message, remedy, severity }) => (
        <Notice tone={severity}>
          <p>
            {message} {remedy}
          </p>
          {path && <code class="dshm-muted">{path}</code>}
        </Notice>
      ))}
    </>
  );
}
