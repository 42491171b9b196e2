"""Reports as HTML. Everything is escaped, and reads well even where styles are stripped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from html import escape
from pathlib import Path

from .report import Bar, Block, Code, Table, Text
from .text import Column, Plain, exact, printable, printable_columns

LONGEST_HIGHLIGHTED = 20_000

_CELL_TAG = re.compile("(?<=<)td|(?<=</)td")
_CODE_OR_LINK = re.compile(r"`([^`\n]+)`|(https?://[^\s<>\"`]*[^\s<>\"`.,;:)])")


@dataclass(frozen=True)
class Drawing:
    """One output, in its rich and its plain form."""

    html: str
    text: str

    def bundle(self, sheets: Sequence[str] = ()) -> dict[str, str]:
        return {"text/html": framed(self.html, sheets), "text/plain": self.text}


def framed(html: str, sheets: Sequence[str] = ()) -> str:
    """The classes keep MathJax from reading the text between two prices as a formula."""
    style = f"<style>{''.join(map(_sheet, sheets))}</style>" if sheets else ""
    return f'<div class="dsh-out mathjax_ignore tex2jax_ignore">{html}</div>{style}'


def draw_blocks(blocks: Sequence[Block]) -> Drawing:
    return Drawing(blocks_html(blocks), Plain().render(blocks))


def blocks_html(blocks: Sequence[Block]) -> str:
    return "".join(map(_block, blocks))


def text_html(text: str) -> str:
    return escape(printable(text))


def progress_html(label: str, fraction: float | None) -> str:
    value = "" if fraction is None else f' value="{fraction:.2f}"'
    return f'<div class="dsh-progress"><progress{value}></progress> {text_html(label)}</div>'


def code_html(text: str, language: str = "") -> str:
    text = exact(text)
    highlighted = language and len(text) <= LONGEST_HIGHLIGHTED
    return (
        f'<pre class="dsh-code">{_highlight(text, language) if highlighted else escape(text)}</pre>'
    )


@lru_cache(maxsize=64)  # a step, or an answer that is being written, is drawn many times
def _highlight(text: str, language: str) -> str:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(language, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return escape(text)
    return str(highlight(text, lexer, HtmlFormatter(nowrap=True))).removesuffix("\n")


def _block(block: Block) -> str:
    match block:
        case Text():
            return f'<p class="dsh-{block.tone}">{_prose(printable(block.text), block.tone)}</p>'
        case Code():
            return code_html(block.text, block.language)
        case Table():
            return _table(block)
        case Bar():
            return _bar(block)


def _prose(text: str, tone: str) -> str:
    plain, codes, links = (_CODE_OR_LINK.split(text)[start::3] for start in range(3))
    marked = [
        f"<code>{escape(code)}</code>" if code else link_html(link, escape(link))
        for code, link in zip(codes, links, strict=True)
    ]
    html = "".join(escape(part) + mark for part, mark in zip(plain, [*marked, ""], strict=True))
    html = html.replace("\n", "<br>")
    return f"<b>{html}</b>" if tone == "heading" else html


def link_html(url: str, html: str) -> str:
    return f'<a href="{escape(url)}" target="_blank" rel="noopener noreferrer">{html}</a>'


def _table(table: Table) -> str:
    cells = map(_cells, printable_columns(table, escape))
    rows = [f"<tr>{''.join(row)}</tr>" for row in zip(*cells, strict=True)]
    head = f"<thead>{_CELL_TAG.sub('th', rows.pop(0))}</thead>" if table.columns else ""
    kind = "dsh-table" if table.columns else "dsh-table dsh-pairs"
    return f'<div class="{kind}"><table>{head}<tbody>{"".join(rows)}</tbody></table></div>'


def _cells(column: Column) -> list[str]:
    return [
        f"<td>{html}</td>" if tone == "plain" else f'<td class="dsh-{tone}">{html}</td>'
        for html, tone in zip(*column, strict=True)
    ]


def _bar(bar: Bar) -> str:
    total = sum(size for _, size in bar.parts) or 1
    shares = "".join(f'<span style="width:{size / total:.1%}"></span>' for _, size in bar.parts)
    legend = "".join(
        f"<li>{text_html(name)} <small>{size:,} {text_html(bar.unit)}</small></li>"
        for name, size in bar.parts
    )
    return f'<div class="dsh-bar">{shares}</div><ul class="dsh-legend">{legend}</ul>'


@cache
def _sheet(name: str) -> str:
    css = (Path(__file__).parent / "styles" / f"{name}.css").read_text(encoding="utf-8")
    return re.sub(r"(?s)/\*.*?\*/\s*|\s+(?=[{}])|(?<=[{};:,])\s+", "", css)
