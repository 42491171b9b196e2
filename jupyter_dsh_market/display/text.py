"""Renders reports as plain text, for a terminal and for the text form of a cell's output."""

import io
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from ..system.secrets import masking_many, redact, redact_code
from .report import Bar, Block, Code, Intervals, Report, Table, Text, Tone

COLUMN_GAP = 2
BAR_WIDTH = 30

_STYLES: dict[Tone, str] = {
    "plain": "none",
    "heading": "bold",
    "muted": "dim",
    "success": "green",
    "warning": "yellow",
    "error": "red",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


def printable(text: str) -> str:
    """Make other people's text safe to show: no colours, control characters or secrets remain."""
    return _escape_invisible(redact(_COLOUR.sub("", text).replace("\r\n", "\n")))


def printable_code(text: str) -> str:
    """Make code safe to show. Unlike `printable`, this never hides anything that would run."""
    return _escape_invisible(redact_code(text).replace("\r\n", "\n")).rstrip("\n")


def as_json(report: Report) -> str:
    import msgspec

    try:  # With `indent`, the standard library's encoder takes four times as long.
        text = msgspec.json.format(json.dumps(report.data, default=str), indent=2)
    except msgspec.DecodeError:  # It refuses NaN and lone surrogates.
        text = json.dumps(report.data, indent=2, default=str)
    return redact(text)


@dataclass(frozen=True)
class TextRenderer:
    """Renders the blocks of a report as lines of text."""

    width: int | None = None
    """Tables wrap to fit this many columns. With None, nothing wraps."""
    colour: bool = False

    @masking_many()
    def render(self, blocks: Sequence[Block]) -> str:
        return "\n".join(line for block in blocks for line in self._lines(block))

    def _lines(self, block: Block) -> list[str]:
        match block:
            case Text():
                return [self._paint(printable(block.text), block.tone)]
            case Code():
                return [printable_code(block.text)]
            case Table():
                return self._table(block)
            case Bar():
                return self._table(_bar_table(block))
            case Intervals():
                return self._table(_interval_table(block))

    def _paint(self, text: str, tone: Tone) -> str:
        if not self.colour:
            return text
        from rich.style import Style

        return Style.parse(_STYLES[tone]).render(text)

    def _table(self, table: Table) -> list[str]:
        import rich.console
        import rich.table
        import rich.text

        grid = rich.table.Table.grid(padding=(0, COLUMN_GAP, 0, 0))
        for row in filter(None, [table.header(), *table.cells()]):
            grid.add_row(*(rich.text.Text(printable(c.text), _STYLES[c.tone]) for c in row))
        for column in grid.columns:
            column.overflow = "fold"  # By default, rich would cut a long word short.
        output = io.StringIO()
        rich.console.Console(
            file=output,
            width=self.width or sys.maxsize,
            height=1,  # Without a height, rich ignores the width when TERM is "dumb".
            color_system="standard" if self.colour else None,
            force_jupyter=False,
            legacy_windows=False,
        ).print(grid, crop=False)
        return [line.rstrip() for line in output.getvalue().splitlines()]


def _escape_invisible(text: str) -> str:
    """Spell out each character that could move the cursor, reorder a line or hide in it."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _bar_table(bar: Bar) -> Table:
    total = sum(size for _, size in bar.parts) or 1
    rows = [
        (name, f"{size:,} {bar.unit}", "█" * round(BAR_WIDTH * size / total))
        for name, size in bar.parts
    ]
    return Table((), rows)


def _interval_table(chart: Intervals) -> Table:
    rows = [
        (label, *(f"{each.value:.0%} ({each.low:.0%} to {each.high:.0%})" for each in intervals))
        for label, intervals in chart.rows
    ]
    return Table(("", *chart.series), rows)
