"""Helps to run the user's code, for the Python tool, `@tool` functions and Python plugins."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ...types.contexts import BaseContext


class EarlyInterruptError(asyncio.CancelledError):
    """The user interrupted before the code began. This ends a task as cancelling it would."""


@contextmanager
def masked(ctx: BaseContext) -> Iterator[None]:
    with ExitStack() as masks:
        for host in ctx.code_hosts:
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
