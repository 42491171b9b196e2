/** Returns a small button for use inside a cell. */
export function button(textContent: string, title: string, onclick: () => void) {
  const properties = { type: 'button', className: 'dsh-small-button', textContent, title, onclick };
  const element = Object.assign(document.createElement('button'), properties);
  // The notebook would take Enter for its own shortcut.
  element.dataset.lmSuppressShortcuts = 'true';
  return element;
}
