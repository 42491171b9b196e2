"""A conversation with the agent: the methods that users call, and the parts that serve them.

A turn runs on the background loop, while the caller's thread shows it and answers its questions.
"""

from __future__ import annotations

import atexit
import logging
import threading
import weakref
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, cast

from ..errors import DshError
from ..market.api import Market
from ..market.loadout.build import resolve
from ..market.loadout.loadout import Loadout
from ..system.files import using_files
from .context.claude_files import Bridge
from .context.instructions import Instructions
from .context.memory.extension import ProjectMemory
from .context.memory.files import Memory
from .context.memory.shared_notes import SharedNotes
from .context.router import Match, SkillRouter
from .context.tool_search import ToolSearch
from .conversation import Conversation
from .extensions.lsp import LanguageServers
from .extensions.mcp.extension import McpExtension
from .extensions.python_plugins import PythonPlugins
from .extensions.skills.extension import Skills
from .extensions.skills.invocation import invoke
from .extensions.skills.shortlist import Shortlist
from .extensions.subagents import Subagents
from .hooks.runner import Hooks
from .main_thread import MainThread
from .models.choice import ModelChoice, configured_endpoint, name_model
from .models.keys import typed_keys
from .models.request import ModelRequest
from .permissions.gate import Gate
from .replay.paths.marks import PathMarks
from .runtime.agent_run import AgentRun
from .runtime.handoff import hand_off
from .runtime.opening import open_with
from .runtime.replies import previewed_request
from .runtime.rows import Rows
from .runtime.state import SessionState, TurnState
from .runtime.turn import Engine, TurnRunner
from .tools.builtin import BuiltinTools
from .tools.python_functions.registry import Functions, registered_names
from .types.events import Turn, Usage
from .types.extension import Extension, Passage
from .types.frontend import Frontend
from .types.recorder import Recorder, ReplayError, replay_is_forced
from .types.turn_options import (
    TurnOptions,
    check_options,
    check_prompts,
    has_choices,
    offered_tools,
)

if TYPE_CHECKING:
    from .replay.recorder import Mode, ReplayRecorder

T = TypeVar("T")

NO_REPLAY = "An outside engine's turns cannot be recorded or replayed: it runs tools of its own."
OUR_ENGINE = "To return to our own engine, run: %dsh engine builtin"

log = logging.getLogger(__name__)
_open: weakref.WeakSet[AgentSession] = weakref.WeakSet()


class AgentSession(SessionState):
    """A conversation with the agent. The public `Session` adds the user's Python namespace.

    Args:
        market: The market whose active plugins it uses. The default is the working folder's.
        frontend: Shows turns and asks for approvals. The default shows nothing and asks nobody.
        extensions: More tools and context. Their tools take precedence over built-in ones.
    """

    def __init__(
        self,
        *,
        market: Market | None = None,
        frontend: Frontend | None = None,
        extensions: Iterable[Extension] = (),
    ) -> None:
        market = market or Market()
        gate, python_plugins = Gate(market, registered_names), PythonPlugins()
        hooks = Hooks(python_plugins.hook_handlers)
        self.router = SkillRouter()
        self.skills = Skills()
        self.mcp = McpExtension(market, gate, lambda: self.frontend)
        """Calls MCP tools with no model, as in `session.mcp["server"].tool(**arguments)`."""
        # Context is sent in this order, so the narrowest ends up next to the prompt.
        builtin = [
            *(BuiltinTools(), self.skills, self.mcp, Subagents(), LanguageServers()),
            *(Bridge(), Instructions(), ProjectMemory(), SharedNotes(), self.router),
            *(ToolSearch(self.router, gate), Shortlist(self.router)),
            *(Functions(), python_plugins, hooks),
        ]
        super().__init__(market, frontend or Frontend(), gate, hooks, [*extensions, *builtin])
        self.carried: dict[str, list[str]] = {}
        """The lines of each recording that a packed notebook has brought, by its name."""
        with suppress(DshError):  # A damaged file is reported when a key is needed.
            typed_keys()  # Reading the keys masks them, even in turns that call no model.
        self.engine: Engine | None = None
        """The outside agent that takes the turns. None means our own loop."""
        self.last_rows: list[Turn] = []
        """The turns of the latest `ask_many`, also if it was interrupted."""
        self._busy = threading.Lock()
        self._loadout: Loadout | None = None
        """The loadout of the latest turn."""
        self._marks: tuple[object, PathMarks] | None = None

    def ask(self, prompt: str, *, cell: str = "", **options: Unpack[TurnOptions]) -> Turn:
        """Send `prompt` to the agent, and wait until the turn is over.

        In a notebook, approvals are typed into an input box. Use `ask_async` to get buttons.

        Args:
            prompt: What to ask. A leading `/name` uses a skill, and `@name` attaches a variable or
                a file.
            cell: A name for the turn. Asking again under the same name replaces the turn. It
                defaults to the notebook cell, so running a cell again replaces its turns.
            model: The model for this turn alone, named as for `use_model`.
            effort: How much the model reasons in this turn alone, such as `low` or `high`.
            off_peak: Whether to wait for the provider's cheaper hours before asking the model.
            output_type: A type that pydantic can validate. The turn's `output` is then a value of
                it. The model has three tries, after which DshError is raised.
            tools: The names of the only tools on offer. `[]` offers none.

        Returns:
            The turn, with the answer in `text`, the tool calls in `steps`, and its `usage`. Its
            `status` is "stopped" if a hook or a limit ended it. A tool that fails or is denied
            raises no error here: its step has that status, and the model is told.

        Raises:
            DshError: The prompt is empty, the session is already in a turn, no model is chosen,
                the provider fails, or a recording that must replay does not match.
            KeyboardInterrupt: The user interrupted the turn.

        Example:
            >>> turn = session.ask("Which columns of @orders have missing values?")
            >>> [step.tool for step in turn.steps]
            ['Python']
        """
        with self._turn([prompt], options) as (main_thread, state):
            return main_thread.serve(TurnRunner(state, prompt, cell, self.engine).run())

    async def ask_async(
        self, prompt: str, *, cell: str = "", **options: Unpack[TurnOptions]
    ) -> Turn:
        """Run a turn as `ask` does, without blocking the event loop.

        The arguments, the result and the errors are those of `ask`, except that an interrupt in a
        notebook cancels the call. In a notebook, approvals are asked for with buttons.

        Example:
            >>> turn = await session.ask_async("Plot @orders by month.")
        """
        with self._turn([prompt], options) as (main_thread, state):
            return await main_thread.serve_async(TurnRunner(state, prompt, cell, self.engine).run())

    def ask_many(
        self,
        prompts: Iterable[str],
        *,
        concurrency: int = 4,
        max_cost: float | None = None,
        **options: Unpack[TurnOptions],
    ) -> list[Turn]:
        """Ask about many rows, each in a turn of its own, and show a progress bar.

        A row's turn is sent its prompt and nothing else, and it does not join the conversation.
        `/name` and `@name` mean nothing in it. In a recorded session, each row replays by itself.

        Args:
            prompts: One prompt for each row.
            concurrency: How many turns run at once.
            max_cost: No more rows are started once they have cost more dollars than this. The
                default is `AgentSettings.max_cost`.
            options: Those of `ask`, but by default no tools are on offer.

        Returns:
            One turn for each prompt, in order. If a row has no answer, its `status` is "failed" or
            "stopped" and its `error` says why. After an interrupt, the turns are in `last_rows`.

        Raises:
            DshError: If no row got an answer, or one has to be replayed and cannot be.

        Example:
            >>> prompts = [f"Is this review good or bad? {text}" for text in reviews.text]
            >>> turns = session.ask_many(prompts, output_type=Literal["good", "bad"])
            >>> reviews["mood"] = [turn.output for turn in turns]
        """
        if isinstance(prompts, str) or concurrency < 1:
            raise DshError("ask_many takes a list of prompts, and a concurrency of 1 or more.")
        if not (prompts := list(prompts)):
            return []
        options.setdefault("tools", ())
        with self._turn(prompts, options) as (main_thread, state):
            limit = self.settings.max_cost if max_cost is None else max_cost
            rows = Rows(state, prompts, self._row_recorder, limit)
            self.last_rows = rows.turns
            return main_thread.serve(rows.run(concurrency))

    def _row_recorder(self, conversation: Conversation) -> Recorder:
        return self.replay.for_row(conversation) if self.replay else Recorder()

    @property
    def turns(self) -> list[Turn]:
        """The turns of the conversation, in the order in which the model reads them."""
        return [entry.turn for entry in self.conversation.entries]

    @property
    def usage(self) -> Usage:
        """The tokens and cost of the whole session, including turns that were undone."""
        return sum(self.spent.values(), Usage())

    @property
    def replay(self) -> ReplayRecorder | None:
        """The session's `recording` and its `mode`, or None if it is not being recorded."""
        return None if type(self.recorder) is Recorder else cast("ReplayRecorder", self.recorder)

    def use_model(self, name: str, base_url: str = "") -> ModelChoice:
        """Choose the model for later turns, and return the choice.

        Args:
            name: `provider:name`, or the name of a model at `base_url` or at the endpoint in use.
            base_url: An OpenAI-compatible endpoint. It gets `DSH_API_KEY` and no other key.

        Raises:
            DshError: If the provider is unknown.

        Example:
            >>> session.use_model("qwen3", base_url="http://localhost:11434/v1")
        """
        self._model = self.find_model(name, base_url)
        return self._model

    def find_model(self, name: str, base_url: str = "") -> ModelChoice:
        """Return the model that `use_model` would choose, without choosing it."""
        if base_url:
            return ModelChoice(name, base_url, "this session")
        chosen = self._model
        endpoint = chosen.base_url if chosen else configured_endpoint(self.market, self.settings)
        choice = name_model(name, endpoint, "this session")
        choice.check_provider()
        return choice

    def use_engine(self, engine: Engine | None) -> None:
        """Start an outside agent to take the turns, which ends any recording. None is our own."""
        if engine:
            if replay_is_forced() or (self.replay and self.replay.mode == "replay"):
                raise ReplayError(NO_REPLAY, "Leave out --replay, and unset DSH_REPLAY.")
            self.perform(engine.start)
            self.recorder = Recorder()
        before, self.engine = self.engine, engine
        if before:
            MainThread(self.frontend).serve(before.close())

    def route(self, prompt: str, limit: int = 10, gate: bool = True) -> list[Match]:
        """Rank the active skills for a prompt. No model is called.

        Args:
            prompt: The request to find skills for.
            limit: The largest number of matches to return.
            gate: If true, an unrelated prompt gets no matches. If false, every skill is ranked.

        Returns:
            The matches, best first. Each has a `score`, and a `name` that includes its plugin's.

        Example:
            >>> [match.name for match in session.route("profile this table", limit=1)]
            ['dataframes:profile-dataframe']
        """
        router, loadout = self.router, self.market.loadout()
        matches = router.route(loadout, prompt, limit, gate)
        if not gate:  # skills that share no word with the prompt come last
            found = {match.name for match in matches}
            matches += [Match(s.name, 0) for s in router.offerable(loadout) if s.name not in found]
        return matches[:limit]

    def load_skill(self, name: str, arguments: str = "") -> Passage:
        """Put a skill in the conversation ahead of the next prompt, and return its text.

        Raises:
            DshError: If no single skill has that name, or one of its commands is denied or fails.
        """

        async def load(ctx: AgentRun) -> Passage:
            skill = resolve(ctx.loadout.skills, name, "skill")
            passage = await invoke(ctx, skill, arguments, by="user")
            self.conversation.loaded[skill.name] = passage
            return passage

        return self.perform(load)

    def record(self, name: str, mode: Mode = "auto", *, resume: bool = False) -> ReplayRecorder:
        """Start a new conversation that is recorded to `.dsh/sessions/NAME.jsonl`.

        Args:
            name: The name of the recording.
            mode: `auto` replays the turns that still match and asks the model for the others.
                `replay` never asks the model, and `live` always does.
            resume: Whether to go on from the turns that were last recorded.

        Raises:
            DshError: If the name cannot be used, or an outside engine takes the turns.
        """
        from .replay.recorder import ReplayRecorder  # these load pydantic, which is slow to import
        from .replay.recording import Recording

        if self.engine:
            raise ReplayError(NO_REPLAY, OUR_ENGINE)
        recording = Recording(self.market.project, name, self.carried.get(name, ()))
        self.conversation.clear()
        self.recorder = ReplayRecorder(
            recording, self.conversation, mode, self.path_marks, resume=resume
        )
        return self.recorder

    def undo(self) -> Turn:
        """Remove the turn that ran last from the conversation, and return it.

        What its tools did is not undone. Raises DshError if there is no turn.
        """
        if (entry := self.conversation.latest) is None:
            raise DshError("There is no turn to undo.")
        self.conversation.drop(entry)
        if entry.messages:
            self.recorder.turns_removed(entry)
        return entry.turn

    def reset(self) -> None:
        """Empty the conversation. The model, the permission rules and any recording stay."""
        self.perform(lambda ctx: self._finish(ctx, "clear"))
        self.conversation.clear()
        self.conversation.loaded = {}
        self.recorder.turns_removed()

    def compact(self, focus: str = "") -> Turn:
        """Replace the conversation by the model's summary of it. `focus` says what to keep."""
        return self.ask(f"/compact {focus}".strip())

    def handoff(self, name: str = "handoff") -> Memory:
        """Save the conversation as a memory, from which a new one can go on.

        The memory holds the goal, the decisions and the open work as the model describes them,
        and the user's prompts word for word. `@memory:NAME` in a prompt attaches it.

        Raises:
            DshError: If there is no turn yet, or the model fails.
        """
        return self.perform(lambda ctx: hand_off(ctx, name))

    def preview(self, prompt: str = "") -> ModelRequest:
        """Return the request that `prompt` would send. No hook runs and no model is called."""

        async def build(ctx: AgentRun) -> ModelRequest:
            ctx.preview = True
            given = [*await self.hooks.start_context(ctx), *self.conversation.loaded.values()]
            ctx.add(await open_with(ctx, prompt, given))
            return await previewed_request(ctx)

        return self.perform(build)

    def completions(self) -> list[str]:
        """Return the `/name` and `@name` words that a prompt may use."""
        return self.run_context().completions()

    def run_context(self, main_thread: MainThread | None = None) -> AgentRun:
        """Return a context that is outside any turn, at the end of the conversation."""
        turn = TurnState(self, self.market.loadout(), main_thread, bool(self.engine))
        return AgentRun(turn, self.conversation.before(len(self.conversation.entries)))

    def perform(self, action: Callable[[AgentRun], Coroutine[Any, Any, T]]) -> T:
        """Run `action` outside any turn, with the front end showing its events and questions."""
        _open.add(self)
        main_thread = MainThread(self.frontend)
        return main_thread.serve(action(self.run_context(main_thread)))

    def path_marks(self, loadout: Loadout) -> PathMarks:
        """Return the paths of this machine that recordings and outputs replace by names."""
        identity = (loadout.revision, loadout.project)
        if self._marks is None or self._marks[0] != identity:
            self._marks = identity, PathMarks(loadout, self.id)
        return self._marks[1]

    def close(self) -> None:
        """Run the SessionEnd hooks, and stop the session's servers and background jobs."""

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
        elif self.mcp.is_running:  # calls from Python start servers without a turn
            MainThread(self.frontend).serve(self.mcp.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def _finish(self, ctx: AgentRun, reason: str) -> None:
        await self.hooks.end_session(ctx, reason)
        self.environment.clear()

    @contextmanager
    def _turn(
        self, prompts: Sequence[str], options: TurnOptions
    ) -> Iterator[tuple[MainThread, TurnState]]:
        check_prompts(prompts)
        check_options(options)
        if self.engine and has_choices(options):
            raise DshError("An outside engine takes no options for a single turn.", OUR_ENGINE)
        choice = self.find_model(model) if (model := options.get("model")) else None
        if not self._busy.acquire(blocking=False):
            raise DshError("This session is in the middle of a turn.", "Use a new Session().")
        try:
            _open.add(self)
            main_thread = MainThread(self.frontend)
            with using_files(), self.market.leased_loadout() as self._loadout:
                state = TurnState(
                    self,
                    self._loadout,
                    main_thread,
                    fixed_cwd=bool(self.engine),
                    model=choice,
                    effort=options.get("effort", ""),
                    off_peak=options.get("off_peak", False),
                    tool_names=offered_tools(options),
                    output_type=options.get("output_type"),
                )
                yield main_thread, state
        finally:
            self._busy.release()


@atexit.register
def _close_all() -> None:
    for session in list(_open):
        session.frontend = Frontend()
        try:
            session.close()
        except (DshError, OSError) as error:  # its folders may be gone by now
            log.info("A session was not closed cleanly at exit: %s", error)
