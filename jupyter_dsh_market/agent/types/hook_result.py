"""What hooks say about an event."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .content import Passage

Permission = Literal["allow", "ask", "deny"]
STRICTEST_FIRST: tuple[Permission, ...] = ("deny", "ask", "allow")


@dataclass(frozen=True)
class HookResult:
    """The result of one hook, or of all the hooks of an event. The default changes nothing."""

    blocked: str | None = None
    """Why the action must not go ahead. On Stop, what the model has to do before it stops."""
    stop: str | None = None
    """Why the whole turn has to end."""
    context: tuple[Passage, ...] = ()
    permission: Permission | None = None
    """If this is `deny`, `blocked` is set too."""
    reason: str = ""
    """The reason for `permission`."""
    arguments: Mapping[str, Any] | None = None
    """New arguments for the call."""
    output: str | None = None
    """New text for the result of the call."""


def combine(hook_results: Sequence[HookResult]) -> HookResult:
    """Keep every reason and all context. The strictest permission and the last rewrite win."""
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
