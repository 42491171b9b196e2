"""Remembers the error of the user's latest cell, until a later cell succeeds."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from ...errors import DshError
from ..cell_events import follow_cells

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

_FOR_THE_AGENT = re.compile(r"%dsh\b|%load_ext jupyter_dsh_market|#|$")
_RESET = re.compile(r"%dsh\s+reset\b")


class LastError:
    def __init__(self, shell: InteractiveShell) -> None:
        self.error: Exception | None = None
        self.source = ""
        """The source of the cell that raised `error`."""
        if (last := shell.last_execution_result) and last.info:
            self._after_cell(last.info.raw_cell or "", last)
        follow_cells(shell, after=self._after_cell)

    def _after_cell(self, source: str, result: ExecutionResult) -> None:
        """Note the cell's error. One that only talks to the agent keeps the earlier error."""
        error = result.error_before_exec or result.error_in_exec
        source = source.strip()
        lines = [line.strip() for line in source.splitlines()]
        if source.startswith("%%dsh") or isinstance(error, DshError):
            return
        if any(map(_RESET.match, lines)) or not all(map(_FOR_THE_AGENT.match, lines)):
            self.source = source
            self.error = error if isinstance(error, Exception) else None


@cache
def track_errors(shell: InteractiveShell) -> LastError:
    """Return the one tracker of this shell. The first call starts it."""
    return LastError(shell)
