"""An event as it happens, and the handlers that may answer it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...formats.records import Hook
from ...market.loadout.loadout import Origin
from ...system.secrets import redact
from ..types.contexts import HookContext, PermissionContext
from ..types.tool import Call

Json = dict[str, Any]
Function = Callable[[Json], Awaitable[Any]]
STOP_EVENTS = ("Stop", "SubagentStop")


@dataclass(frozen=True)
class HookEvent:
    ctx: HookContext
    event: str
    subject: str = ""
    """What matchers are tested on where there is no call. Empty if the event ignores them."""
    call: Call[PermissionContext] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def result_text(self) -> str:
        return redact(self.fields["result"].text)


@dataclass(frozen=True)
class Handler:
    hook: Hook
    origin: Origin
    skill: Path | None = None
    """The file of the skill that declares it."""
    function: Function | None = None
    """Stands in for the command, in a Python plugin."""

    @property
    def label(self) -> str:
        event = self.hook.native_event or self.hook.event
        return f"{event} hook of {self.origin.namespace or self.origin.id}"

    @cached_property
    def key(self) -> str:
        """The same in any loadout, and under any matcher."""
        return repr((self.origin.id, self.skill, replace(self.hook, matcher=""), self.function))
