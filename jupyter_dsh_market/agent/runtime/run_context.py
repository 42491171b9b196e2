"""The state that the loop works on, at three levels: the session, the turn and one agent."""

import asyncio
import uuid
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from ...errors import DshError
from ...market.api import Market
from ...market.loadout.loadout import Loadout
from ...system.secrets import passed_variables, redact
from ..context.system_prompt import SYSTEM
from ..conversation import Conversation
from ..hooks.runner import Hooks
from ..main_thread import MainThread
from ..models.choice import ModelChoice, configured_model
from ..permissions.anchors import working_folder
from ..permissions.gate import Gate
from ..settings import AgentSettings
from ..types.contexts import CodeHost, PermissionContext
from ..types.events import Event, Level, Notice, Step, StepProgress, Usage
from ..types.extension import Extension, ExtensionContext, Passage
from ..types.frontend import Answers, Form, Frontend
from ..types.hook_result import HookResult
from ..types.messages import Input, Message, since_summary
from ..types.permissions import Anchor, Decision, FileRules
from ..types.recorder import Recorder, TurnRecorder
from ..types.tool import Call, Tool

T = TypeVar("T")


class SessionState:
    """What lasts from turn to turn. `AgentSession` adds the methods that users call."""

    def __init__(
        self,
        market: Market,
        frontend: Frontend,
        gate: Gate,
        hooks: Hooks,
        extensions: Iterable[Extension],
    ) -> None:
        self.id = str(uuid.uuid4())
        self.market, self.frontend, self.gate, self.hooks = market, frontend, gate, hooks
        self.extensions = list(extensions)
        self.settings = AgentSettings(config=market.config)
        self.conversation = Conversation()
        self.recorder = Recorder()
        self.environment: dict[str, str] = {}
        """The variables that the last skill to be loaded sets for later shell calls."""
        self.loaded_skills: list[str] = []
        """The names of the skills that have been loaded, with the latest last."""
        self.spent: defaultdict[str, Usage] = defaultdict(Usage)
        """Usage by model. It includes subagents, hooks, and turns that were later undone."""
        self.shown_once: set[str] = set()
        self.may_pause = False
        """Whether minutes may pass between its turns, as they do in a notebook."""
        self._model: ModelChoice | None = None

    @property
    def model(self) -> ModelChoice:
        """The model that turns use. Raises DshError if none is configured."""
        return self._model or configured_model(self.market, self.settings)


@dataclass(eq=False)
class TurnState:
    """What the main agent and its subagents share during one turn."""

    session: SessionState
    loadout: Loadout
    main_thread: MainThread | None = None
    """None in a preview."""
    fixed_cwd: bool = False
    """An outside engine's tools stay in the folder where the turn began, so ours stay there too."""
    model: ModelChoice | None = None
    """The model that the user chose for this turn alone."""
    effort: str = ""
    """The effort that the user chose for this turn alone."""
    off_peak: bool = False
    """Whether the next request to a model has to wait for the provider's cheaper hours."""
    tool_names: Sequence[str] | None = None
    """The only tools on offer. None means all of them."""
    output_type: Any = None
    output: Any = None
    cwd: Path = field(default_factory=Path.cwd)
    anchor: Anchor = field(init=False)
    recorder: TurnRecorder = field(default_factory=TurnRecorder)
    progress: Callable[[str, float | None], None] | None = None
    """Relays a call's progress to the other agent that made the call."""
    threads: dict[str, list[Message]] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    stop: str | None = None
    """Why the turn has to end before its next step."""
    counts: Counter[str] = field(default_factory=Counter)
    warned: set[str] = field(default_factory=set)
    notices_when_sent: list[Notice] = field(default_factory=list)
    """They are shown when the model is asked, so a turn that is replayed shows none."""
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while the user is asked something, so that questions come one at a time."""

    def __post_init__(self) -> None:
        here = Anchor(self.cwd, self.loadout.project)
        self.anchor = self.session.gate.anchor_history.anchor(here)


class RunContext(ExtensionContext):
    """One agent, the main one or a subagent, during one turn.

    The protocols in `types` document its members. The methods that need the loop are in `AgentRun`.
    """

    def __init__(
        self,
        turn: TurnState,
        earlier: Sequence[Message] = (),
        agent_id: str = "",
        agent_type: str = "",
    ) -> None:
        self._turn, self.session = turn, turn.session
        self.session_id, self.config = turn.session.id, turn.session.market.config
        self.loadout, self.anchor = turn.loadout, turn.anchor
        self.cwd = self.start_cwd = turn.cwd
        self.preview = turn.main_thread is None
        self.agent_id, self.agent_type = agent_id, agent_type
        self.thread = agent_id or "main"
        self.new_messages = turn.threads.setdefault(self.thread, [])
        """The messages that this agent has added in this turn."""
        self.system = SYSTEM
        self.allows_tool = lambda tool: (
            turn.tool_names is None or any(name in tool.names for name in turn.tool_names)
        )
        self.tool_lists, self.grants, self.withheld = (), [], []
        self.model = self.effort = ""
        self.output_schema: Mapping[str, Any] | None = None
        """The JSON schema that this agent's next reply is held to."""
        self._earlier, self._earlier_context = earlier, _with_context(earlier)

    @property
    def turn(self) -> TurnState:
        return self._turn

    @property
    def turn_number(self) -> int:
        return len(self.session.conversation.entries) + 1

    @property
    def frontend(self) -> Frontend:
        return self.session.frontend

    @property
    def code_hosts(self) -> Sequence[CodeHost]:
        return [each for each in self.session.extensions if isinstance(each, CodeHost)]

    @property
    def default_effort(self) -> str:
        return self.turn.effort or str(self.session.settings.effort)

    @property
    def waiting_skills(self) -> Sequence[str]:
        return list(self.session.conversation.loaded)

    @property
    def recorder(self) -> TurnRecorder:
        return self.turn.recorder

    @property
    def is_recorded(self) -> bool:
        return self.recorder.is_active

    @property
    def stopped(self) -> bool:
        return self.turn.stop is not None

    @property
    def place(self) -> tuple[str, int]:
        """The thread and index of this agent's next message."""
        return self.thread, len(self.new_messages)

    @property
    def messages(self) -> list[Message]:
        return since_summary(self.new_messages, self._earlier)

    @property
    def context_messages(self) -> list[Input]:
        return since_summary(_with_context(self.new_messages), self._earlier_context)

    def recent_topics(self) -> str:
        inputs = (each for each in reversed(self._earlier) if isinstance(each, Input))
        previous = next((each.prompt for each in inputs if each.prompt), "")
        libraries = (name for each in self.session.extensions for name in each.libraries())
        return " ".join((*libraries, previous))

    def passages(self) -> list[Passage]:
        return [passage for message in self.context_messages for passage in message.passages]

    def recorded_input(self) -> Input | None:
        message = self.recorder.peek(*self.place)
        return message if isinstance(message, Input) else None

    def add(self, message: Input) -> None:
        """Append a message, without secrets and without passages that the model already has."""
        passages = [replace(each, text=redact(each.text)) for each in message.passages if each.text]
        if any(passage.key for passage in passages):
            passages = list(_unsent(passages, self.passages()))
        message = replace(message, passages=tuple(passages), prompt=redact(message.prompt))
        place = self.place
        self.new_messages.append(message)  # first, as the check may raise
        self.new_messages[-1] = self.recorder.check(*place, message)

    def stop(self, reason: str) -> None:
        self.turn.stop = reason

    def follow_cwd(self) -> bool:
        before = self.cwd
        self.cwd = before if self.turn.fixed_cwd else working_folder() or before
        return self.cwd != before

    def next_step_id(self) -> str:
        self.turn.counts[self.thread] += 1
        return f"{self.agent_id}.{self.turn.counts[self.thread]}".lstrip(".")

    def subagent(self, agent_id: str, agent_type: str) -> Self:
        return type(self)(self.turn, agent_id=agent_id, agent_type=agent_type)

    def activate_skill(self, name: str, environment: Mapping[str, str]) -> None:
        self.session.hooks.skills.add(name)
        self.session.environment |= environment
        earlier = (each for each in self.session.loaded_skills if each != name)
        self.session.loaded_skills = [*earlier, name]

    def skill_folders(self) -> dict[str, Path]:
        loaded = filter(None, map(self.loadout.skills.get, self.session.loaded_skills))
        return {
            each.name: (each.origin.root / each.component.path).parent
            for each in loaded
            if each.component.kind == "skill"
        }

    def shell_environment(self) -> dict[str, str]:
        passed = passed_variables(self.session.settings.bash_variables)
        return passed | self.session.hooks.environment(self) | self.session.environment

    def completions(self) -> list[str]:
        """Return the `/name` and `@name` words that a prompt may use."""
        extensions = self.session.extensions
        return ["/compact", *(word for each in extensions for word in each.completions(self))]

    def emit(self, event: Event) -> None:
        if self.turn.main_thread:
            self.turn.main_thread.emit(event)

    def notice(self, text: str, level: Level = "info") -> None:
        self.emit(Notice(redact(text), level))

    def notice_once(self, text: str, level: Level = "warning") -> None:
        if not self.preview and text not in self.session.shown_once:
            self.session.shown_once.add(text)
            self.notice(text, level)

    def notice_when_sent(self, notice: Notice) -> None:
        self.turn.notices_when_sent.append(notice)

    def show_what_is_sent(self) -> None:
        while self.turn.notices_when_sent:
            self.emit(self.turn.notices_when_sent.pop(0))

    def progress(self, step_id: str, message: str, fraction: float | None = None) -> None:
        self.emit(StepProgress(step_id, redact(message), fraction))
        if self.turn.progress:
            self.turn.progress(redact(message), fraction)

    async def run_on_main_thread(self, function: Callable[[], Any]) -> Any:
        main_thread = self.turn.main_thread
        try:
            return await main_thread.call(function) if main_thread else function()
        finally:
            if folder := working_folder():
                self.session.gate.anchor_history.moved_by_model(self.anchor, folder)

    async def ask(self, form: Form) -> Answers:
        async with self.turn.asking:
            answers: Answers = await self.run_on_main_thread(partial(self.frontend.ask, form))
        return answers

    async def gather(self, part: Callable[[Extension], Awaitable[Sequence[T]]]) -> list[T]:
        """Collect what each extension contributes. One that fails is skipped with a warning."""
        found: list[T] = []
        for extension in self.session.extensions:
            try:
                found += await part(extension)
            except DshError as error:
                if str(error) not in self.turn.warned:
                    self.turn.warned.add(str(error))
                    self.notice(str(error), "warning")
        return found

    async def tools(self) -> dict[str, Tool]:
        """Return the tools by name. Of two with one name, the earlier extension's is kept."""
        found: dict[str, Tool] = {}
        for tool in filter(self.allows_tool, await self.gather(lambda each: each.tools(self))):
            found.setdefault(tool.name, tool)
        return found

    async def run_hooks(self, event: str, subject: str = "", **fields: Any) -> HookResult:
        result = await self.session.hooks.run(self, event, subject, **fields)
        if result.stop is not None:
            self.stop(result.stop)
        return replace(result, context=tuple(replace(p, replay="reuse") for p in result.context))

    def file_rules(self) -> FileRules:
        return self.session.gate.policy(self)

    def decide(self, call: Call[PermissionContext]) -> Decision:
        return self.session.gate.decide(call)

    async def permits(self, name: str, arguments: Mapping[str, Any]) -> bool:
        tool = (await self.tools()).get(name)
        return tool is not None and self.decide(Call("", tool, arguments, self)).behavior == "allow"


def _unsent(passages: Iterable[Passage], sent: Iterable[Passage]) -> Iterable[Passage]:
    latest = {passage.key: passage.text for passage in sent}
    for passage in passages:
        if not passage.key or latest.get(passage.key) != passage.text:
            latest[passage.key] = passage.text
            yield passage


def _with_context(messages: Sequence[Message]) -> list[Input]:
    return [message for message in messages if isinstance(message, Input) and message.has_context]
