"""Runs the hooks of an event in parallel, and combines their results."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from ...connectors.environment import process_environment
from ...errors import DshError
from ...system.secrets import is_secret_name, register_secret
from ..types.contexts import HookContext
from ..types.extension import Extension, ExtensionContext, Passage
from ..types.hook_result import HookResult, combine
from ..types.recorder import ReplayError
from ..types.tool import Call, Result
from .background import BackgroundHooks
from .environment import read_exports, with_exports
from .event import STOP_EVENTS, Handler, HookEvent
from .files import HookFiles
from .handlers import run_handler
from .input import build_input
from .matching import applies
from .output import HandlerOutput, failure, read_output
from .session_start import SessionStarts

STATUS_SECONDS = 1
"""A handler's status message is shown once it has taken this long."""


class Hooks(Extension):
    """The hooks of one session. `python_handlers` gives those that Python plugins add."""

    def __init__(self, python_handlers: Callable[[ExtensionContext], Iterable[Handler]]) -> None:
        self._python_handlers = python_handlers
        self._source = "startup"
        self._started = False
        self.skills: set[str] = set()
        """The skills that have been invoked, whose own hooks are therefore active."""
        self._background = BackgroundHooks()
        self._files = HookFiles()
        self._disabled: set[str] = set()
        """The handlers that are broken, or that were to run only once and have run."""
        self._loops: Counter[tuple[str, str]] = Counter()
        self._serials: WeakKeyDictionary[HookContext, int] = WeakKeyDictionary()
        """A number for each turn, because step ids start from 1 in every turn."""
        self._numbers = count(1)
        self._starts = SessionStarts()

    async def run(
        self,
        ctx: ExtensionContext,
        event: str,
        subject: str = "",
        *,
        call: Call | None = None,
        **fields: Any,
    ) -> HookResult:
        handlers = list(self._handlers(ctx, event))
        if event == "SessionStart":
            self._starts.admit(handlers)
        hook_result = await self._run(HookEvent(ctx, event, subject, call, fields), handlers)
        if event == "SessionStart":
            self._starts.finish(handlers)
        if event == "Stop":
            return combine([hook_result, await self._background.wake(ctx)])
        return hook_result

    async def start_session(self, ctx: ExtensionContext, resumed: bool) -> list[Passage]:
        """Run the SessionStart hooks if they have not run yet, and return what they said."""
        if not self._started:
            source = "resume" if resumed and self._source == "startup" else self._source
            await ctx.run_hooks("SessionStart", source, source=source)
            self._started = True
        return await self.start_context(ctx)

    async def end_session(self, ctx: ExtensionContext, reason: str) -> None:
        """Run the SessionEnd hooks, and forget all that belongs to the conversation."""
        if self._started:
            self._started = False
            await ctx.run_hooks("SessionEnd", reason, reason=reason)
        if reason == "clear":
            self._source = "clear"
        self.skills.clear()
        self._disabled.clear()
        self._starts = SessionStarts()

    async def start_context(self, ctx: ExtensionContext) -> list[Passage]:
        """Return the context from SessionStart hooks, first running any that are newly trusted."""
        handlers = list(self._handlers(ctx, "SessionStart"))
        if not ctx.preview:
            hook_event = HookEvent(ctx, "SessionStart", "startup", fields={"source": "startup"})
            await self._run(hook_event, self._starts.admit(handlers))
            self._starts.finish(handlers)
        return self._starts.context(handlers)

    def environment(self, ctx: ExtensionContext) -> dict[str, str]:
        """Return the variables of a shell, with the exports of the hooks that are active now."""
        handlers = list(self._handlers(ctx, "SessionStart")) if self._starts else []
        return with_exports(process_environment(ctx.loadout), self._starts.exports(handlers))

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        return () if ctx.agent_id or ctx.preview else self._background.take(ctx)

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        return () if call.ctx.agent_id else self._background.take(call.ctx, urgent=True)

    async def close(self) -> None:
        await self._background.close()
        self._files.close()

    def _handlers(self, ctx: ExtensionContext, event: str) -> Iterator[Handler]:
        loadout = ctx.loadout
        for active in loadout.hooks:
            if active.component.event == event:
                yield Handler(active.component, active.origin)
        for name in sorted(self.skills):
            if (skill := loadout.skills.get(name)) and skill.origin.trusted:
                file = skill.origin.root / skill.component.path
                hooks = (hook for hook in skill.component.hooks if hook.event == event)
                yield from (Handler(hook, skill.origin, file) for hook in hooks)
        yield from (each for each in self._python_handlers(ctx) if each.hook.event == event)

    async def _run(self, hook_event: HookEvent, handlers: Iterable[Handler]) -> HookResult:
        running = [self._run_one(each, hook_event) for each in self._matching(hook_event, handlers)]
        return combine(await asyncio.gather(*running))

    def _matching(self, hook_event: HookEvent, handlers: Iterable[Handler]) -> Iterable[Handler]:
        """Return the handlers to run, each once even if several of its matchers select it."""
        found: dict[str, Handler] = {}
        for handler in handlers:
            try:
                if applies(handler.hook, hook_event) and handler.key not in self._disabled:
                    found.setdefault(handler.key, handler)
            except DshError as error:
                if handler.key not in self._disabled:
                    hook_event.ctx.notice(f"The {handler.label} cannot run: {error}", "warning")
                self._disabled.add(handler.key)
        self._disabled |= {key for key, each in found.items() if each.skill and each.hook.once}
        return found.values()

    async def _run_one(self, handler: Handler, hook_event: HookEvent) -> HookResult:
        ctx, hook = hook_event.ctx, handler.hook
        loops = (handler.key, ctx.agent_id)
        if not hook_event.fields.get("stop_hook_active"):
            del self._loops[loops]
        elif hook.loop_limit is not None and self._loops[loops] >= hook.loop_limit:
            return HookResult()
        with _status(ctx, hook.status_message) if hook.status_message else nullcontext():
            work = partial(self._execute, handler, hook_event, self._loops[loops])
            output = await self._background.run(handler, work)
        for notice in output.notices:
            ctx.emit(notice)
        if hook.event in STOP_EVENTS and output.hook_result.blocked is not None:
            self._loops[loops] += 1
        if hook.event == "SessionStart" and output.hook_result.context:
            self._starts.of(handler).context = output.hook_result.context
        return output.hook_result

    async def _execute(
        self, handler: Handler, hook_event: HookEvent, loops: int, detach: Callable[[], None]
    ) -> HandlerOutput:
        ctx = hook_event.ctx
        serial = self._serials.setdefault(ctx, next(self._numbers))
        try:
            given = build_input(
                handler.hook, hook_event, self._files.transcript(ctx), loops, serial
            )
            file = self._files.new_file() if hook_event.event == "SessionStart" else None
            output = read_output(handler, await run_handler(handler, ctx, given, file, detach))
            exports = [*output.exports, *(await read_exports(file, ctx) if file else ())]
        except ReplayError:
            raise
        except (DshError, OSError) as error:
            return failure(handler, error)
        for export in exports:
            if is_secret_name(export.name):
                register_secret(export.value)
        if exports:
            self._starts.of(handler).exports = exports
        return output


@contextmanager
def _status(ctx: HookContext, message: str) -> Iterator[None]:
    timer = asyncio.get_running_loop().call_later(STATUS_SECONDS, ctx.notice, message)
    try:
        yield
    finally:
        timer.cancel()
