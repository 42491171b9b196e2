"""Runs the handlers of an event, all at once, and gives the session their verdict."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from ...errors import DshError
from ...system.secrets import is_secret_name, register_secret
from ..extensions.python_plugins import PythonPlugins
from ..replay.tape import ReplayError
from ..runtime.turn_state import Scope
from ..types.extension import Extension, Passage
from ..types.tool import Call, Result
from .background import Background
from .environment import read_exports, with_exports
from .handlers import run_handler
from .input import build_input
from .matching import applies
from .occasion import STOP_EVENTS, Handler, Json, Occasion
from .output import Answer, failure, read_answer
from .session_start import Starts
from .verdict import Verdict, combine
from .workspace import Workspace

STATUS_SECONDS = 1
"""A handler's status message is shown once it has taken this long."""

_NO_OBJECTION = Verdict()


class Hooks(Extension):
    def __init__(self) -> None:
        self.skills: set[str] = set()
        """The skills that have been invoked, whose own hooks are therefore active."""
        self._background = Background()
        self._workspace = Workspace()
        self._spent: set[str] = set()
        self._loops: Counter[tuple[str, str]] = Counter()
        self._serials: WeakKeyDictionary[Scope, int] = WeakKeyDictionary()
        """Tell apart the calls of different turns, which each count from 1."""
        self._numbers = count(1)
        self._starts = Starts()

    async def fire(
        self,
        scope: Scope,
        event: str,
        subject: str = "",
        *,
        call: Call | None = None,
        **fields: Any,
    ) -> Verdict:
        handlers = list(self._handlers(scope, event))
        if event == "SessionStart":
            self._starts.admit(handlers)
        verdict = await self._run(Occasion(scope, event, subject, call, fields), handlers)
        if event == "SessionStart":
            self._starts.finish(handlers)
        if event == "Stop":
            return combine([verdict, await self._background.wake(scope)])
        return verdict

    def forget(self) -> None:
        """Drop all that belongs to the conversation."""
        self.skills.clear()
        self._spent.clear()
        self._starts = Starts()

    async def start_context(self, scope: Scope) -> list[Passage]:
        """What SessionStart hooks have said. One that is trusted in mid-session starts now."""
        handlers = list(self._handlers(scope, "SessionStart"))
        if not scope.preview:
            occasion = Occasion(scope, "SessionStart", "startup", fields={"source": "startup"})
            await self._run(occasion, self._starts.admit(handlers))
            self._starts.finish(handlers)
        return self._starts.context(handlers)

    def exported(self, scope: Scope, environment: dict[str, str]) -> dict[str, str]:
        """`environment`, with the exports of the hooks that are still active and trusted."""
        handlers = list(self._handlers(scope, "SessionStart")) if self._starts else []
        return with_exports(environment, self._starts.exports(handlers))

    async def context(self, scope: Scope, prompt: str) -> Sequence[Passage]:
        return () if scope.agent_id or scope.preview else self._background.take(scope)

    async def after(self, call: Call, result: Result) -> Sequence[Passage]:
        return () if call.scope.agent_id else self._background.take(call.scope, urgent=True)

    async def close(self) -> None:
        await self._background.close()
        self._workspace.close()

    def _handlers(self, scope: Scope, event: str) -> Iterator[Handler]:
        loadout = scope.loadout
        for active in loadout.hooks:
            if active.component.event == event:
                yield Handler(active.component, active.origin)
        for name in sorted(self.skills):
            if (skill := loadout.skills.get(name)) and skill.origin.trusted:
                file = skill.origin.root / skill.component.path
                hooks = (hook for hook in skill.component.hooks if hook.event == event)
                yield from (Handler(hook, skill.origin, file) for hook in hooks)
        for plugin in scope.session.find(PythonPlugins).load(scope):
            yield from (handler for handler in plugin.handlers if handler.hook.event == event)

    async def _run(self, occasion: Occasion, handlers: Iterable[Handler]) -> Verdict:
        running = [self._verdict(each, occasion) for each in self._matching(occasion, handlers)]
        if len(running) > 1:
            return combine(await asyncio.gather(*running))
        return await running[0] if running else _NO_OBJECTION

    def _matching(self, occasion: Occasion, handlers: Iterable[Handler]) -> Iterable[Handler]:
        """Each once, although several of its plugin's matchers may select it."""
        found: dict[str, Handler] = {}
        for handler in handlers:
            try:
                if applies(handler.hook, occasion) and handler.key not in self._spent:
                    found.setdefault(handler.key, handler)
            except DshError as error:
                if handler.key not in self._spent:
                    occasion.scope.notice(f"The {handler.label} cannot run: {error}", "warning")
                self._spent.add(handler.key)
        self._spent |= {key for key, each in found.items() if each.skill and each.hook.once}
        return found.values()

    async def _verdict(self, handler: Handler, occasion: Occasion) -> Verdict:
        scope, hook = occasion.scope, handler.hook
        loops = (handler.key, scope.agent_id)
        if not occasion.fields.get("stop_hook_active"):
            del self._loops[loops]
        elif hook.loop_limit is not None and self._loops[loops] >= hook.loop_limit:
            return _NO_OBJECTION
        with _status(scope, hook.status_message) if hook.status_message else nullcontext():
            work = partial(self._answer, handler, occasion, self._loops[loops])
            answer = await self._background.run(handler, work)
        for notice in answer.notices:
            scope.emit(notice)
        if hook.event in STOP_EVENTS and answer.verdict.blocked is not None:
            self._loops[loops] += 1
        if hook.event == "SessionStart" and answer.verdict.context:
            self._starts.of(handler).context = answer.verdict.context
        return answer.verdict

    async def _answer(
        self, handler: Handler, occasion: Occasion, loops: int, detach: Callable[[], None]
    ) -> Answer:
        scope = occasion.scope

        @cache
        def give() -> Json:
            transcript = self._workspace.transcript(scope)
            serial = self._serials.setdefault(scope, next(self._numbers))
            return build_input(handler.hook, occasion, transcript, loops, serial)

        try:
            if handler.hook.background:  # the turn moves on while it starts
                give()
            file = self._workspace.new_file() if occasion.event == "SessionStart" else None
            answer = read_answer(handler, await run_handler(handler, scope, give, file, detach))
            exports = [*answer.exports, *(await read_exports(file, scope) if file else ())]
        except ReplayError:
            raise
        except (DshError, OSError) as error:
            return failure(handler, error)
        for export in exports:
            if is_secret_name(export.name):
                register_secret(export.value)
        if exports:
            self._starts.of(handler).exports = exports
        return answer


@contextmanager
def _status(scope: Scope, message: str) -> Iterator[None]:
    timer = asyncio.get_running_loop().call_later(STATUS_SECONDS, scope.notice, message)
    try:
        yield
    finally:
        timer.cancel()
