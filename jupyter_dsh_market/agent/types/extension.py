"""How skills, MCP, memory and the rest take part in a turn: by subclassing `Extension`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from .content import Passage as Passage
from .content import Result
from .contexts import HookContext, PermissionContext, ToolContext
from .events import Notice, Step
from .hook_result import HookResult
from .messages import Input
from .permissions import Decision
from .recorder import TurnRecorder
from .tool import Call, Tool

if TYPE_CHECKING:
    from traitlets.config import Config


class ExtensionContext(ToolContext, HookContext, Protocol):
    """What an extension may use: all that tools and hooks may, and the means to steer the agent."""

    config: Config
    start_cwd: Path
    """The working folder when the turn began."""
    system: str
    """The system prompt."""
    effort: str
    """The effort that a skill or subagent asks for. Empty means `default_effort`."""
    allows_tool: Callable[[Tool], bool]
    """Says which tools this agent is offered."""

    @property
    def default_effort(self) -> str: ...

    @property
    def turn(self) -> object:
        """An object that is the same for every agent of one turn. Compare it with `is`."""

    @property
    def recorder(self) -> TurnRecorder: ...

    @property
    def stopped(self) -> bool: ...

    @property
    def context_messages(self) -> list[Input]:
        """The messages that have passages or a tool's data, which is usually a small part."""

    @property
    def waiting_skills(self) -> Sequence[str]:
        """The skills that the user has loaded for the next prompt."""

    def recent_topics(self) -> str:
        """Return what the work is about: the prompt before this one, and the libraries in use."""

    def passages(self) -> list[Passage]:
        """Return the passages that the conversation already holds."""

    def recorded_input(self) -> Input | None:
        """In replay, return the message that was sent at this point of the recording."""

    def notice_when_sent(self, notice: Notice) -> None:
        """Show a notice when the model is next asked. A turn that is replayed never shows it."""

    def stop(self, reason: str) -> None:
        """End the turn before its next step."""

    def follow_cwd(self) -> bool:
        """Move to the process's working folder, and return whether that was a change."""

    def next_step_id(self) -> str: ...

    def decide(self, call: Call[PermissionContext]) -> Decision:
        """Return what the gate says about a call, without running it."""

    def activate_skill(self, name: str, environment: Mapping[str, str]) -> None:
        """Turn on a skill's hooks, and give later shell commands its variables."""

    def subagent(self, agent_id: str, agent_type: str) -> Self:
        """Return the context of a new subagent. Set its prompt and tools, then `run` it."""

    async def run(self, prompt: str, given: Sequence[Passage], max_replies: int | None) -> Result:
        """Run this subagent until it answers. `given` is sent ahead of the prompt."""

    async def delegate(self, prompt: str, agent: str = "", model: str = "") -> str:
        """Call the `Agent` tool as the model would, and return the subagent's answer."""

    async def tools(self) -> dict[str, Tool]:
        """Return every tool that this agent can call, by name."""

    async def run_hooks(self, event: str, subject: str = "", **fields: Any) -> HookResult:
        """Run the hooks of an event. Their matchers are tested on `subject`, or on `call=`."""


@dataclass(frozen=True)
class DoneBefore:
    """What a turn did in an earlier run. `answer` is empty if the extension has not kept it."""

    summary: str
    answer: str = ""


class Extension:
    """Methods run on the background loop, for the main agent and for each subagent."""

    async def begin_turn(self, ctx: ExtensionContext, prompt: str) -> None:
        """Prepare for a turn, before it has a place in the conversation."""

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        """Return its tools. This is called before each request, so it has to be fast."""
        return ()

    def offer(self, ctx: ExtensionContext, tools: Sequence[Tool]) -> Sequence[Tool]:
        """Choose which tools a request describes. The others can still be called by name."""
        return tools

    async def expand(
        self, ctx: ExtensionContext, name: str, arguments: str
    ) -> Sequence[Passage] | None:
        """Expand a prompt that starts with `/name`. Returns None for a name it does not know."""
        return None

    async def mention(self, ctx: ExtensionContext, name: str) -> Passage | None:
        """Return what `@name` in a prompt attaches, or None for a name it does not know."""
        return None

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        """Return what to send ahead of the prompt. It must change nothing if `ctx.preview`."""
        return ()

    async def done_before(self, ctx: ExtensionContext, prompt: str) -> DoneBefore | None:
        """Return what this turn did, if it has already done its work and must not run again."""
        return None

    async def end_turn(self, ctx: ExtensionContext, answer: str) -> None:
        """Take note of the answer of a turn that was neither interrupted nor failed."""

    async def redirect(self, call: Call[ExtensionContext]) -> Call[ExtensionContext]:
        """Return the call to make in place of this one. Hooks and the gate see only that call.

        Raises:
            DshError: The call must not run.
        """
        return call

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        """Return what to send after a call has run, such as diagnostics for an edited file."""
        return ()

    async def answered(
        self, ctx: ExtensionContext, prompt: str, answer: str, steps: Sequence[Step]
    ) -> None:
        """Look at the main agent's final answer, for example to add a notice about it."""

    def completions(self, ctx: ExtensionContext) -> Sequence[str]:
        """Return the `/name` and `@name` words that it knows. This runs on the user's thread."""
        return ()

    def libraries(self) -> Sequence[str]:
        """Return the libraries that the user has imported. Skills about them are favoured."""
        return ()

    async def close(self) -> None:
        """Release what it holds. The session is ending."""


def as_mention(name: str) -> str:
    """Spell `name` as a prompt must, which is in quotes if it holds a space or an `@`."""
    return f'@"{name}"' if re.search(r"[\s@]", name) else f"@{name}"
