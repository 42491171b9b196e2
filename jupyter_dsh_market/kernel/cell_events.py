"""Follows the cells that the user runs, and ignores those that run inside another.

A magic such as `%%capture` runs a cell of its own, for which IPython sends the same events.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell


def follow_cells(
    shell: InteractiveShell,
    *,
    before: Callable[[], None] = lambda: None,
    after: Callable[[str, ExecutionResult], None],
) -> None:
    """Call `before` as each cell starts, and `after` with its source and result as it ends."""
    running: ExecutionInfo | None = None

    def started(info: ExecutionInfo) -> None:
        nonlocal running
        if not running:
            running = info
            before()

    def ended(result: ExecutionResult | None) -> None:
        nonlocal running
        if result and running not in (None, result.info):
            return
        running = None
        if result and result.info:
            after(result.info.raw_cell or "", result)

    shell.events.register("pre_run_cell", started)
    shell.events.register("post_run_cell", ended)
