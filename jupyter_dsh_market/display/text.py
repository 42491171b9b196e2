"""Reports as plain text, for a terminal and for the text form of a cell's output."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import NamedTuple

from ..system.secrets import redact, redact_code
from .report import Bar, Block, Code, Report, Table, Text, Tone

GAP = "  "
INDENT = "    "
BAR_WIDTH = 30
NARROWEST_COLUMN = 24

_STYLES = {"heading": "1", "muted": "2", "success": "32", "warning": "33", "error": "31"}
_CELL_END = "\n\0"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


class Column(NamedTuple):
    texts: list[str]
    tones: list[Tone]


def visible(text: str) -> str:
    """`text` with whatever could move a cursor, reorder a line or hide in it spelled out."""
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text)


def printable(text: str) -> str:
    """Other people's text, fit to show: no colours, no control characters and no secrets."""
    return visible(redact(_COLOUR.sub("", text).replace("\r\n", "\n")))


def exact(text: str) -> str:
    """Code, fit to show."""
    return visible(redact_code(text).replace("\r\n", "\n")).rstrip("\n")


def printable_columns(table: Table, spell: Callable[[str], str] = str) -> list[Column]:
    """With the header, if any, on top. All cells are masked, then `spell`ed, as one text."""
    header = [[Text(column, "heading") for column in table.columns]] if table.columns else []
    columns = list(zip_longest(*header, *filter(None, table.rows), fillvalue=""))
    cells = [cell if isinstance(cell, str) else cell.text for each in columns for cell in each]
    if not "".join(cells).isprintable():
        cells = [visible(cell.replace("\r\n", "\n")) for cell in cells]
    texts = iter(spell(redact(_CELL_END.join(cells))).split(_CELL_END))
    return [
        Column(
            list(islice(texts, len(each))),
            ["plain" if isinstance(cell, str) else cell.tone for cell in each],
        )
        for each in columns
    ]


def as_json(report: Report) -> str:
    return redact(json.dumps(report.data, indent=2, default=str))


@dataclass(frozen=True)
class Plain:
    width: int | None = None
    """A table's last column wraps to fit it or, with little room left, goes under its row."""
    colour: bool = False

    def render(self, blocks: Sequence[Block]) -> str:
        return "\n".join(line for block in blocks for line in self._lines(block))

    def paint(self, text: str, tone: Tone) -> str:
        if not (self.colour and text and tone in _STYLES):
            return text
        return f"\x1b[{_STYLES[tone]}m{text}\x1b[0m"

    def _lines(self, block: Block) -> Iterator[str]:
        match block:
            case Text():
                yield self.paint(printable(block.text), block.tone)
            case Code():
                yield exact(block.text)
            case Table():
                yield from self._table(block)
            case Bar():
                yield from self._table(_bar_table(block))

    def _table(self, table: Table) -> list[str]:
        columns = printable_columns(table)
        widths = [_widest(column.texts) for column in columns[:-1]]
        if self.width is None or not columns:
            return self._grid(columns, widths)
        last, room = columns[-1], self.width - sum(widths) - len(GAP) * len(widths)
        if room >= min(NARROWEST_COLUMN, _widest(last.texts)) or not widths:
            return self._grid([*columns[:-1], _wrapped(last, room)], widths)
        lines = []
        for at, (text, tone) in enumerate(
            zip(*_wrapped(last, self.width - len(INDENT)), strict=True)
        ):
            row = [Column([each.texts[at]], [each.tones[at]]) for each in columns[:-1]]
            lines += self._grid(row, widths[:-1])
            lines += [INDENT + self.paint(line, tone) for line in text.splitlines()]
        return lines

    def _grid(self, columns: list[Column], widths: list[int]) -> list[str]:
        drawn = map(self._column, _line_by_line(columns), [*widths, 0])
        return [GAP.join(line).rstrip() for line in zip(*drawn, strict=True)]

    def _column(self, column: Column, width: int) -> list[str]:
        painted = map(self.paint, *column) if self.colour else column.texts
        used = _widths(column.texts) if width else [0] * len(column.texts)
        return [text + " " * (width - own) for text, own in zip(painted, used, strict=True)]


def _wrapped(column: Column, width: int) -> Column:
    from textwrap import TextWrapper

    fill = TextWrapper(max(width, 1), break_long_words=False, break_on_hyphens=False).fill
    return Column(["\n".join(map(fill, text.split("\n"))) for text in column.texts], column.tones)


def _line_by_line(columns: list[Column]) -> list[Column]:
    """The same table, with a row for each line of the cells that have several."""
    if not any("\n" in "".join(column.texts) for column in columns):
        return columns
    unfolded = [Column([], []) for _ in columns]
    for at, row in enumerate(zip(*(column.texts for column in columns), strict=True)):
        height = 1 + max(text.count("\n") for text in row)
        for new, old, text in zip(unfolded, columns, row, strict=True):
            new.texts.extend((text + "\n" * height).split("\n")[:height])
            new.tones.extend([old.tones[at]] * height)
    return unfolded


def _bar_table(bar: Bar) -> Table:
    total = sum(size for _, size in bar.parts) or 1
    rows = [
        (name, f"{size:,} {bar.unit}", "█" * round(BAR_WIDTH * size / total))
        for name, size in bar.parts
    ]
    return Table((), rows)


def _widest(texts: Sequence[str]) -> int:
    return max(_widths("\n".join(texts).split("\n")))


def _widths(lines: Sequence[str]) -> Iterable[int]:
    if "".join(lines).isascii():
        return map(len, lines)
    return (sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line) for line in lines)
