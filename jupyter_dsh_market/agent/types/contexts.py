"""What a permission rule, a tool and a hook may use of the agent that they run for.

Each gets a `ctx` argument that follows one of these protocols. None of them leads to the session.
Extensions get the wider `ExtensionContext`. `runtime.run_context.RunContext` implements them all.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from .events import Event, Level
from .frontend import Answers, Form, Frontend
from .messages import Message
from .permissions import Anchor, FileRules

if TYPE_CHECKING:
    from ...market.loadout.loadout import Loadout


class PermissionContext(Protocol):
    """What the gate needs to know to decide on a call."""

    loadout: Loadout
    cwd: Path
    """The agent's working folder. It changes only between calls, never during one."""
    anchor: Anchor
    """The folder that permission rules are relative to. It stays put when `cwd` changes."""
    grants: list[str]
    """The allow rules that the skills in use add for this turn."""
    withheld: list[str]
    """The tools that a skill or subagent in use disallows."""
    tool_lists: tuple[Sequence[str], ...]
    """The `tools` list of this subagent and of each one above it. A call has to be in them all."""


class BaseContext(Protocol):
    """What both tools and hooks may use."""

    loadout: Loadout
    cwd: Path
    session_id: str
    agent_id: str
    """The id of the `Agent` step that started this subagent. It is empty for the main agent."""
    preview: bool
    """Whether the request is only being shown to the user, so that nothing may run or change."""

    @property
    def code_hosts(self) -> Sequence[CodeHost]: ...

    def emit(self, event: Event) -> None:
        """Send an event to the front end."""

    def notice(self, text: str, level: Level = "info") -> None:
        """Show the user a line that the model does not see."""

    def notice_once(self, text: str, level: Level = "warning") -> None:
        """Show a notice, unless this session has already shown it."""


class ToolContext(BaseContext, PermissionContext, Protocol):
    """What a tool may use, as `call.ctx`."""

    @property
    def frontend(self) -> Frontend: ...

    @property
    def is_recorded(self) -> bool:
        """Whether the turn is part of a recording."""

    def file_rules(self) -> FileRules:
        """Return the permission rules for files as they are now."""

    def shell_environment(self) -> dict[str, str]:
        """Return the variables for a shell command, including those that hooks and skills set."""

    def skill_folders(self) -> dict[str, Path]:
        """Return the folder of each skill that has been loaded, by name, with the latest last."""

    def progress(self, step_id: str, message: str, fraction: float | None = None) -> None:
        """Report how far a long call has got."""

    async def permits(self, name: str, arguments: Mapping[str, Any]) -> bool:
        """Return whether the gate would let this call run without asking the user."""

    async def search_web(self, query: str, allowed: Sequence[str], blocked: Sequence[str]) -> str:
        """Search with the model's provider. `allowed` and `blocked` are lists of domains."""

    async def ask(self, form: Form) -> Answers:
        """Ask the user to fill in a form. Returns None if they decline or nobody is there."""

    async def run_on_main_thread(self, function: Callable[[], Any]) -> Any:
        """Call `function` on the thread that began the turn, and return its result."""


class HookContext(BaseContext, Protocol):
    """What a hook handler may use."""

    agent_type: str
    thread: str
    """The name of this agent's messages within the turn: `main`, or the subagent's id."""
    model: str
    """The model alias that a skill or subagent asks for. Empty means the session's model."""

    @property
    def turn_number(self) -> int: ...

    @property
    def messages(self) -> list[Message]:
        """The conversation as the model is sent it."""

    async def complete(self, prompt: str, model: str = "", topic: str = "") -> str:
        """Get one answer from a model, with no tools and no conversation.

        A recording finds the answer by its `topic`, which says what is asked about.
        """


class CodeHost:
    """The place where the user's code runs, such as a kernel. An extension may also be one."""

    def variables(self) -> Mapping[str, object]:
        """Return the user's variables, by name."""
        raise NotImplementedError

    def capture(self, ctx: ToolContext) -> AbstractContextManager[None]:
        """Mask and limit what code prints within the block. It is called on the user's thread."""
        raise NotImplementedError

    def run(self, function: Callable[[], object]) -> object:
        """Call blocking code so that an interrupt stops it."""
        raise NotImplementedError

    def mask(self) -> AbstractContextManager[None]:
        """Like `capture`, for code that runs on another thread and must not wait for the user's."""
        raise NotImplementedError
