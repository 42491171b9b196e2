"""Keeps the outputs of each cell that ran a turn, so that a page which missed them can catch up.

Jupyter gives a cell's outputs only to the page that ran it, and only while that page stays open.
A page that lacks some of them asks for a copy, and then follows the messages that come after it.
The other end is `labextension/src/lab/turns/runs.ts`.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from time import time
from typing import TYPE_CHECKING, Any

from .. import compat
from ..notebook.channel import NotebookPage, listen, open_page, unopened_comm
from ..request import CellRequest, current_request, on_main_thread

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

TARGET = "jupyter_dsh_market.runs"
MAX_KEPT_CHARACTERS = 32_000_000
"""When the outputs of the runs that have ended are longer than this, the oldest are dropped."""

_lock = threading.RLock()
"""Makes sending an output and keeping it one step, so that a copy has all that came before it."""
_runs: dict[tuple[str, str], CellRun] = {}
"""Maps the ids of a notebook and of a cell to that cell's latest run."""


@dataclass
class CellRun:
    """One run of a cell. Times are in seconds since the epoch."""

    request: CellRequest
    notebook_id: str
    flush_streams: Callable[[], None]
    started: float = field(default_factory=time)
    ended: float | None = None
    execution_count: int | None = None
    outputs: list[dict[str, Any]] = field(default_factory=list)
    """The outputs as a notebook stores them. A display also has its `transient` data."""
    cells_above: list[str] = field(default_factory=list)
    """The ids of the cells above, nearest first, for putting back a cell that was never saved."""
    waiting: str = ""
    """The title of the question that the user has yet to answer."""
    abandoned: bool = False
    """Whether the page has reported that the cell was run again, cleared or deleted."""
    size: int = 0
    _displays: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    @contextmanager
    def sending_text(self, stream: str, text: str) -> Iterator[None]:
        """Keep the text that the block writes to `stream`."""
        with _lock:
            yield
            if not self.outputs or self.outputs[-1].get("name") != stream:
                self.outputs.append({"output_type": "stream", "name": stream, "text": []})
            self.outputs[-1]["text"].append(text)

    @contextmanager
    def sending_display(
        self, data: Mapping[str, Any], options: Mapping[str, Any]
    ) -> Iterator[None]:
        """Keep the display that the block publishes with `options`."""
        display_id = (options.get("transient") or {}).get("display_id")
        content = {"data": dict(data), "metadata": options.get("metadata") or {}}
        with _lock:
            yield
            for output in self._displays.get(display_id or "", ()):
                output.update(content)
            if not options.get("update"):
                self.outputs.append(output := {"output_type": "display_data", **content})
                if display_id:
                    output["transient"] = {"display_id": display_id}
                    self._displays.setdefault(display_id, []).append(output)

    def announce(self, waiting: str = "") -> None:
        """Tell the notebook's pages how the run stands."""
        with _lock:
            self.waiting = waiting
            self._publish()

    def send_copy(self, page_id: str) -> None:
        with _lock:
            self.flush_streams()
            # JupyterLab would put a line break between the pieces of a stream's text.
            outputs = [
                each | {"text": "".join(each["text"])} if "text" in each else each
                for each in self.outputs
            ]
            self._publish(to=page_id, outputs=outputs)

    def _publish(self, **data: Any) -> None:
        state = {
            "id": self.request.id,
            "notebook": self.notebook_id,
            "page": self.request.client_id,
            "cell": self.request.cell_id,
            "code": self.request.code,
            "requested": self.request.sent,
            "started": self.started,
            "ended": self.ended,
            "executionCount": self.execution_count,
            "cellsAbove": self.cells_above,
            "waiting": self.waiting,
        }
        unopened_comm(TARGET).send(state | data)


def begin_run(shell: InteractiveShell, flush_streams: Callable[[], None]) -> CellRun | None:
    """Return the run of the cell that is starting a turn, if a page with our extension ran it."""
    request, page = current_request(shell), open_page()
    if not page or not request.cell_id or request.aside or not on_main_thread():
        return None
    _start_listening(shell)
    with _lock:
        run = _runs.get((page.notebook_id, request.cell_id))
        if not run or run.request.id != request.id:
            run = CellRun(request, page.notebook_id, flush_streams)
            _runs[page.notebook_id, request.cell_id] = run
        run.abandoned = False
        run.announce()
    return run


@cache
def _start_listening(shell: InteractiveShell) -> None:
    def cell_started(_: object) -> None:
        request, page = current_request(shell), open_page()
        with _lock:
            run = _runs.get((page.notebook_id, request.cell_id)) if page else None
            if run and run.ended and not request.aside:
                del _runs[run.notebook_id, request.cell_id]

    def cell_ended(result: ExecutionResult | None) -> None:
        with _lock:
            for run in [each for each in _runs.values() if not each.ended]:
                # A magic such as `%%capture` runs a cell of its own inside ours.
                if not result or not result.info or result.info.raw_cell == run.request.code:
                    _end(run, shell, result)

    shell.events.register("pre_run_cell", cell_started)
    shell.events.register("post_run_cell", cell_ended)
    listen("catch-up", _catch_up)
    listen("run-placed", _placed)
    listen("run-abandoned", _abandoned)


def _end(run: CellRun, shell: InteractiveShell, result: ExecutionResult | None) -> None:
    if result and (error := result.error_in_exec):
        content = {"ename": type(error).__name__, "evalue": str(error)}
        traceback = compat.last_traceback(shell)
        run.outputs.append({"output_type": "error", **content, "traceback": traceback})
    run.ended, run.execution_count = time(), result.execution_count if result else None
    run.size = len(str(run.outputs))
    run.announce()
    while len(_runs) > 1 and sum(each.size for each in _runs.values()) > MAX_KEPT_CHARACTERS:
        del _runs[next(iter(_runs))]


def _runs_of(page: NotebookPage, data: Mapping[str, Any]) -> list[CellRun]:
    """Return the runs of the page's notebook, or only the one that `data` names."""
    with _lock:
        own = [run for run in _runs.values() if run.notebook_id == page.notebook_id]
    return [run for run in own if data.get("id") in (None, run.request.id)]


def _catch_up(page: NotebookPage, data: Mapping[str, Any]) -> None:
    """Send each run, unless it had ended by the time that the page's file was saved."""
    for run in _runs_of(page, data):
        if not run.ended or run.ended > data["saved"]:
            run.send_copy(data["page"])


def _placed(page: NotebookPage, data: Mapping[str, Any]) -> None:
    for run in _runs_of(page, data):
        run.cells_above = data["cellsAbove"]


def _abandoned(page: NotebookPage, data: Mapping[str, Any]) -> None:
    for run in _runs_of(page, data):
        run.abandoned = True
