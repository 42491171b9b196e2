"""Asks the user about the calls that the gate has left to them, and applies the answers."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...remedies import HowToAllow
from ..permissions.targets import target
from ..tools.edit import preview_edits
from ..tools.schemas import check_arguments
from ..types.content import Passage
from ..types.frontend import Approval, ApprovalRequest
from ..types.recorder import ReplayError
from ..types.tool import Call
from .call_checks import Check, apply_rules, check_call, rewrite
from .run_context import RunContext


async def review(ctx: RunContext, checks: Sequence[Check], *, about_to_run: bool = True) -> None:
    """Ask the user about all the calls that need approval, in one review.

    An edit that cannot apply yet keeps its request, because an earlier call may prepare its file.
    If it is `about_to_run`, it fails without a question.
    """
    checks = await _without_failing_edits(_open(checks), about_to_run)
    for check in checks:
        await _ask_hooks(check)
    if not _open(checks):
        return
    async with ctx.turn.asking:
        for check in _open(checks):
            if check.request and check.request.rules:
                apply_rules(check)  # another subagent's "always" may have covered it meanwhile
        waiting = _open(checks)
        reviewers = dict.fromkeys(check.call.tool.reviewer for check in waiting)
        for reviewer in filter(None, reviewers):
            own = [check for check in waiting if check.call.tool.reviewer == reviewer]
            for check, approval in zip(own, await reviewer(own), strict=True):
                if approval:
                    await _apply(check, approval)
        if others := [check for check in waiting if not check.call.tool.reviewer]:
            await _ask_frontend(ctx, others)


async def review_replay(ctx: RunContext) -> None:
    """Before a replay's first call, ask about all of its calls that will need it, in one review."""
    if not (parts := ctx.recorder.calls_to_review()):
        return
    tools, checks = await ctx.tools(), {}
    for number, part in enumerate(parts):
        tool = tools.get(part.tool)
        if tool and not (part.text or tool.reviewer or check_arguments(tool, part.arguments)):
            check = Check(Call(f"replay-{number}", tool, part.arguments, ctx))
            apply_rules(check)
            if check.request and not ctx.decide(check.call).explicit:
                checks[repr((part.tool, part.arguments))] = check
    requests = [check.request for check in checks.values() if check.request]
    if len(requests) < 2:  # A single call is asked about when it comes, with its diff.
        return
    async with ctx.turn.asking:
        approvals = await ctx.run_on_main_thread(partial(ctx.frontend.review, requests))
    for check, request, approval in zip(checks.values(), requests, approvals or (), strict=False):
        ctx.recorder.note_answer(check.call, approval)
        if approval.choice == "always" and request.rules:
            ctx.session.gate.add("allow", request.rules)


def _open(checks: Sequence[Check]) -> list[Check]:
    """Return the checks that still wait for the user's answer."""
    return [each for each in checks if each.request and not each.denial]


async def _without_failing_edits(checks: list[Check], about_to_run: bool) -> list[Check]:
    """Leave out the edits that would fail, so that the user is not asked about them.

    A failure tells what the file holds, so an edit of a file that may not be read is still asked
    about.
    """
    if not any(check.call.tool.edits_file for check in checks):
        return checks
    previews = await asyncio.to_thread(preview_edits, [each.call for each in checks])
    kept = []
    for check, preview in zip(checks, previews, strict=True):
        call = check.call
        rules = call.ctx.file_rules() if preview.failure else None
        if not rules or rules.on_path("Read", target(call)).behavior != "allow":
            kept.append(check)
        elif about_to_run:
            check.denial, check.cannot_apply = preview.failure, True
    return kept


async def _ask_hooks(check: Check) -> None:
    hook_result = await check.call.ctx.run_hooks("PermissionRequest", call=check.call)
    if hook_result.permission == "deny":
        check.denial = f"A hook denied this call: {hook_result.blocked}"
    elif hook_result.permission == "allow":
        if hook_result.arguments is not None:
            await rewrite(check, hook_result.arguments)
        if not check.denial:
            apply_rules(check)
        check.request, check.approved = None, True


async def _ask_frontend(ctx: RunContext, checks: Sequence[Check]) -> None:
    previews = await asyncio.to_thread(preview_edits, [each.call for each in checks])
    requests = []
    for check, preview in zip(checks, previews, strict=True):
        assert check.request
        check.call = replace(check.call, previewed=preview.replaced)
        requests.append(replace(check.request, diff=preview.diff))
    approvals = await ctx.run_on_main_thread(partial(ctx.frontend.review, requests))
    for index, (check, request) in enumerate(zip(checks, requests, strict=True)):
        if approvals is None:
            check.request = None
            _deny_unattended(check, request)
        else:
            await _apply(check, approvals[index])


async def _apply(check: Check, approval: Approval) -> None:
    request, check.request = check.request, None
    assert request
    if approval.choice == "deny":
        check.denial = f"The user denied this call. {approval.reason}".strip()
        return
    check.approved = check.seen = True
    if approval.choice == "always" and request.rules:
        check.call.ctx.session.gate.add("allow", request.rules)
    if approval.edited is not None and request.editable:
        await _take_edit(check, request.editable, approval.edited)
    if approval.reason:
        _tell(check, f"The user allowed the {request.tool} call, and says: {approval.reason}")


async def _take_edit(check: Check, argument: str, code: str) -> None:
    """Put the user's code in the call. Hooks and deny rules judge it, as they did the model's."""
    arguments = {**check.call.arguments, argument: code}
    again = await check_call(replace(check.call, arguments=arguments))
    check.call, check.denial, check.context = again.call, again.denial, again.context
    check.edited = True
    _tell(check, f"The user edited your {check.call.tool.name} call. It now shows their version.")


def _tell(check: Check, text: str) -> None:
    check.context += (Passage("approvals", text, replay="reuse"),)


def _deny_unattended(check: Check, request: ApprovalRequest) -> None:
    ctx = check.call.ctx
    cause = (
        f"{check.effects} {request.tool} needs permission, and nobody is there to give it.".strip()
    )
    remedy = str(HowToAllow(request.rules)) if request.rules else request.reason
    if ctx.recorder.replaying:  # going live would only pay for a turn that is denied as well
        raise ReplayError(cause, remedy)
    ctx.notice(f"{cause} {remedy}", "warning")
    check.denial, check.unattended = f"This call was denied. {cause}", True
