"""What hooks decided about an event."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .content import Passage

Permission = Literal["allow", "ask", "deny"]
STRICTEST_FIRST: tuple[Permission, ...] = ("deny", "ask", "allow")


@dataclass(frozen=True)
class HookResult:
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


def combine(hook_results: Sequence[HookResult]) -> HookResult:
    """Every reason and context is kept, the strictest permission wins, and the last rewrite."""
    given = {hook_result.permission for hook_result in hook_results}
    permission = next((choice for choice in STRICTEST_FIRST if choice in given), None)
    return HookResult(
        blocked=_joined(hook_result.blocked for hook_result in hook_results),
        stop=_joined(hook_result.stop for hook_result in hook_results),
        context=tuple(passage for hook_result in hook_results for passage in hook_result.context),
        permission=permission,
        reason=_joined(v.reason or None for v in hook_results if v.permission == permission) or "",
        arguments=next((v.arguments for v in hook_results[::-1] if v.arguments is not None), None),
        output=next((v.output for v in hook_results[::-1] if v.output is not None), None),
    )


def _joined(reasons: Iterable[str | None]) -> str | None:
    given = [reason for reason in reasons if reason is not None]
    return "\n".join(given) if given else None
