"""`async` handlers: they hold nothing up, and what they say is passed on later."""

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
"""How long a finished answer waits for `asyncRewake` handlers. Once its cell has ended, nothing
can wake the model, so whatever comes later goes with the next prompt."""


class BackgroundHooks:
    def __init__(self) -> None:
        self._tasks: dict[asyncio.Task[HandlerOutput], Handler] = {}

    async def run(
        self,
        handler: Handler,
        work: Callable[[Callable[[], None]], Coroutine[Any, Any, HandlerOutput]],
    ) -> HandlerOutput:
        """The handler's answer, or none if it is `async`, by its record or by calling `detach`."""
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
        """What finished handlers have said. `urgent` is only what is meant to wake the model."""
        said: list[Passage] = []
        for task, handler in list(self._tasks.items()):
            if not task.done():
                continue
            answer = task.result()
            wakes = handler.hook.rewake and answer.hook_result.blocked
            if urgent and not wakes:
                continue
            del self._tasks[task]
            for notice in answer.notices:
                ctx.emit(notice)
            said += [*answer.hook_result.context, *([passage(handler, wakes)] if wakes else ())]
        return said

    async def wake(self, ctx: HookContext) -> HookResult:
        if waking := [task for task, handler in self._tasks.items() if handler.hook.rewake]:
            await asyncio.wait(waking, timeout=WAKE_SECONDS)
        return HookResult(context=tuple(self.take(ctx, urgent=True)))

    async def close(self) -> None:
        """Handlers get a last moment, since a SessionEnd one has only just begun."""
        tasks, self._tasks = self._tasks, {}
        if tasks:
            _, running = await asyncio.wait(tasks, timeout=LAST_SECONDS)
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
