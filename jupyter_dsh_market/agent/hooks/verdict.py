"""What hooks decided about an event."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..types.extension import Passage

Permission = Literal["allow", "ask", "deny"]
STRICTEST_FIRST: tuple[Permission, ...] = ("deny", "ask", "allow")


@dataclass(frozen=True)
class Verdict:
    """The default lets everything go ahead."""

    blocked: str | None = None
    """Why the action must not go ahead. On Stop, what the model has to do before it stops."""
    stop: str | None = None
    """Why the whole turn has to end."""
    context: tuple[Passage, ...] = ()
    permission: Permission | None = None
    """`deny` always comes with `blocked`."""
    reason: str = ""
    """For `permission`."""
    arguments: Mapping[str, Any] | None = None
    """Replaces the call's input."""
    output: str | None = None
    """Replaces the call's result."""


def combine(verdicts: Sequence[Verdict]) -> Verdict:
    """Every reason and context is kept, the strictest permission wins, and the last rewrite."""
    given = {verdict.permission for verdict in verdicts}
    permission = next((choice for choice in STRICTEST_FIRST if choice in given), None)
    return Verdict(
        blocked=_joined(verdict.blocked for verdict in verdicts),
        stop=_joined(verdict.stop for verdict in verdicts),
        context=tuple(passage for verdict in verdicts for passage in verdict.context),
        permission=permission,
        reason=_joined(v.reason or None for v in verdicts if v.permission == permission) or "",
        arguments=next((v.arguments for v in verdicts[::-1] if v.arguments is not None), None),
        output=next((v.output for v in verdicts[::-1] if v.output is not None), None),
    )


def _joined(reasons: Iterable[str | None]) -> str | None:
    given = [reason for reason in reasons if reason is not None]
    return "\n".join(given) if given else None
