import type { ComponentChildren } from 'preact';

import { Icon, type IconName } from './Icon';

interface ButtonProps {
  children: ComponentChildren;
  onClick?(): void;
  look?: 'primary' | 'danger' | 'link';
  icon?: IconName;
  /** This gives a fuller accessible name when many buttons have the same text. */
  label?: string;
  disabled?: boolean;
  submit?: boolean;
}

export function Button({ children, onClick, look, icon, label, disabled, submit }: ButtonProps) {
  return (
    <button
      type={submit ? 'submit' : 'button'}
      class="dshm-button"
      data-look={look}
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={onClick}
    >
      {icon && <Icon name={icon} />}
      <span>{children}</span>
    </button>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  text?: string | false;
  onClick(): void;
}

export function IconButton({ text, ...props }: IconButtonProps) {
  if (text) return <Button {...props}>{text}</Button>;
  return (
    <button
      type="button"
      class="dshm-icon-button"
      aria-label={props.label}
      title={props.label}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}

interface SwitchProps {
  label: string;
  hint?: string;
  on: boolean;
  disabled?: boolean;
  onChange(on: boolean): void;
}

export function Switch({ label, hint, on, disabled, onChange }: SwitchProps) {
  return (
    <button
      type="button"
      role="switch"
      class="dshm-switch"
      aria-checked={on}
      aria-label={label}
      title={hint ?? label}
      disabled={disabled}
      onClick={() => onChange(!on)}
    />
  );
}

/** Shows a link if `url` is safe to follow, and otherwise only its text. */
export function Link({ url, children = url }: { url: string; children?: ComponentChildren }) {
  if (!/^(https?:\/\/|mailto:)/i.test(url)) return <>{children}</>;
  return (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** Shows a block of code. It may scroll, so the keyboard must be able to reach it. */
export function Code({ children }: { children: ComponentChildren }) {
  return (
    <pre class="dshm-code" tabIndex={0}>
      {children}
    </pre>
  );
}

/** Shows pairs of a label and a value, and leaves out those without a value. */
export function Facts({ facts }: { facts: [string, ComponentChildren][] }) {
  return (
    <dl class="dshm-facts">
      {facts
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
