"""Renders reports as HTML. All text is escaped, and stays readable if the styles are removed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from html import escape
from itertools import cycle
from pathlib import Path

from ..system.secrets import masking_many
from .report import Bar, Block, Code, Interval, Intervals, Table, Text
from .text import TextRenderer, printable, printable_code

LONGEST_HIGHLIGHTED = 20_000

_SERIES = ("#4e79a7", "#f28e2b")
"""These are the first colours of the legend in report.css."""
_CODE_OR_LINK = re.compile(r"`([^`\n]+)`|(https?://[^\s<>\"`]*[^\s<>\"`.,;:)])")


@dataclass(frozen=True)
class Drawing:
    """One output of a cell, as HTML and as plain text."""

    html: str
    text: str

    def bundle(self, sheets: Sequence[str] = ()) -> dict[str, str]:
        return {"text/html": framed(self.html, sheets), "text/plain": self.text}


def framed(html: str, sheets: Sequence[str] = ()) -> str:
    """Wrap an output and add its style sheets. MathJax skips it, so `$5 to $10` stays text."""
    style = f"<style>{''.join(map(_style_sheet, sheets))}</style>" if sheets else ""
    return f'<div class="dsh-out mathjax_ignore tex2jax_ignore">{html}</div>{style}'


@masking_many()
def draw_blocks(blocks: Sequence[Block]) -> Drawing:
    return Drawing(blocks_html(blocks), TextRenderer().render(blocks))


def blocks_html(blocks: Sequence[Block]) -> str:
    return "".join(map(_block, blocks))


def text_html(text: str) -> str:
    return escape(printable(text))


def progress_html(label: str, fraction: float | None) -> str:
    value = "" if fraction is None else f' value="{fraction:.2f}"'
    return f'<div class="dsh-progress"><progress{value}></progress> {text_html(label)}</div>'


def code_html(text: str, language: str = "") -> str:
    text = printable_code(text)
    highlighted = language and len(text) <= LONGEST_HIGHLIGHTED
    return (
        f'<pre class="dsh-code">{_highlight(text, language) if highlighted else escape(text)}</pre>'
    )


@lru_cache(maxsize=64)  # Steps and answers are drawn many times.
def _highlight(text: str, language: str) -> str:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escape(text)
    return str(highlight(text, lexer, HtmlFormatter(nowrap=True))).removesuffix("\n")


def _block(block: Block) -> str:
    match block:
        case Text():
            return (
                f'<p class="dsh-{block.tone}">{_marked_up(printable(block.text), block.tone)}</p>'
            )
        case Code():
            return code_html(block.text, block.language)
        case Table():
            return _table(block)
        case Bar():
            return _bar(block)
        case Intervals():
            return _intervals(block)


def _marked_up(text: str, tone: str) -> str:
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
    head = f"<thead>{_row(table.header(), 'th')}</thead>" if table.columns else ""
    body = "".join(_row(cells, "td") for cells in table.cells())
    kind = "dsh-table" if table.columns else "dsh-table dsh-pairs"
    return f'<div class="{kind}"><table>{head}<tbody>{body}</tbody></table></div>'


def _row(cells: Sequence[Text], tag: str) -> str:
    def cell_html(cell: Text) -> str:
        tone = "" if cell.tone == "plain" else f' class="dsh-{cell.tone}"'
        return f"<{tag}{tone}>{text_html(cell.text)}</{tag}>"

    return f"<tr>{''.join(map(cell_html, cells))}</tr>"


def _bar(bar: Bar) -> str:
    total = sum(size for _, size in bar.parts) or 1
    shares = "".join(f'<span style="width:{size / total:.1%}"></span>' for _, size in bar.parts)
    legend = "".join(
        f"<li>{text_html(name)} <small>{size:,} {text_html(bar.unit)}</small></li>"
        for name, size in bar.parts
    )
    return f'<div class="dsh-bar">{shares}</div><ul class="dsh-legend">{legend}</ul>'


def _intervals(chart: Intervals) -> str:
    legend = "".join(f"<li>{text_html(name)}</li>" for name in chart.series)
    rows = "".join(
        f"<tr><td>{text_html(label)}</td>"
        f"<td>{''.join(map(_interval, bars, cycle(_SERIES)))}</td></tr>"
        for label, bars in chart.rows
    )
    table = f'<div class="dsh-table"><table><tbody>{rows}</tbody></table></div>'
    return f'<ul class="dsh-legend">{legend}</ul>{table}'


def _interval(bar: Interval, colour: str) -> str:
    """Draw a bar, with a line over it for the interval. The styles are in it, as few need them."""
    fill = f"height:12px;width:{bar.value:.1%};background:{colour}"
    fill += ";min-width:3px"  # A rate of 0 still shows its colour.
    line = f"margin:-6px 0 5px {bar.low:.1%};width:{bar.high - bar.low:.1%};border-top:1px solid"
    return (
        '<div style="display:flex;align-items:center;gap:0.6em">'
        '<div style="width:min(24em,40vw);background:#8882">'
        f'<div style="{fill}"></div><div style="{line}"></div></div>'
        f"{bar.value:.0%} <small>({bar.low:.0%} to {bar.high:.0%})</small></div>"
    )


@cache
def _style_sheet(name: str) -> str:
    css = (Path(__file__).parent / "styles" / f"{name}.css").read_text(encoding="utf-8")
    return re.sub(r"(?s)/\*.*?\*/\s*|\s+(?=[{}])|(?<=[{};:,])\s+", "", css)
