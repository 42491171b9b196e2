"""The state of one agent during one turn, which tools, hooks and extensions get as `ctx`."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from ...errors import DshError
from ...system.secrets import masking_many, passed_variables, redact
from ..context.system_prompt import SYSTEM
from ..permissions.anchors import working_folder
from ..types.contexts import CodeHost, PermissionContext
from ..types.events import Event, Level, Notice, StepProgress, Usage
from ..types.extension import Extension, ExtensionContext, Passage
from ..types.frontend import Answers, Form, Frontend
from ..types.hook_result import HookResult
from ..types.messages import Input, Message, since_summary
from ..types.permissions import Decision, FileRules
from ..types.recorder import TurnRecorder
from ..types.tool import Call, Tool
from .state import TurnState

T = TypeVar("T")


class RunContext(ExtensionContext):
    """One agent, the main one or a subagent, during one turn.

    The protocols in `types` document its members. `AgentRun` adds the methods that need the loop.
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

    @masking_many()
    def add(self, message: Input) -> None:
        """Append a message, without secrets and without passages that the model already has."""
        passages = [replace(each, text=redact(each.text)) for each in message.passages if each.text]
        if any(passage.key for passage in passages):
            passages = list(_unsent(passages, self.passages()))
        message = replace(message, passages=tuple(passages), prompt=redact(message.prompt))
        place = self.place
        self.new_messages.append(message)  # first, as the check may raise
        self.new_messages[-1] = self.recorder.check(*place, message)

    def count_usage(self, model: str, usage: Usage) -> None:
        """Add what a request to `model` used to the totals of the turn and of the session."""
        self.turn.usage += usage
        self.session.spent[model] += usage

    def stop(self, reason: str) -> None:
        self.turn.stop = reason

    def follow_cwd(self) -> bool:
        before = self.cwd
        self.cwd = before if self.turn.fixed_cwd else working_folder() or before
        return self.cwd != before

    def next_step_id(self) -> str:
        self.turn.step_counts[self.thread] += 1
        return f"{self.agent_id}.{self.turn.step_counts[self.thread]}".lstrip(".")

    def subagent(self, agent_id: str, agent_type: str) -> Self:
        return type(self)(self.turn, agent_id=agent_id, agent_type=agent_type)

    def activate_skill(self, name: str, environment: Mapping[str, str]) -> None:
        self.session.hooks.skills.add(name)
        self.session.environment |= environment
        earlier = (each for each in self.session.loaded_skills if each != name)
        self.session.loaded_skills = [*earlier, name]

    def skill_folders(self) -> dict[str, Path]:
        return self.loadout.skill_folders(self.session.loaded_skills)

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
