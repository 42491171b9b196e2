"""The records for a hook event, and for a handler that may respond to it."""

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
    """What matchers are tested on if there is no call. If it is empty, they are ignored."""
    call: Call[PermissionContext] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def result_text(self) -> str:
        return redact(self.fields["result"].text)


@dataclass(frozen=True)
class Handler:
    """An active hook, together with where it comes from."""

    hook: Hook
    origin: Origin
    skill: Path | None = None
    """The file of the skill that declares it."""
    function: Function | None = None
    """The function that a Python plugin runs in place of a command."""

    @property
    def label(self) -> str:
        event = self.hook.native_event or self.hook.event
        return f"{event} hook of {self.origin.namespace or self.origin.id}"

    @cached_property
    def key(self) -> str:
        """An identity that stays the same across loadouts and matchers."""
        return repr((self.origin.id, self.skill, replace(self.hook, matcher=""), self.function))
