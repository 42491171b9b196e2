"""Decides whether calls may run: hooks first, then the gate, then the user."""

import asyncio
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...errors import DshError
from ...remedies import HowToAllow
from ...system.secrets import refuse_masks
from ..permissions.rules import names_tool
from ..permissions.targets import real, target
from ..tools.edit import preview_edits
from ..tools.schemas import check_arguments
from ..types.frontend import Approval, ApprovalRequest
from ..types.recorder import ReplayError
from ..types.tool import Call, CallCheck
from .run_context import RunContext

Check = CallCheck[RunContext]

MOVED = (
    "This command did not run: an earlier call has changed the working folder.\n"
    "Call it again if it is meant for the new one."
)


async def check_call(call: Call[RunContext]) -> Check:
    """Run the PreToolUse hooks and the gate. Any question for the user is left in `request`."""
    ctx = call.ctx
    if any(names_tool(pattern, call.tool) for pattern in ctx.withheld):
        return Check(call, f"{call.tool.name} is withheld by the skill in use.")
    hook_result = await ctx.run_hooks("PreToolUse", call=call)
    check = Check(call, context=hook_result.context)
    if hook_result.blocked is not None:
        check.denial = f"A hook blocked this call: {hook_result.blocked}"
    elif hook_result.arguments is not None:
        _rewrite(check, dict(hook_result.arguments))
    check.denial = check.denial or _mask_denial(check.call)
    if not check.denial:
        check.file = _file_of(check.call)
        check.approved = hook_result.permission == "allow"
        apply_rules(
            check, hook_result.reason or "A hook asks." if hook_result.permission == "ask" else ""
        )
    return check


def _mask_denial(call: Call[RunContext]) -> str:
    """Deny a call that could store a mask. A file edit is let through, as it restores secrets."""
    tool = call.tool
    if tool.effect in ("none", "read") or tool.edits_file:
        return ""
    try:
        refuse_masks(call.arguments)
    except DshError as error:
        return str(error)
    return ""


async def check_again(check: Check) -> Check:
    """Check a call again, as an earlier call may have made a symlink or changed the folder."""
    if check.denial:
        return check
    call = check.call
    if call.tool.command_argument and call.folder != call.ctx.cwd:
        return replace(check, denial=MOVED, request=None)
    if _file_of(call) != check.file:
        return await check_call(replace(call, previewed=None))
    apply_rules(check)
    if check.approved:
        check.request = None
    return check


def apply_rules(check: Check, hook_asks: str = "") -> None:
    """Ask the gate. A hook can approve in place of the user, but cannot override a rule."""
    call = check.call
    decision = call.ctx.decide(_without_replayed_grants(call))
    check.request = None
    call.ctx.recorder.watch_file(check)
    if decision.behavior == "deny":
        check.denial = f"This call is denied. {decision.reason}".strip()
        return
    settled = not decision.explicit and (check.approved or call.ctx.recorder.approved_before(check))
    if hook_asks or (decision.behavior == "ask" and not settled):
        check.request = ApprovalRequest(
            call.id,
            call.tool.name,
            call.arguments,
            call.tool.plugin,
            rules=() if hook_asks else decision.rules,
            reason=hook_asks or check.outdated or decision.reason,
        )


async def review(ctx: RunContext, checks: Sequence[Check]) -> None:
    """Ask the user about all the calls that need approval, in one review."""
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
        approvals = await ctx.ask_frontend(partial(ctx.frontend.review, requests))
        for index, (check, request) in enumerate(zip(waiting, requests, strict=True)):
            check.request = None
            if approvals is None:
                _deny_unattended(check, request)
            else:
                _apply(check, request, approvals[index])


def _open(checks: Sequence[Check]) -> list[Check]:
    return [each for each in checks if each.request and not each.denial]


def _rewrite(check: Check, arguments: dict[str, object]) -> None:
    check.call = replace(check.call, arguments=arguments)
    if fault := check_arguments(check.call.tool, arguments):
        check.denial = f"A hook rewrote this call wrongly: {fault}"


def _file_of(call: Call[RunContext]) -> Path | None:
    return real(target(call)) if call.tool.path_argument else None


def _without_replayed_grants(call: Call[RunContext]) -> Call[RunContext]:
    """Drop skills' grants in replay, because a recording could load any skill to get them."""
    if not (call.ctx.grants and call.ctx.recorder.replaying):
        return call
    ctx = copy(call.ctx)
    ctx.grants = []
    return replace(call, ctx=ctx)


async def _ask_hooks(check: Check) -> None:
    hook_result = await check.call.ctx.run_hooks("PermissionRequest", call=check.call)
    if hook_result.permission == "deny":
        check.denial = f"A hook denied this call: {hook_result.blocked}"
    elif hook_result.permission == "allow":
        if hook_result.arguments is not None:
            _rewrite(check, dict(hook_result.arguments))
        if not check.denial:
            apply_rules(check)
        check.request, check.approved = None, True


def _apply(check: Check, request: ApprovalRequest, approval: Approval) -> None:
    if approval.choice == "deny":
        check.denial = f"The user denied this call. {approval.reason}".strip()
        return
    check.approved = check.seen = True
    if approval.choice == "always" and request.rules:
        check.call.ctx.session.gate.add("allow", request.rules)


def _deny_unattended(check: Check, request: ApprovalRequest) -> None:
    ctx = check.call.ctx
    cause = (
        f"{check.outdated} {request.tool} needs permission, and nobody is there to give it.".strip()
    )
    remedy = str(HowToAllow(request.rules)) if request.rules else request.reason
    if ctx.recorder.replaying:  # going live would only pay for a turn that is denied as well
        raise ReplayError(cause, remedy)
    ctx.notice(f"{cause} {remedy}", "warning")
    check.denial, check.unattended = f"This call was denied. {cause}", True
