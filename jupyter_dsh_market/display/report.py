"""A command returns a report: data for `--json`, and blocks that each surface draws its own way.

Every string in a block is plain text, whoever wrote it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Tone = Literal["plain", "heading", "muted", "success", "warning", "error"]


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    """A table. If it has no column names, its rows are pairs of a label and a value."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str | Text]]

    def header(self) -> list[Text]:
        return [Text(name, "heading") for name in self.columns]

    def cells(self) -> list[list[Text]]:
        return [
            [Text(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows
        ]


@dataclass(frozen=True)
class Code:
    text: str
    language: str = ""


@dataclass(frozen=True)
class Bar:
    """A bar chart that shows how a total divides into parts."""

    parts: Sequence[tuple[str, int]]
    unit: str


@dataclass(frozen=True)
class Interval:
    """A share between 0 and 1, with the range that it probably lies in."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Intervals:
    """A bar chart with error bars. Each row has a label, and one interval for each series."""

    series: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Interval]]]


Block = Text | Table | Code | Bar | Intervals


@dataclass(frozen=True)
class Report:
    data: Any
    blocks: Sequence[Block] = ()
    failed: bool = False
    """A failed report is still shown. Then the command exits with status 1, or fails its cell."""
