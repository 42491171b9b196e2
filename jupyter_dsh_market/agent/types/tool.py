"""What a tool declares about itself, and what it is called with."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from ...formats.validation import validator
from .content import Image as Image
from .content import Passage
from .content import Result as Result
from .contexts import PermissionContext, ToolContext
from .frontend import Approval, ApprovalRequest

NO_OUTPUT = "(no output)"
LOGGED = "\n\nLogged meanwhile:\n"
"""The heading of the log lines that end a result."""
HINT = "\nHint: "
"""The start of the last part of an error, which gives what is needed for the next try."""

Context = TypeVar("Context", bound=PermissionContext, default=ToolContext, covariant=True)


@dataclass(frozen=True)
class Tool:
    """A function that the model can call.

    The gate, hooks and replay treat a tool by what it declares here, and not by its name.
    """

    name: str
    description: str
    schema: Mapping[str, Any]
    run: Callable[[Call[Any]], Awaitable[Result]]
    """Runs on the background loop, with valid arguments. An exception becomes an error result."""
    effect: Literal["none", "read", "local", "remote"] = "local"
    """What a call can do.

    `none` needs no permission, and `read` needs it only for some paths; both run in parallel.
    `local` edits the file in `path_argument` or, without one, runs code. `remote` reaches a
    service, so replay uses the recorded result and does not call it again.
    """
    plugin: str = ""
    aliases: tuple[str, ...] = ()
    """Other names that hook matchers, permission rules and tool lists may use for it."""
    deferrable: bool = False
    """Whether it may be left out of requests until the model searches for it."""
    is_late: bool = False
    """Whether it was left out of the conversation's requests until something loaded it."""
    read_only: bool = False
    """Whether a `remote` tool changes nothing, so that its calls can run in parallel."""
    repeatable: bool = False
    """Whether a `remote` tool only reads, and on this machine, so that replay calls it again."""
    recorded: bool = False
    """Whether replay uses the recorded result although the tool is not `remote`."""
    path_argument: str = ""
    """The argument that names a file or folder. `Read(…)` or `Edit(…)` rules apply to it."""
    searches: bool = False
    """Whether its path is only where a search starts, rather than a file that it opens."""
    glob_argument: str = ""
    """The argument that holds a glob, whose leading folders extend the path."""
    command_argument: str = ""
    """The argument that holds a line of shell."""
    url_argument: str = ""
    """The argument that holds the URL to fetch."""
    editable_argument: str = ""
    """The argument that holds code, which the user may edit before allowing the call."""
    checked_late: bool = False
    """Whether hooks and the gate see a call only after the earlier calls of its reply have run."""
    reviewer: Reviewer | None = None
    """Asks the user about its calls, in place of the front end."""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def edits_file(self) -> bool:
        return self.effect == "local" and bool(self.path_argument)

    @property
    def runs_code(self) -> bool:
        return self.effect == "local" and not self.path_argument

    @property
    def family(self) -> str:
        """The name of the permission rule that covers its path: `Edit`, `Read` or nothing."""
        return "Edit" if self.edits_file else "Read" if self.path_argument else ""

    @property
    def runs_in_parallel(self) -> bool:
        return self.effect in ("none", "read") or self.read_only

    @property
    def acts_remotely(self) -> bool:
        """Whether a call changes something elsewhere, and so must never be made twice."""
        return self.effect == "remote" and not self.read_only

    @cached_property
    def validator(self) -> Any:
        return validator(self.schema)


@dataclass(frozen=True)
class Call(Generic[Context]):
    """One call of a tool.

    A plain `Call` has a `ToolContext`. A tool that loads skills or starts subagents asks for more
    by taking a `Call[ExtensionContext]`.
    """

    id: str
    tool: Tool
    arguments: Mapping[str, Any]
    ctx: Context = field(repr=False)
    folder: Path = Path()
    """The working folder when the call was made, which is the one that hooks and the user saw."""
    previewed: str | None = field(default=None, compare=False)
    """For an edit that the user approved, the hash of what they were shown that it replaces.

    It is empty if no diff could be shown, and None if the user was not asked.
    """

    def __post_init__(self) -> None:
        if not self.folder.is_absolute():
            object.__setattr__(self, "folder", self.ctx.cwd)


@dataclass
class CallCheck(Generic[Context]):
    """The state of a call on its way through hooks, the gate and the user's approval."""

    call: Call[Context]
    """The call as it would run. A hook may have rewritten its arguments."""
    denial: str = ""
    """What the model is told in place of a result, if the call may not run."""
    cannot_apply: bool = False
    """Whether `denial` only says why an edit would fail, so that the user was not asked."""
    unattended: bool = False
    """Whether it was denied only because nobody was there to approve it."""
    request: ApprovalRequest | None = None
    """The question that the user has yet to answer."""
    approved: bool = False
    """Whether the user or a hook approved it, as opposed to a rule allowing it."""
    seen: bool = False
    """Whether the user was shown the call and approved it."""
    edited: bool = False
    """Whether the user changed its code before they approved it."""
    context: tuple[Passage, ...] = ()
    """What PreToolUse hooks and the user want the model to know."""
    file: Path | None = None
    """The real file that its path led to when it was checked."""
    effects: str = ""
    """In a replay, a sentence that names the files which the call changed when it was recorded."""


Reviewer = Callable[[Sequence[CallCheck[Any]]], Awaitable[Sequence[Approval | None]]]
"""Returns the user's answer for each call. None puts a call off until those before it have run."""
