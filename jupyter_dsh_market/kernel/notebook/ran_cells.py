"""Remembers the cells that ran in this kernel, which is all that it knows without our extension.

`%load_ext` imports this module, so it imports nothing slow.
"""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from traceback import format_exception_only
from typing import TYPE_CHECKING, Any

from ..cell_events import follow_cells
from ..compat import OutputLog
from ..request import current_request, in_kernel
from .channel import open_page

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

MOST_CELLS = 1000
CELLS_WITH_OUTPUTS = 20
"""Older cells lose their outputs, so that we do not hold on to every plot of a long session."""
MOST_DISPLAYS = 8
MOST_COMPARED = 200
SHOWN = 10_000
"""Replay compares this many characters at each end of what a cell showed."""

_COMMAND = re.compile(r"\s*(?:%dsh\b|%(?:re)?load_ext jupyter_dsh_market\b|$)")
"""A line that is blank or only sets up the agent."""


def only_sets_up(source: str) -> bool:
    return all(map(_COMMAND.match, source.splitlines()))


@dataclass
class RanCell:
    source: str
    serial: int
    outputs: list[dict[str, Any]] = field(default_factory=list)
    """In the notebook file's format."""
    shown: str | None = None
    """Its text, error and figures' hashes, for replay. None if it ran before we loaded."""


class RanCells:
    """The user's cells in the order in which they last ran. It leaves out the prompt cells."""

    def __init__(self, shell: InteractiveShell) -> None:
        self.deleted: set[str] = set()
        """The ids of the cells that the front end has reported as deleted."""
        self._shell = shell
        self._log = OutputLog(shell)
        self._serials = count(1)
        self._cells: dict[str, RanCell] = {}
        self._has_turn = False
        self._shown: dict[object, str] = {}
        """What each display of the running cell shows in the end."""
        self._displays: deque[dict[str, Any]] = deque(maxlen=MOST_DISPLAYS)
        # The last entry of the history is the cell that is loading us.
        history = shell.history_manager.input_hist_raw if shell.history_manager else []
        for number, source in list(enumerate(history))[-MOST_CELLS:-1]:
            self._add("", source, self._log.outputs(number))
        follow_cells(shell, before=self._before_cell, after=self._after_cell)
        if in_kernel(shell):
            shell.display_pub.register_hook(self._note_display)  # type: ignore[attr-defined]

    def finished(self) -> dict[str, RanCell]:
        return self._cells.copy()

    def note_turn(self) -> None:
        """Note that the running cell has asked the agent."""
        self._has_turn = True

    def clear(self) -> None:
        self._cells.clear()
        self.deleted.clear()

    def _before_cell(self) -> None:
        request = current_request(self._shell)
        self._log.begin_cell()
        self._displays.clear()
        self._shown.clear()
        self._has_turn = False
        self.deleted = (self.deleted | set(request.deleted_cells)) - {request.cell_id}
        for cell in (*request.deleted_cells, request.cell_id):
            self._cells.pop(cell, None)

    def _note_display(self, message: dict[str, Any]) -> dict[str, Any]:
        if data := message["content"].get("data"):
            self._displays.append({"data": data})
            key = message["content"].get("transient", {}).get("display_id") or object()
            if key in self._shown or len(self._shown) < MOST_COMPARED:
                self._shown[key] = _comparable(data)
        return message

    def _after_cell(self, source: str, result: ExecutionResult) -> None:
        logged = self._log.latest()
        outputs = logged + list(self._displays)
        shown = ["".join(each["text"]) for each in logged if "text" in each]
        shown += self._shown.values()
        shown += (_comparable(each["data"], result.result) for each in logged if "data" in each)
        self._displays.clear()
        if error := result.error_before_exec or result.error_in_exec:
            outputs.append({"text": format_exception_only(error)})
            shown += format_exception_only(error)
        kept = [] if open_page() else outputs  # A page has them.
        text = "\n".join(filter(None, shown))
        if self._has_turn:  # What a turn shows differs from one run to the next.
            text = ""
        text = text if len(text) < 2 * SHOWN else text[:SHOWN] + text[-SHOWN:]
        self._add(current_request(self._shell).cell_id, source, kept, text)

    def _add(
        self, cell_id: str, source: str, outputs: list[dict[str, Any]], shown: str | None = None
    ) -> None:
        if only_sets_up(source) or source.lstrip().startswith("%%dsh"):
            return
        serial = next(self._serials)
        self._cells[cell_id or f"run-{serial}"] = RanCell(source, serial, outputs, shown)
        ids = list(self._cells)
        if len(ids) > CELLS_WITH_OUTPUTS:
            self._cells[ids[-CELLS_WITH_OUTPUTS - 1]].outputs = []
        if len(ids) > MOST_CELLS:
            del self._cells[ids[0]]


def _comparable(data: dict[str, Any], value: object = None) -> str:
    """Return a text for what an output shows. The reports of our own commands do not count."""
    from ...agent.tools.cells import display_text  # These are slow to import.
    from ...agent.tools.figures import summarise_figure
    from ..execution.figure_hashes import hash_image

    if "image/png" in data or "image/jpeg" in data:
        return hash_image(data, value)
    if 'class="dsh-' in str(data.get("text/html", "")):
        return ""
    return summarise_figure(data) or display_text(data)


@cache
def track_cells(shell: InteractiveShell) -> RanCells:
    """Return the one tracker of this shell. The first call starts it."""
    return RanCells(shell)
