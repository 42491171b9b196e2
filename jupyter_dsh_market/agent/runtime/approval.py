"""Decides whether calls may run: hooks first, then the gate, then the user."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..permissions.rules import names_tool
from ..replay.records import UNATTENDED
from ..replay.tape import ReplayError
from ..tools.edit import preview_diff
from ..tools.targets import PATH_ARGUMENTS, real, shown, target
from ..tools.validation import check_arguments
from ..types.extension import Passage
from ..types.frontend import Decision, Request
from ..types.tool import Call

if TYPE_CHECKING:
    from .turn_state import Scope

MOVED = (
    "This command did not run: an earlier call has changed the working folder.\n"
    "Call it again if it is meant for the new one."
)


@dataclass
class Clearance:
    call: Call
    """As it would run: a hook may have rewritten it."""
    denial: str = ""
    """What the model is told in place of a result."""
    request: Request | None = None
    """What the user has yet to answer."""
    approved: bool = False
    """By the user or a hook, and not merely by the rules."""
    seen: bool = False
    """Whether the user was shown it, and approved."""
    context: tuple[Passage, ...] = ()
    file: Path | None = None
    """Where its path led when it was cleared."""
    content: str = ""
    """Stands for what the file that it changes held then, in a recorded session."""
    outdated: str = ""
    """Why an approval from an earlier run does not hold."""


async def clear(call: Call) -> Clearance:
    """As far as a call gets without the user."""
    scope = call.scope
    if any(names_tool(pattern, call.tool) for pattern in scope.withheld):
        return Clearance(call, f"{call.tool.name} is withheld by the skill in use.")
    verdict = await scope.fire("PreToolUse", call=call)
    clearance = Clearance(call, context=verdict.context)
    if verdict.blocked is not None:
        clearance.denial = f"A hook blocked this call: {verdict.blocked}"
    elif verdict.arguments is not None:
        _rewrite(clearance, dict(verdict.arguments))
    if not clearance.denial:
        clearance.file = _file_of(clearance.call)
        clearance.approved = verdict.permission == "allow"
        rule(clearance, verdict.reason or "A hook asks." if verdict.permission == "ask" else "")
    return clearance


async def clear_again(clearance: Clearance) -> Clearance:
    """After an earlier call of the same reply has run, which may have made a link or moved."""
    if clearance.denial:
        return clearance
    call = clearance.call
    if call.tool.name == "Bash" and call.folder != call.scope.cwd:
        return replace(clearance, denial=MOVED, request=None)
    if _file_of(call) != clearance.file:
        return await clear(call)
    rule(clearance)
    if clearance.approved:
        clearance.request = None
    return clearance


def rule(clearance: Clearance, hook_asks: str = "") -> None:
    """Hold a call against the gate. A hook's approval stands in for the user's, not for a rule."""
    call = clearance.call
    ruling = call.scope.session.gate.decide(_as_judged(call))
    clearance.request = None
    if (link := call.scope.session.link) and not (clearance.approved and clearance.content):
        clearance.content = link.approvals.content(call)
    if ruling.behavior == "deny":
        clearance.denial = f"This call is denied. {ruling.reason}".strip()
        return
    settled = not ruling.explicit and (clearance.approved or _approved_before(clearance))
    if hook_asks or (ruling.behavior == "ask" and not settled):
        clearance.request = Request(
            call.id,
            call.tool.name,
            call.arguments,
            call.tool.plugin,
            rules=() if hook_asks else ruling.rules,
            reason=hook_asks or clearance.outdated or ruling.reason,
        )


async def review(scope: Scope, clearances: Sequence[Clearance]) -> None:
    """Put every open request to the user at once."""
    for clearance in _open(clearances):
        await _ask_hooks(clearance)
    if not _open(clearances):
        return
    async with scope.work.asking:
        for clearance in _open(clearances):
            if clearance.request and clearance.request.rules:
                rule(clearance)  # another subagent's "always" may have covered it meanwhile
        waiting = _open(clearances)
        requests = [
            replace(each.request, diff=await asyncio.to_thread(preview_diff, each.call))
            for each in waiting
            if each.request
        ]
        if not requests:
            return
        decisions = await scope.consult(partial(scope.session.frontend.review, requests))
        for index, (clearance, request) in enumerate(zip(waiting, requests, strict=True)):
            clearance.request = None
            if decisions is None:
                _deny_unattended(clearance, request)
            else:
                _apply(clearance, request, decisions[index])


def _open(clearances: Sequence[Clearance]) -> list[Clearance]:
    return [each for each in clearances if each.request and not each.denial]


def _rewrite(clearance: Clearance, arguments: dict[str, object]) -> None:
    clearance.call = replace(clearance.call, arguments=arguments)
    if fault := check_arguments(clearance.call.tool, arguments):
        clearance.denial = f"A hook rewrote this call wrongly: {fault}"


def _file_of(call: Call) -> Path | None:
    return real(target(call)) if call.tool.name in PATH_ARGUMENTS else None


def _as_judged(call: Call) -> Call:
    """A recording could load any skill for the sake of its grants, so in replay they lapse."""
    if not (call.scope.grants and call.scope.replaying):
        return call
    scope = copy(call.scope)
    scope.grants = []
    return replace(call, scope=scope)


def _approved_before(clearance: Clearance) -> bool:
    call, link = clearance.call, clearance.call.scope.session.link
    if link is None or not call.scope.replaying or call not in link.approvals:
        return False
    if link.approvals.holds(call, clearance.content):
        return True
    name = shown(target(call), call.scope.cwd)
    clearance.outdated = f"{name} has changed since this call was approved."
    return False


async def _ask_hooks(clearance: Clearance) -> None:
    verdict = await clearance.call.scope.fire("PermissionRequest", call=clearance.call)
    if verdict.permission == "deny":
        clearance.denial = f"A hook denied this call: {verdict.blocked}"
    elif verdict.permission == "allow":
        if verdict.arguments is not None:
            _rewrite(clearance, dict(verdict.arguments))
        if not clearance.denial:
            rule(clearance)
        clearance.request, clearance.approved = None, True


def _apply(clearance: Clearance, request: Request, decision: Decision) -> None:
    if decision.choice == "deny":
        clearance.denial = f"The user denied this call. {decision.reason}".strip()
        return
    clearance.approved = clearance.seen = True
    if decision.choice == "always" and request.rules:
        clearance.call.scope.session.gate.add("allow", request.rules)


def _deny_unattended(clearance: Clearance, request: Request) -> None:
    scope = clearance.call.scope
    cause = f"{clearance.outdated} {request.tool} {UNATTENDED}.".strip()
    remedy = f"To permit it, run first: %dsh allow {shlex.join(request.rules)}"
    remedy = remedy if request.rules else request.reason
    if scope.replaying:  # going live would only pay for a turn that is denied as well
        raise ReplayError(cause, remedy)
    scope.notice(f"{cause} {remedy}", "warning")
    clearance.denial = f"This call was denied. {cause}"
