"""Numbers the turns that one cell asks for, so that running the cell again replaces each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..agent.conversation import numbered
from .request import current_request, on_main_thread

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell


class CellTurns:
    """Counts the turns in each cell's latest run.

    When a cell succeeds, `trim` is called with its id and its count, to drop any turns that are
    left over from a longer run.
    """

    def __init__(self, shell: InteractiveShell | None, trim: Callable[[str, int], None]) -> None:
        self._shell, self._trim = shell, trim
        self._runs: dict[str, tuple[str, int]] = {}
        """Maps a cell's id to the id of its latest request and the number of turns in that."""

    @contextmanager
    def next_name(self, cell: str) -> Iterator[str]:
        """Yield a name for the running cell's next turn, or `cell` if that names another."""
        request = current_request(self._shell) if self._shell and on_main_thread() else None
        if not request or not request.cell_id or cell not in ("", request.cell_id):
            yield cell
            return
        cell = request.cell_id
        if self._runs.get(cell, ("",))[0] != request.id:
            self._runs[cell] = request.id, 0
            self._trim_at_end(cell)
        count = self._runs[cell][1]
        yield numbered(cell, count)
        # A turn that raises is not counted, so that a second try replaces it.
        self._runs[cell] = request.id, count + 1

    def _trim_at_end(self, cell: str) -> None:
        assert self._shell
        events = self._shell.events

        def ended(result: ExecutionResult | None) -> None:
            events.unregister("post_run_cell", ended)
            if result and result.success:
                self._trim(cell, max(self._runs[cell][1], 1))

        events.register("post_run_cell", ended)
