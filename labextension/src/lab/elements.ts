/** Builds the elements that the plugins put into a notebook. */

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Returns a small button for use inside a cell. */
export function smallButton(label: string, title: string, onclick: () => void) {
  const className = 'dsh-small-button';
  const button = element('button', { type: 'button', className, title, onclick }, label);
  // The notebook would take Enter for its own shortcut.
  button.dataset.lmSuppressShortcuts = 'true';
  return button;
}

/** Returns a button of a proposed edit, or of the bar above the notebook. */
export function editButton(label: string, onclick: () => void, title = '', primary = false) {
  const className = `dsh-edit-button${primary ? ' dsh-primary' : ''}`;
  return element('button', { type: 'button', className, title, onclick }, label);
}
