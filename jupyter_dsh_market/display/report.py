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


Block = Text | Table | Code | Bar


@dataclass(frozen=True)
class Report:
    data: Any
    blocks: Sequence[Block] = ()
    failed: bool = False
    """A failed report is still shown. Then the command exits with status 1, or fails its cell."""
