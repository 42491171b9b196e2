"""Runs the work of file tools on a thread, so that the event loop stays free."""

import asyncio
import stat
import threading
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from pathlib import Path

from ...errors import DshError
from ..permissions.targets import shown, target
from ..types.tool import Call, Result

_cancelled: ContextVar[threading.Event] = ContextVar("cancelled")


async def in_thread(work: Callable[[], Result]) -> Result:
    """Run `work` on a thread. If this is cancelled, `work` stops at its next `checkpoint`."""
    cancelled = threading.Event()
    _cancelled.set(cancelled)
    try:
        return await asyncio.to_thread(work)
    finally:
        cancelled.set()


def checkpoint() -> None:
    """Raise DshError if the call that this thread is working for has been cancelled."""
    if _cancelled.get().is_set():
        raise DshError("The call was interrupted.")


def file_tool(work: Callable[[Call, Path], Result]) -> Callable[[Call], Awaitable[Result]]:
    """Turn a blocking function of a call and its path into a tool's `run`."""

    async def run(call: Call) -> Result:
        path = target(call)
        try:
            return await in_thread(lambda: work(call, path))
        except OSError as error:
            raise DshError(f"{shown(path, call.ctx.cwd)}: {error.strerror or error}.") from error

    return run


def require_file(path: Path, cwd: Path) -> None:
    """Raise DshError unless `path` is an ordinary file. Opening a pipe could block for ever."""
    try:
        mode = path.stat().st_mode  # From Python 3.14 on, `exists` would hide other errors.
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise DshError(f"{shown(path, cwd)} does not exist.") from error
    if stat.S_ISDIR(mode):
        raise DshError(f"{shown(path, cwd)} is a folder.", "List it with Glob.")
    if not stat.S_ISREG(mode):
        raise DshError(f"{shown(path, cwd)} is not an ordinary file.")
