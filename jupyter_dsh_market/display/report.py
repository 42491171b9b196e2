"""What a command returns: its data for `--json`, and blocks that each surface draws its own way.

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
    """With no columns, the rows are label and value pairs."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str | Text]]


@dataclass(frozen=True)
class Code:
    text: str
    language: str = ""


@dataclass(frozen=True)
class Bar:
    """The shares of a whole."""

    parts: Sequence[tuple[str, int]]
    unit: str


Block = Text | Table | Code | Bar


@dataclass(frozen=True)
class Report:
    data: Any
    blocks: Sequence[Block] = ()
    failed: bool = False
    """Shown in full, and then the command exits non-zero or fails the cell."""
