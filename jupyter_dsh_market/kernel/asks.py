"""Tells apart the turns that one cell asks for, so that running it again replaces each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..agent.runtime.conversation import numbered
from .request import current_request, on_main_thread

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell


class Asks:
    def __init__(self, shell: InteractiveShell | None, trim: Callable[[str, int], None]) -> None:
        """`trim` is told how many turns a cell has had, once it has run to its end."""
        self._shell, self._trim = shell, trim
        self._runs: dict[str, tuple[str, int]] = {}
        """By cell, its latest request and how many turns that has had."""

    @contextmanager
    def next(self, cell: str) -> Iterator[str]:
        """The name of the running cell's next turn, unless the caller has chosen another."""
        request = current_request(self._shell) if self._shell and on_main_thread() else None
        if not request or not request.cell or cell not in ("", request.cell):
            yield cell
            return
        cell = request.cell
        if self._runs.get(cell, ("",))[0] != request.id:
            self._runs[cell] = request.id, 0
            self._trim_at_end(cell)
        count = self._runs[cell][1]
        yield numbered(cell, count)
        self._runs[cell] = request.id, count + 1  # a second try takes a failed turn's place

    def _trim_at_end(self, cell: str) -> None:
        assert self._shell
        events = self._shell.events

        def ended(result: ExecutionResult | None) -> None:
            events.unregister("post_run_cell", ended)
            if result and result.success:
                self._trim(cell, max(self._runs[cell][1], 1))

        events.register("post_run_cell", ended)
