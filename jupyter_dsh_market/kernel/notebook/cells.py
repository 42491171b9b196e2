"""The places that cells come from: our extension, Colab's page, or the cells that ran here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from ...agent.prompt_cell import prompt_of
from ...agent.tools.cells import PRIVATE_MARK, SECRET_MARGIN, Cell, Clip, short_id
from ...handover.packed import is_packed_cell
from ...system.hashing import hash_text
from .channel import NotebookPage
from .ran_cells import RanCells, only_sets_up

LARGEST_REPLY = 3_000_000
"""A reply has at most this many characters, since the server refuses a message of over 10 MiB."""


@dataclass(frozen=True)
class CellOutline:
    """The little that we know of a cell before we ask for its content."""

    id: str
    type: str
    start: str = ""
    """Its first line, with a line break if there are more. A prompt cell gives all of its source.

    It is empty if the cell is private, is blank, or has only `%dsh` commands.
    """
    version: str = ""
    """It changes when the cell is edited or run."""
    is_private: bool = False

    @cached_property
    def prompt(self) -> str:
        return prompt_of(self.start) if self.type == "code" else ""


class CellSource(Protocol):
    async def outline(self) -> list[CellOutline]:
        """Return every cell, from the top down."""

    async def fetch(
        self, ids: Sequence[str], clip: Clip, images: Sequence[str] = (), room: int = LARGEST_REPLY
    ) -> list[Cell]:
        """Return these cells under their short ids. Only the cells in `images` have their images.

        Outputs may be trimmed to what `clip` keeps, and left out once they have used up `room`.
        """


@dataclass(frozen=True)
class CellsOnScreen:
    """The cells of an open notebook. `labextension/src/lab/notebook/cells.ts` gives them."""

    page: NotebookPage

    async def outline(self) -> list[CellOutline]:
        return [CellOutline(**each) for each in await self.page.request("outline")]

    async def fetch(
        self, ids: Sequence[str], clip: Clip, images: Sequence[str] = (), room: int = LARGEST_REPLY
    ) -> list[Cell]:
        characters = max(clip) + SECRET_MARGIN
        cells = await self.page.request(
            "cells", ids=list(ids), images=list(images), characters=characters, room=room
        )
        return [cell | {"id": short_id(cell["id"])} for cell in cells]


@dataclass(frozen=True)
class CellsThatRan:
    """The cells that this kernel has run, in that order, for a front end without our extension."""

    ran: RanCells

    async def outline(self) -> list[CellOutline]:
        return [
            CellOutline(id, "code", is_private=True)
            if PRIVATE_MARK.search(cell.source)
            else CellOutline(id, "code", _first_line(cell.source), str(cell.serial))
            for id, cell in self.ran.finished().items()
        ]

    async def fetch(
        self, ids: Sequence[str], clip: Clip, images: Sequence[str] = (), room: int = LARGEST_REPLY
    ) -> list[Cell]:
        cells = self.ran.finished()
        return [
            {
                "id": short_id(id),
                "cell_type": "code",
                "source": cells[id].source,
                "outputs": cells[id].outputs,
            }
            for id in ids
        ]


class CellsInColab:
    """The cells that Colab's page showed at the start of a turn. It keeps each id in metadata."""

    def __init__(self, cells: Sequence[dict[str, Any]]) -> None:
        self.cells: dict[str, Cell] = {}
        for cell in cells:
            match cell:
                case {"metadata": {"id": str(id)}, "cell_type": str(), "source": source}:
                    self.cells[id] = cell | {"id": short_id(id), "source": "".join(source)}

    async def outline(self) -> list[CellOutline]:
        return [_outline(id, cell) for id, cell in self.cells.items()]

    async def fetch(
        self, ids: Sequence[str], clip: Clip, images: Sequence[str] = (), room: int = LARGEST_REPLY
    ) -> list[Cell]:
        return [self.cells[id] for id in ids]


def _outline(id: str, cell: Cell) -> CellOutline:
    source, kind = cell["source"], cell["cell_type"]
    if only_sets_up(source) or is_packed_cell(source):
        return CellOutline(id, kind)
    if PRIVATE_MARK.search(source):
        return CellOutline(id, kind, is_private=True)
    start = source.strip() if kind == "code" and prompt_of(source) else _first_line(source)
    return CellOutline(id, kind, start, f"{hash_text(source)[:8]}.{cell.get('execution_count')}")


def _first_line(source: str) -> str:
    line, line_break, _ = source.strip().partition("\n")
    return line + line_break
