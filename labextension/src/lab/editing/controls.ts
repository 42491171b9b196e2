/** The elements that proposals and the bar are made of. */

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function button(label: string, onclick: () => void, title = '', primary = false) {
  const className = `dsh-edit-button${primary ? ' dsh-primary' : ''}`;
  return element('button', { type: 'button', className, title, onclick }, label);
}
