"""What the Python tool, `@tool` and Python plugins share: they run code that is not ours."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING

from ...types.extension import Extension

if TYPE_CHECKING:
    from ...runtime.run_context import RunContext


class EarlyInterruptError(asyncio.CancelledError):
    """The button was pressed before the code began. It ends a task as its cancellation would."""


class CodeHost(Extension):
    """The place where the user's code runs, such as a kernel."""

    def capture(self, ctx: RunContext) -> AbstractContextManager[None]:
        """Within it, what code puts out is masked and bounded. Called on the user's thread."""
        raise NotImplementedError

    def run(self, function: Callable[[], object]) -> object:
        """Call blocking code so that an interrupt stops it."""
        raise NotImplementedError

    def mask(self) -> AbstractContextManager[None]:
        """As `capture`, for code that runs beside the user's thread and must not wait for it."""
        raise NotImplementedError


def code_hosts(ctx: RunContext) -> list[CodeHost]:
    return [each for each in ctx.session.extensions if isinstance(each, CodeHost)]


@contextmanager
def masked(ctx: RunContext) -> Iterator[None]:
    with ExitStack() as masks:
        for host in code_hosts(ctx):
            masks.enter_context(host.mask())
        yield


def is_interrupt(error: BaseException) -> bool:
    """Awaiting a task that was cancelled also raises CancelledError, and is a mere failure."""
    if isinstance(error, KeyboardInterrupt | GeneratorExit | EarlyInterruptError):
        return True
    if not isinstance(error, asyncio.CancelledError):
        return False
    try:
        task = asyncio.current_task()
    except RuntimeError:  # no loop runs in this thread
        return False
    return bool(task and task.cancelling())
