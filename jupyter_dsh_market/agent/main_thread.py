"""Carries events and calls from the background loop to the thread that began the work.

Drawing, prompting and the user's own code all belong on that thread: a kernel files output under
the cell that it is running, and only its main thread can be interrupted.
"""

import asyncio
import inspect
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from ..connectors.event_loop import background_loop, submit
from .types.events import Event
from .types.frontend import Frontend

T = TypeVar("T")

POLL = 0.05
"""Seconds to wait on the queue at a time, because a kernel cannot interrupt one long wait."""
GRACE = 3
"""Seconds that interrupted work is given to clean up."""


class MainThread:
    """A queue of jobs that the background loop fills and the calling thread works through."""

    def __init__(self, frontend: Frontend) -> None:
        self.frontend = frontend
        self.abandoned = False
        """Whether the work was cancelled because its output had left the page."""
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._task: asyncio.Task[Any] | None = None
        self._caller: asyncio.AbstractEventLoop | None = None
        self._woken = asyncio.Event()
        self._interrupted = False

    def emit(self, event: Event) -> None:
        self._put(partial(self.frontend.show, event))

    async def call(self, function: Callable[[], Any]) -> Any:
        """Call `function` on the main thread. If it returns a future, wait for that too."""
        answer: Future[Any] = Future()
        self._put(partial(self._answer, function, answer))
        value = await asyncio.wrap_future(answer)
        if isinstance(value, Future):
            return await asyncio.wrap_future(value)
        return await value if inspect.isawaitable(value) else value

    def serve(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work` on the background loop, and do its jobs on this thread until it ends."""
        future = self._start(work)
        try:
            while not future.done():
                self._wait()
        finally:
            self._finish(future)
        return future.result()

    async def serve_async(self, work: Coroutine[Any, Any, T]) -> T:
        """Like `serve`, but the caller's event loop keeps running, so button clicks arrive."""
        self._caller = asyncio.get_running_loop()
        future = self._start(work)
        try:
            while not future.done():
                self._woken.clear()
                self._drain()
                self.frontend.tick()
                self._end_if_abandoned()
                timer = self._caller.call_later(POLL, self._woken.set)
                await self._woken.wait()
                timer.cancel()
        finally:
            self._caller = None
            self._finish(future)
        return future.result()

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        async def tracked() -> T:
            self._task = asyncio.current_task()
            return await work

        future = submit(tracked())
        future.add_done_callback(lambda _: self._put(lambda: None))
        return future

    def _finish(self, future: Future[Any]) -> None:
        """Cancel the work if it is still running, and show the events that it sends as it ends."""
        if not future.done():
            self._interrupt(future)
            deadline = time.monotonic() + GRACE
            while not future.done() and time.monotonic() < deadline:
                self._wait()
        self._drain()
        self.frontend.tick()

    def _end_if_abandoned(self) -> None:
        if self.frontend.abandoned and not self.abandoned and self._task:
            self.abandoned = self._interrupted = True
            background_loop().call_soon_threadsafe(self._task.cancel)

    def _interrupt(self, future: Future[Any]) -> None:
        self._interrupted = True
        background_loop().call_soon_threadsafe(self._cancel, future)

    def _cancel(self, future: Future[Any]) -> None:
        (self._task or future).cancel()

    def _put(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)
        if caller := self._caller:
            caller.call_soon_threadsafe(self._woken.set)

    def _wait(self) -> None:
        if self._jobs.empty():
            self.frontend.tick()
        try:
            job = self._jobs.get(timeout=POLL)
        except Empty:
            return
        job()

    def _drain(self) -> None:
        while not self._jobs.empty():
            self._jobs.get()()

    def _answer(self, function: Callable[[], Any], answer: Future[Any]) -> None:
        if self._interrupted:
            answer.cancel()
        if answer.cancelled():
            return
        with suppress(InvalidStateError):  # the work was cancelled while `function` ran
            try:
                value = function()
            except Exception as error:
                answer.set_exception(error)
                return
            self._end_if_abandoned()  # This comes first, so that the work never sees the value.
            if self._caller and inspect.iscoroutine(value):
                value = asyncio.run_coroutine_threadsafe(value, self._caller)
            answer.set_result(value)
