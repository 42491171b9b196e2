"""Runs `async` hooks. The turn does not wait for them, and their output is passed on later."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from ..types.contexts import HookContext
from ..types.extension import Passage
from ..types.hook_result import HookResult
from .event import Handler
from .output import HandlerOutput, passage

LAST_SECONDS = 1.5
WAKE_SECONDS = 3
"""How long the end of a turn waits for `asyncRewake` hooks.

Nothing can wake the model once its cell has ended, so later output goes with the next prompt.
"""


class BackgroundHooks:
    def __init__(self) -> None:
        self._tasks: dict[asyncio.Task[HandlerOutput], Handler] = {}

    async def run(
        self,
        handler: Handler,
        work: Callable[[Callable[[], None]], Coroutine[Any, Any, HandlerOutput]],
    ) -> HandlerOutput:
        """Run a handler and return its output, which is empty if the handler is `async`.

        A handler is `async` if its declaration says so, or once `work` calls `detach`.
        """
        released = asyncio.Event()

        def detach() -> None:
            self._tasks[task] = handler
            released.set()

        task = asyncio.create_task(work(detach))
        task.add_done_callback(lambda _: released.set())
        if handler.hook.background and handler.hook.type != "prompt":
            detach()
            await asyncio.sleep(0)  # it takes its input before the turn moves on
        try:
            await released.wait()
        except asyncio.CancelledError:
            task.cancel()
            raise
        return HandlerOutput() if task in self._tasks else task.result()

    def take(self, ctx: HookContext, *, urgent: bool = False) -> list[Passage]:
        """Collect the output of finished handlers. With `urgent`, only what wakes the model."""
        said: list[Passage] = []
        for task, handler in list(self._tasks.items()):
            if not task.done():
                continue
            output = task.result()
            wakes = handler.hook.rewake and output.hook_result.blocked
            if urgent and not wakes:
                continue
            del self._tasks[task]
            for notice in output.notices:
                ctx.emit(notice)
            said += [*output.hook_result.context, *([passage(handler, wakes)] if wakes else ())]
        return said

    async def wake(self, ctx: HookContext) -> HookResult:
        if waking := [task for task, handler in self._tasks.items() if handler.hook.rewake]:
            await asyncio.wait(waking, timeout=WAKE_SECONDS)
        return HookResult(context=tuple(self.take(ctx, urgent=True)))

    async def close(self) -> None:
        """Stop the handlers after a short wait, since a SessionEnd hook has only just begun."""
        tasks, self._tasks = self._tasks, {}
        if tasks:
            _, running = await asyncio.wait(tasks, timeout=LAST_SECONDS)
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
