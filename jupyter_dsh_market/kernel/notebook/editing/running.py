"""Runs a cell of the open notebook for the agent, and sends the output to that cell.

The page cannot run the cell itself, because its request would queue behind the turn that waits for
it. So the code runs here, as that of the Python tool does.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ....agent.types.tool import Call, Result
from ....errors import DshError
from ...execution.capture import Capture
from ...execution.run import execute
from ..channel import NotebookPage
from .cells import LiveCell, live_cells

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

UPDATE_SECONDS = 0.2
LAST_UPDATE_SECONDS = 2
"""After an interrupt, the cell is given this long to get its last output."""


class CellOutputs:
    """Collects outputs in the notebook file's format, and sends the page those that it lacks."""

    def __init__(self, page: NotebookPage, cell_id: str) -> None:
        self._page, self._cell_id = page, cell_id
        self._lock = threading.Lock()
        self._outputs: list[dict[str, Any]] = []
        self._displays: dict[str, int] = {}
        self._sent = 0
        """How many of the outputs the page has as they are now."""

    def write(self, stream: str, text: str) -> None:
        with self._lock:
            index = len(self._outputs)
            if index and self._outputs[-1].get("name") == stream:
                index, text = index - 1, self._outputs[-1]["text"] + text
            self._put(index, {"output_type": "stream", "name": stream, "text": text})

    def display(self, data: Mapping[str, Any], **options: Any) -> None:
        metadata = options.get("metadata") or {}
        output = {"output_type": "display_data", "data": dict(data), "metadata": metadata}
        display_id = (options.get("transient") or {}).get("display_id", "")
        with self._lock:
            if not options.get("update"):
                self._displays[display_id] = len(self._outputs)
            if display_id in self._displays:
                self._put(self._displays[display_id], output)

    def fail(self, name: str, failure: str) -> None:
        message = failure.rpartition(f"{name}: ")[2]
        output = {"ename": name, "evalue": message, "traceback": failure.split("\n")}
        with self._lock:
            self._put(len(self._outputs), {"output_type": "error", **output})

    def _put(self, index: int, output: dict[str, Any]) -> None:
        self._outputs[index : index + 1] = [output]
        self._sent = min(self._sent, index)

    async def send(self, count: int | None = None) -> None:
        """Send the new outputs. The cell shows as running until it gets an execution `count`."""
        with self._lock:
            kept, self._sent = self._sent, len(self._outputs)
            outputs = self._outputs[kept:]
        # The code's result does not depend on the page, which may have been closed meanwhile.
        with suppress(DshError):
            await self._page.request(
                "set-outputs", id=self._cell_id, kept=kept, outputs=outputs, count=count
            )

    async def send_as_they_come(self) -> None:
        while True:
            await asyncio.sleep(UPDATE_SECONDS)
            if self._sent < len(self._outputs):
                await self.send()


async def run_cell(
    shell: InteractiveShell, page: NotebookPage, cell: LiveCell, call: Call
) -> Result:
    """Run the code of `call`, if `cell` is still as it was when the call was approved."""
    if cell not in await live_cells(page):
        raise DshError("The user changed or deleted the cell meanwhile, so it did not run.")
    outputs = CellOutputs(page, cell.id)
    capture = Capture(shell.user_ns, shell, outputs)
    await outputs.send()
    streaming = asyncio.create_task(outputs.send_as_they_come())
    limit: float | None = LAST_UPDATE_SECONDS
    try:
        run = partial(execute, call.arguments["code"], shell.user_ns, shell, capture)
        result: Result = await call.ctx.run_on_main_thread(run)
        limit = None
        return result
    finally:
        streaming.cancel()
        if capture.error_name:
            outputs.fail(capture.error_name, capture.failure)
        # The cell ran as a part of the prompt cell's execution, so it shares that one's number.
        history = shell.history_manager
        with suppress(TimeoutError):
            async with asyncio.timeout(limit):
                await outputs.send(len(history.input_hist_raw) - 1 if history else 0)
