/** Adds Insert and Copy to the code in an answer. They are drawn here, so they are never saved. */
import { Clipboard } from '@jupyterlab/apputils';
import type { Notebook } from '@jupyterlab/notebook';

import { trans } from '../../translation';
import { element, smallButton } from '../elements';
import { insertCell } from './cells';

const SNIPPET = '.dsh-answer .dsh-snippet';
const COPIED_MS = 1500;

export function addSnippetButtons(notebook: Notebook): void {
  // An answer is drawn again as it streams, and a long notebook attaches cells as it scrolls.
  const observer = new MutationObserver(changes => {
    for (const node of changes.flatMap(({ addedNodes }) => [...addedNodes])) {
      if (!(node instanceof Element)) continue;
      for (const snippet of node.querySelectorAll(SNIPPET)) addButtons(notebook, snippet);
    }
  });
  observer.observe(notebook.node, { childList: true, subtree: true });
  notebook.disposed.connect(() => observer.disconnect());
}

function addButtons(notebook: Notebook, snippet: Element): void {
  if (snippet.querySelector('.dsh-snippet-buttons')) return;
  const code = snippet.querySelector('pre')?.textContent ?? '';
  const cell = asCell(code, /\blanguage-(\S+)/.exec(snippet.className)?.[1] ?? '');
  const row = element('div', { className: 'dsh-snippet-buttons' });
  if (cell && !notebook.model?.readOnly) {
    const insert = () => {
      const index = notebook.widgets.findIndex(({ node }) => node.contains(snippet));
      insertCell(notebook, index + 1, cell.source, cell.type);
    };
    row.append(smallButton(trans.__('Insert'), trans.__('Insert this as a cell below'), insert));
  }
  const copy = smallButton(trans.__('Copy'), trans.__('Copy this to the clipboard'), () => {
    Clipboard.copyToSystem(code);
    copy.textContent = trans.__('Copied');
    setTimeout(() => (copy.textContent = trans.__('Copy')), COPIED_MS);
  });
  row.append(copy);
  snippet.prepend(row);
}

/** Returns the cell that would hold `code`, or null if a notebook cannot run that language. */
function asCell(code: string, language: string) {
  if (/^(i?python3?|py|)$/.test(language)) return { type: 'code', source: code };
  if (/^(markdown|md)$/.test(language)) return { type: 'markdown', source: code };
  if (!/^(bash|sh|shell)$/.test(language)) return null;
  return { type: 'code', source: /^[%!]/.test(code) ? code : `%%bash\n${code}` };
}
