"""Decides whether calls may run: hooks first, then the gate, then the user."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...remedies import HowToAllow
from ..permissions.rules import names_tool
from ..permissions.targets import PATH_ARGUMENTS, real, shown, target
from ..replay.records import UNATTENDED
from ..replay.tape import ReplayError
from ..tools.edit import preview_edits
from ..tools.validation import check_arguments
from ..types.extension import Passage
from ..types.frontend import Approval, ApprovalRequest
from ..types.tool import Call

if TYPE_CHECKING:
    from .run_context import RunContext

MOVED = (
    "This command did not run: an earlier call has changed the working folder.\n"
    "Call it again if it is meant for the new one."
)


@dataclass
class CallCheck:
    call: Call
    """As it would run: a hook may have rewritten it."""
    denial: str = ""
    """What the model is told in place of a result."""
    request: ApprovalRequest | None = None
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


async def check_call(call: Call) -> CallCheck:
    """As far as a call gets without the user."""
    ctx = call.ctx
    if any(names_tool(pattern, call.tool) for pattern in ctx.withheld):
        return CallCheck(call, f"{call.tool.name} is withheld by the skill in use.")
    hook_result = await ctx.run_hooks("PreToolUse", call=call)
    check = CallCheck(call, context=hook_result.context)
    if hook_result.blocked is not None:
        check.denial = f"A hook blocked this call: {hook_result.blocked}"
    elif hook_result.arguments is not None:
        _rewrite(check, dict(hook_result.arguments))
    if not check.denial:
        check.file = _file_of(check.call)
        check.approved = hook_result.permission == "allow"
        apply_rules(
            check, hook_result.reason or "A hook asks." if hook_result.permission == "ask" else ""
        )
    return check


async def check_again(check: CallCheck) -> CallCheck:
    """After an earlier call of the same reply has run, which may have made a link or moved."""
    if check.denial:
        return check
    call = check.call
    if call.tool.name == "Bash" and call.folder != call.ctx.cwd:
        return replace(check, denial=MOVED, request=None)
    if _file_of(call) != check.file:
        return await check_call(replace(call, previewed=None))
    apply_rules(check)
    if check.approved:
        check.request = None
    return check


def apply_rules(check: CallCheck, hook_asks: str = "") -> None:
    """Hold a call against the gate. A hook's approval stands in for the user's, not for a rule."""
    call = check.call
    decision = call.ctx.session.gate.decide(_as_judged(call))
    check.request = None
    if (link := call.ctx.session.link) and not (check.approved and check.content):
        check.content = link.approvals.content(call)
    if decision.behavior == "deny":
        check.denial = f"This call is denied. {decision.reason}".strip()
        return
    settled = not decision.explicit and (check.approved or _approved_before(check))
    if hook_asks or (decision.behavior == "ask" and not settled):
        check.request = ApprovalRequest(
            call.id,
            call.tool.name,
            call.arguments,
            call.tool.plugin,
            rules=() if hook_asks else decision.rules,
            reason=hook_asks or check.outdated or decision.reason,
        )


async def review(ctx: RunContext, checks: Sequence[CallCheck]) -> None:
    """Put every open request to the user at once."""
    for check in _open(checks):
        await _ask_hooks(check)
    if not _open(checks):
        return
    async with ctx.turn.asking:
        for check in _open(checks):
            if check.request and check.request.rules:
                apply_rules(check)  # another subagent's "always" may have covered it meanwhile
        waiting = _open(checks)
        if not waiting:
            return
        previews = await asyncio.to_thread(preview_edits, [each.call for each in waiting])
        requests = []
        for check, preview in zip(waiting, previews, strict=True):
            assert check.request
            check.call = replace(check.call, previewed=preview.replaced)
            requests.append(replace(check.request, diff=preview.diff))
        approvals = await ctx.ask_frontend(partial(ctx.session.frontend.review, requests))
        for index, (check, request) in enumerate(zip(waiting, requests, strict=True)):
            check.request = None
            if approvals is None:
                _deny_unattended(check, request)
            else:
                _apply(check, request, approvals[index])


def _open(checks: Sequence[CallCheck]) -> list[CallCheck]:
    return [each for each in checks if each.request and not each.denial]


def _rewrite(check: CallCheck, arguments: dict[str, object]) -> None:
    check.call = replace(check.call, arguments=arguments)
    if fault := check_arguments(check.call.tool, arguments):
        check.denial = f"A hook rewrote this call wrongly: {fault}"


def _file_of(call: Call) -> Path | None:
    return real(target(call)) if call.tool.name in PATH_ARGUMENTS else None


def _as_judged(call: Call) -> Call:
    """A recording could load any skill for the sake of its grants, so in replay they lapse."""
    if not (call.ctx.grants and call.ctx.replaying):
        return call
    ctx = copy(call.ctx)
    ctx.grants = []
    return replace(call, ctx=ctx)


def _approved_before(check: CallCheck) -> bool:
    call, link = check.call, check.call.ctx.session.link
    if link is None or not call.ctx.replaying or call not in link.approvals:
        return False
    if link.approvals.holds(call, check.content):
        return True
    name = shown(target(call), call.ctx.cwd)
    check.outdated = f"{name} has changed since this call was approved."
    return False


async def _ask_hooks(check: CallCheck) -> None:
    hook_result = await check.call.ctx.run_hooks("PermissionRequest", call=check.call)
    if hook_result.permission == "deny":
        check.denial = f"A hook denied this call: {hook_result.blocked}"
    elif hook_result.permission == "allow":
        if hook_result.arguments is not None:
            _rewrite(check, dict(hook_result.arguments))
        if not check.denial:
            apply_rules(check)
        check.request, check.approved = None, True


def _apply(check: CallCheck, request: ApprovalRequest, approval: Approval) -> None:
    if approval.choice == "deny":
        check.denial = f"The user denied this call. {approval.reason}".strip()
        return
    check.approved = check.seen = True
    if approval.choice == "always" and request.rules:
        check.call.ctx.session.gate.add("allow", request.rules)


def _deny_unattended(check: CallCheck, request: ApprovalRequest) -> None:
    ctx = check.call.ctx
    cause = f"{check.outdated} {request.tool} {UNATTENDED}.".strip()
    remedy = str(HowToAllow(request.rules)) if request.rules else request.reason
    if ctx.replaying:  # going live would only pay for a turn that is denied as well
        raise ReplayError(cause, remedy)
    ctx.notice(f"{cause} {remedy}", "warning")
    check.denial = f"This call was denied. {cause}"
