"""The cells of the open notebook as an edit needs them, and the edits that the page can make."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ....agent.tools.cells import CANNOT_CHANGE, find_cell
from ....errors import DshError
from ..channel import NotebookPage


@dataclass(frozen=True)
class Version:
    """What a cell holds at one moment."""

    type: str
    source: str


@dataclass(frozen=True)
class Edit:
    """A change to one cell. An insertion has no `before`, and a deletion has no `after`."""

    id: str
    before: Version | None
    after: Version | None
    below: Sequence[str] = ()
    """A new cell goes below the first of these cells that still exists."""


@dataclass(frozen=True)
class LiveCell:
    id: str
    type: str
    source: str | None
    """None if the user has marked the cell as private."""
    editable: bool = True
    deletable: bool = True

    @property
    def version(self) -> Version:
        """What the cell holds. Raises DshError if it is private."""
        if self.source is None:
            raise DshError(CANNOT_CHANGE)
        return Version(self.type, self.source)


async def live_cells(page: NotebookPage) -> list[LiveCell]:
    return [LiveCell(**each) for each in await page.request("sources")]


def cell_named(cells: Sequence[LiveCell], name: str) -> LiveCell:
    return cells[find_cell([cell.id for cell in cells], name)]
