"""Runs the one background event loop, where turns run and connections outlive their cell."""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
THREAD_NAME = "dsh"

# A user who logs at INFO would otherwise get a line, with its URL, for each request of ours.
logging.getLogger("httpx2").addFilter(lambda record: record.threadName != THREAD_NAME)

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def background_loop() -> asyncio.AbstractEventLoop:
    """Return the loop, and start its thread on first use."""
    global _loop
    with _lock:
        if _loop is None:
            # Jupyter's loop policy on Windows gives a loop that cannot start processes.
            _loop = getattr(asyncio, "ProactorEventLoop", asyncio.SelectorEventLoop)()
            threading.Thread(target=_loop.run_forever, name=THREAD_NAME, daemon=True).start()
        return _loop


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Start `coroutine` on the background loop, without waiting for it."""
    return asyncio.run_coroutine_threadsafe(coroutine, background_loop())


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` on the background loop and block for it. An interrupt cancels it."""
    future = submit(coroutine)
    try:
        return future.result()
    finally:
        future.cancel()
