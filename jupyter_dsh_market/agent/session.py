"""A conversation with an agent. It runs on the background loop and is served from the caller."""

from __future__ import annotations

import atexit
import threading
import uuid
import weakref
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ..errors import DshError
from ..formats.records import Diagnostic
from ..interop.engine import NO_REPLAY, OUR_ENGINE
from ..market.api import Market
from ..market.loadout.build import resolve
from ..market.loadout.loadout import Loadout
from ..system.files import using_files
from . import context
from .context.router import Match, SkillRouter
from .conversation import Conversation
from .extensions.lsp import LanguageServers
from .extensions.mcp.extension import McpExtension
from .extensions.python_plugins import PythonPlugins
from .extensions.skills.extension import Skills
from .extensions.skills.invocation import invoke
from .extensions.subagents import Subagents
from .hooks.runner import Hooks
from .main_thread import MainThread
from .models.choice import ModelChoice, configured_endpoint, configured_model, name_model
from .models.request import ModelRequest
from .permissions.gate import Gate
from .replay.places import Places
from .replay.tape import ReplayError, replay_is_forced
from .runtime.opening import open_with
from .runtime.replies import next_request
from .runtime.run_context import RunContext, TurnState
from .runtime.turn import TurnRunner
from .settings import AgentSettings
from .tools.builtin import BuiltinTools
from .tools.python_functions.registry import Functions
from .types.events import Turn, Usage
from .types.extension import Extension, Passage
from .types.frontend import Frontend

if TYPE_CHECKING:
    from ..interop.engine.adapter import Engine
    from ..interop.engine.program import Program
    from .replay.link import Link, Mode

T = TypeVar("T")
E = TypeVar("E", bound=Extension)

_open: weakref.WeakSet[AgentSession] = weakref.WeakSet()


class AgentSession:
    def __init__(
        self,
        *,
        market: Market | None = None,
        frontend: Frontend | None = None,
        extensions: Iterable[Extension] = (),
    ) -> None:
        self.id = str(uuid.uuid4())
        self.market = market or Market()
        self.frontend = frontend or Frontend()
        self.settings = AgentSettings(config=self.market.config)
        self.gate = Gate(self.market)
        self.hooks = Hooks()
        self.mcp = McpExtension()
        self.extensions: list[Extension] = [
            *extensions,
            BuiltinTools(),
            Skills(),
            self.mcp,
            Subagents(),
            LanguageServers(),
            *context.extensions(),
            Functions(),
            PythonPlugins(),
            self.hooks,
        ]
        self.environment: dict[str, str] = {}
        """The folders of the skill that was loaded last, for later shell calls."""
        self.conversation = Conversation()
        self.link: Link | None = None
        self.engine: Engine | None = None
        """The outside agent that takes the turns, if it is not our own loop."""
        self.spent: defaultdict[str, Usage] = defaultdict(Usage)
        """By model, with subagents, hooks and turns that were since undone."""
        self._model: ModelChoice | None = None
        self._busy = threading.Lock()
        self._source = "startup"
        self._started = False
        self._reported: set[Diagnostic] = set()
        self._loadout: Loadout | None = None
        """Of the latest turn."""
        self._places: tuple[object, Places] | None = None
        self.mcp.attach(self)

    def ask(self, prompt: str, *, cell: str = "") -> Turn:
        """Run one turn. Asking again with the same `cell` replaces that cell's turn."""
        with self._turn(prompt, cell) as (main_thread, runner):
            return main_thread.serve(runner.run())

    async def ask_async(self, prompt: str, *, cell: str = "") -> Turn:
        with self._turn(prompt, cell) as (main_thread, runner):
            return await main_thread.serve_async(runner.run())

    @property
    def turns(self) -> list[Turn]:
        return [entry.turn for entry in self.conversation.entries]

    @property
    def usage(self) -> Usage:
        return sum(self.spent.values(), Usage())

    @property
    def model(self) -> ModelChoice:
        return self._model or configured_model(self.market, self.settings)

    def use_model(self, name: str, base_url: str = "") -> ModelChoice:
        """`name` is `provider:name`, or a model at `base_url` or at the endpoint in use."""
        if base_url:
            self._model = ModelChoice(name, base_url, "this session")
        else:
            chosen = self._model
            endpoint = (
                chosen.base_url if chosen else configured_endpoint(self.market, self.settings)
            )
            choice = name_model(name, endpoint, "this session")
            choice.check_provider()
            self._model = choice
        return self._model

    def use_engine(self, program: Program | None) -> None:
        """Start an outside agent to take the turns, which ends any recording. None is ours."""
        engine = None
        if program:
            from ..interop.engine.adapter import Engine

            if replay_is_forced() or (self.link and self.link.mode == "replay"):
                raise ReplayError(NO_REPLAY, "Leave out --replay, and unset DSH_REPLAY.")
            engine = Engine(program)
            self.perform(engine.start)
            self.link = None
        before, self.engine = self.engine, engine
        if before:
            MainThread(self.frontend).serve(before.close())

    def route(self, prompt: str, limit: int = 5, gate: bool = True) -> list[Match]:
        """The skills that fit `prompt`, best first. With `gate`, none for an unrelated one."""
        router, loadout = self.find(SkillRouter), self.market.loadout()
        matches = router.route(loadout, prompt, limit, gate)
        if not gate:  # skills that share no word with the prompt come last
            found = {match.name for match in matches}
            matches += [Match(s.name, 0) for s in router.offerable(loadout) if s.name not in found]
        return matches[:limit]

    def load_skill(self, name: str, arguments: str = "") -> Passage:
        """Put a skill in the conversation, ahead of the next prompt."""

        async def load(ctx: RunContext) -> Passage:
            skill = resolve(ctx.loadout.skills, name, "skill")
            passage = await invoke(ctx, skill, arguments, by="user")
            self.conversation.loaded[skill.name] = passage
            return passage

        return self.perform(load)

    def record(self, name: str, mode: Mode = "auto") -> Link:
        """Start the conversation afresh, tied to a recording from which its turns replay."""
        from .replay.link import Link
        from .replay.recording import Recording

        if self.engine:
            raise ReplayError(NO_REPLAY, OUR_ENGINE)
        recording = Recording(self.market.project, name)
        self.conversation.clear()
        self.link = Link(recording, self.conversation, mode)
        return self.link

    def undo(self) -> Turn:
        """Drop the turn that ran last from the conversation. What its tools did stays done."""
        if (entry := self.conversation.latest) is None:
            raise DshError("There is no turn to undo.")
        self.conversation.drop(entry)
        if self.link and entry.messages:
            self.link.undone.add(entry.id)
            self.link.save_removal()
        return entry.turn

    def reset(self) -> None:
        """Start the conversation afresh."""
        self.perform(lambda ctx: self._finish(ctx, "clear"))
        self.conversation.clear()
        self.conversation.loaded = {}
        self._source = "clear"
        if self.link:
            self.link.save_removal()

    def compact(self, focus: str = "") -> Turn:
        """Replace the conversation by a summary, which dwells on `focus`."""
        return self.ask(f"/compact {focus}".strip())

    def preview(self, prompt: str = "") -> ModelRequest:
        """What the next request would hold. No hook runs and no model is called."""

        async def build(ctx: RunContext) -> ModelRequest:
            ctx.preview = True
            given = [*await self.hooks.start_context(ctx), *self.conversation.loaded.values()]
            ctx.add(await open_with(ctx, prompt, given))
            return await next_request(ctx)

        return self.perform(build)

    def completions(self) -> list[str]:
        ctx = self.run_context()
        return ["/compact", *(word for each in self.extensions for word in each.completions(ctx))]

    def find(self, kind: type[E]) -> E:
        return next(extension for extension in self.extensions if isinstance(extension, kind))

    def run_context(self, main_thread: MainThread | None = None) -> RunContext:
        """A scope outside any turn, at the end of the conversation."""
        turn_state = TurnState(self, self.market.loadout(), main_thread)
        return RunContext(turn_state, self.conversation.before(len(self.conversation.entries)))

    def perform(self, action: Callable[[RunContext], Coroutine[Any, Any, T]]) -> T:
        """Run `action` outside any turn, showing what it emits and asking what it asks."""
        _open.add(self)
        main_thread = MainThread(self.frontend)
        return main_thread.serve(action(self.run_context(main_thread)))

    def close(self) -> None:
        """Run the SessionEnd hooks and stop the session's servers."""

        async def close() -> None:
            for extension in self.extensions:
                await extension.close()
            if self.engine:
                await self.engine.close()

        if self in _open:
            try:
                self.perform(lambda ctx: self._finish(ctx, "other"))
            finally:  # the loadout may be unreadable by now
                _open.discard(self)
                MainThread(self.frontend).serve(close())
        elif self.mcp.is_running:  # calls from Python start servers with no turn
            MainThread(self.frontend).serve(self.mcp.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def start(self, ctx: RunContext) -> Sequence[Passage]:
        """What SessionStart hooks said. They run once; it is sent again if its turn is dropped."""
        if not self._started:
            resumed = self._source == "startup" and self.conversation.entries
            source = "resume" if resumed else self._source
            await ctx.run_hooks("SessionStart", source, source=source)
            self._started = True
        return await self.hooks.start_context(ctx)

    def unreported(self, diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
        """A warning is told once. An error, such as a guard that is off, always."""
        new = [d for d in diagnostics if d.severity == "error" or d not in self._reported]
        self._reported.update(diagnostics)
        return new

    def places(self, loadout: Loadout) -> Places:
        identity = (loadout.revision, loadout.project)
        if self._places is None or self._places[0] != identity:
            self._places = identity, Places(loadout, self.id)
        return self._places[1]

    async def _finish(self, ctx: RunContext, reason: str) -> None:
        if self._started:
            self._started = False
            await ctx.run_hooks("SessionEnd", reason, reason=reason)
        self.hooks.forget()
        self.environment.clear()

    @contextmanager
    def _turn(self, prompt: str, cell: str) -> Iterator[tuple[MainThread, TurnRunner]]:
        if not prompt.strip():
            raise DshError("The prompt is empty.", "Write what you want done.")
        if not self._busy.acquire(blocking=False):
            raise DshError("This session is in the middle of a turn.", "Use a new Session().")
        try:
            _open.add(self)
            main_thread = MainThread(self.frontend)
            with using_files(), self.market.leased_loadout() as self._loadout:
                yield (
                    main_thread,
                    TurnRunner(TurnState(self, self._loadout, main_thread), prompt, cell),
                )
        finally:
            self._busy.release()


@atexit.register
def _close_all() -> None:
    for session in list(_open):
        session.frontend = Frontend()
        with suppress(DshError, OSError):  # its folders may be gone, and nobody is left to tell
            session.close()
