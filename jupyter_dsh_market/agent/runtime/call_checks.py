"""Decides whether calls may run: hooks first, then the gate. `review` then asks the user."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from ...errors import DshError
from ...system.secrets import refuse_masks
from ..permissions.rules import names_tool
from ..permissions.targets import real, target
from ..tools.schemas import check_arguments
from ..types.frontend import ApprovalRequest
from ..types.tool import Call, CallCheck
from .run_context import RunContext

Check = CallCheck[RunContext]

MOVED = (
    "This command did not run: an earlier call has changed the working folder.\n"
    "Call it again if it is meant for the new one."
)


async def check_call(call: Call[RunContext]) -> Check:
    """Run the PreToolUse hooks and the gate. Any question for the user is left in `request`."""
    ctx, check = call.ctx, Check(call)
    if any(names_tool(pattern, call.tool) for pattern in ctx.withheld):
        return Check(call, f"{call.tool.name} is withheld by the skill in use.")
    await _redirect(check)
    if check.denial:
        return check
    hook_result = await ctx.run_hooks("PreToolUse", call=check.call)
    check.context = hook_result.context
    if hook_result.blocked is not None:
        check.denial = f"A hook blocked this call: {hook_result.blocked}"
    elif hook_result.arguments is not None:
        await rewrite(check, hook_result.arguments)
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
    if decision.behavior == "deny":
        check.denial = f"This call is denied. {decision.reason}".strip()
        return
    answer = call.ctx.recorder.earlier_answer(check) if decision.behavior == "ask" else None
    if answer and answer.choice == "deny":
        check.denial = f"The user denied this call. {answer.reason}".strip()
        return
    settled = not decision.explicit and (check.approved or answer is not None)
    if hook_asks or (decision.behavior == "ask" and not settled):
        check.request = ApprovalRequest(
            call.id,
            call.tool.name,
            call.arguments,
            call.tool.plugin,
            rules=() if hook_asks else decision.rules,
            reason=hook_asks or check.effects or decision.reason,
            editable="" if call.ctx.recorder.replaying else call.tool.editable_argument,
        )


async def rewrite(check: Check, arguments: Mapping[str, Any]) -> None:
    """Give a call the arguments that a hook asks for."""
    check.call = replace(check.call, arguments=dict(arguments))
    if fault := check_arguments(check.call.tool, check.call.arguments):
        check.denial = f"A hook rewrote this call wrongly: {fault}"
    else:
        await _redirect(check)


async def _redirect(check: Check) -> None:
    try:
        for extension in check.call.ctx.session.extensions:
            check.call = cast("Call[RunContext]", await extension.redirect(check.call))
    except DshError as error:
        check.denial = str(error)


def _file_of(call: Call[RunContext]) -> Path | None:
    return real(target(call)) if call.tool.path_argument else None


def _without_replayed_grants(call: Call[RunContext]) -> Call[RunContext]:
    """Drop skills' grants in replay, because a recording could load any skill to get them."""
    if not (call.ctx.grants and call.ctx.recorder.replaying):
        return call
    ctx = copy(call.ctx)
    ctx.grants = []
    return replace(call, ctx=ctx)
