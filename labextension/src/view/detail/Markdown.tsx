/**
 * Markdown is parsed to tokens and those become elements, so no HTML string is ever built.
 * HTML in the text is shown as the model would read it, and an image is a link.
 */
import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { type ComponentChild, h } from 'preact';
import { useMemo } from 'preact/hooks';

import { Code, Link } from '../parts/controls';

/** Longer text is shown unparsed, because parsing it would freeze the page. */
const PARSE_LIMIT = 100_000;
const DEPTH_LIMIT = 40;

const entityReader = document.createElement('textarea');

export function Markdown({ text }: { text: string }) {
  const content = useMemo(
    () => (text.length > PARSE_LIMIT ? <Code>{text}</Code> : draw(Lexer.lex(text), 0)),
    [text],
  );
  return <div class="dshm-markdown">{content}</div>;
}

function draw(tokens: Token[], depth: number): ComponentChild[] {
  if (depth > DEPTH_LIMIT) throw new RangeError(`Nested more than ${DEPTH_LIMIT} levels deep.`);
  return tokens.map(token => element(token as MarkedToken, depth + 1));
}

function element(token: MarkedToken, depth: number): ComponentChild {
  const inner = 'tokens' in token && token.tokens && draw(token.tokens, depth);
  switch (token.type) {
    case 'paragraph':
      return <p>{inner}</p>;
    case 'heading':
      return h(`h${Math.min(token.depth + 3, 6)}`, null, inner);
    case 'blockquote':
    case 'strong':
    case 'em':
    case 'del':
    case 'hr':
    case 'br':
      return h(token.type, null, inner);
    case 'list':
      return h(token.ordered ? 'ol' : 'ul', { start: token.start }, draw(token.items, depth));
    case 'list_item':
      return <li>{inner}</li>;
    case 'code':
      return <Code>{token.text}</Code>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'link':
      return <Link url={token.href}>{inner}</Link>;
    case 'image':
      return <Link url={token.href}>{token.text || token.href}</Link>;
    case 'table':
      return table(token, depth);
    case 'text':
      return inner || decodeEntities(token.text);
    case 'escape':
      return token.text;
    default:
      return token.raw;
  }
}

/** Turns `&amp;` and its like into characters. Only the entity itself is parsed as HTML. */
function decodeEntities(text: string): string {
  return text.replace(/&#?\w+;/g, entity => {
    entityReader.innerHTML = entity;
    return entityReader.value;
  });
}

function table({ header, rows }: Tokens.Table, depth: number) {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>{cells.map(cell => h(cell.header ? 'th' : 'td', null, draw(cell.tokens, depth)))}</tr>
  );
  return (
    <table tabIndex={0}>
      <thead>{row(header)}</thead>
      <tbody>{rows.map(row)}</tbody>
    </table>
  );
}
