"""Helps to run the user's code, for the Python tool, `@tool` functions and Python plugins."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING

from ...types.extension import Extension

if TYPE_CHECKING:
    from ...runtime.run_context import RunContext


class EarlyInterruptError(asyncio.CancelledError):
    """The user interrupted before the code began. This ends a task as cancelling it would."""


class CodeHost(Extension):
    """The place where the user's code runs, such as a kernel."""

    def capture(self, ctx: RunContext) -> AbstractContextManager[None]:
        """Mask and limit the output of code in the block. This is called on the user's thread."""
        raise NotImplementedError

    def run(self, function: Callable[[], object]) -> object:
        """Call a blocking function in such a way that an interrupt stops it."""
        raise NotImplementedError

    def mask(self) -> AbstractContextManager[None]:
        """Do the same as `capture` for code on another thread, without waiting for the user's."""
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
    """Return whether `error` means that the user interrupted.

    Awaiting some other task that was cancelled also raises CancelledError, but that is an ordinary
    failure.
    """
    if isinstance(error, KeyboardInterrupt | GeneratorExit | EarlyInterruptError):
        return True
    if not isinstance(error, asyncio.CancelledError):
        return False
    try:
        task = asyncio.current_task()
    except RuntimeError:  # No event loop is running in this thread.
        return False
    return bool(task and task.cancelling())
