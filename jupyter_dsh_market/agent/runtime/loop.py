"""The agent loop: a reply, its calls, their results, until the model has nothing to call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..models.request import ContextOverflowError
from ..types.extension import Passage
from ..types.messages import Input, Reply
from .compaction import compact, is_due
from .replies import next_reply
from .tool_calls import Batch

if TYPE_CHECKING:
    from .turn_state import Scope

MOST_STOP_BLOCKS = 8


async def converse(scope: Scope, opening: Input, most_replies: int | None = None) -> str:
    """Returns the last answer, also when a hook or a limit has set `scope.work.stop`."""
    scope.add(opening)
    answer, replies, blocks = "", 0, 0
    while replies != most_replies and _may_go_on(scope):
        reply = await _reply(scope)
        answer = reply.text or answer
        replies += 1
        if reply.calls:
            await _run_calls(scope, reply)
        elif further := await _further_work(scope, reply, blocks):
            blocks += 1
            scope.add(further)
        else:
            break
    return answer


def _may_go_on(scope: Scope) -> bool:
    work, settings = scope.work, scope.session.settings
    go_on = "Send another prompt to go on, or raise AgentSettings"
    if work.stop is not None:
        return False
    if work.tape.replaying:
        take = work.tape.takes[0]
        if take.status == "stopped" and work.tape.peek(scope.thread, len(scope.own)) is None:
            work.stop = take.reason
    elif work.usage.requests >= settings.max_requests:
        work.stop = (
            f"It reached the limit of {settings.max_requests} requests. {go_on}.max_requests."
        )
    elif (work.usage.cost or 0) > settings.max_cost:
        work.stop = f"It passed the spend limit of ${settings.max_cost:g}. {go_on}.max_cost."
    return work.stop is None


async def _reply(scope: Scope) -> Reply:
    if await is_due(scope):
        await compact(scope, "auto")
    try:
        return await next_reply(scope)
    except ContextOverflowError:
        if not await compact(scope, "auto", overflowed=True):
            raise
        return await next_reply(scope)


async def _run_calls(scope: Scope, reply: Reply) -> None:
    tape = scope.work.tape
    batch = Batch(scope, reply.calls, tape.outcomes(scope.thread), tape.course)
    try:
        await batch.run()
    except BaseException:
        scope.own.append(batch.message())  # providers refuse a call that has no result
        raise
    scope.add(batch.message())


async def _further_work(scope: Scope, reply: Reply, blocks: int) -> Input | None:
    """What Stop hooks send the model back to do. In replay, what they sent it back to do then."""
    event = "SubagentStop" if scope.agent_id else "Stop"
    verdict = await scope.fire(
        event, scope.agent_type, stop_hook_active=blocks > 0, last_assistant_message=reply.text
    )
    if scope.replaying:
        return Input() if scope.work.tape.peek(scope.thread, len(scope.own)) else None
    passages = list(verdict.context)
    if verdict.blocked is not None:
        passages.append(Passage("hooks", f"A Stop hook says: {verdict.blocked}", replay="reuse"))
    if not passages or scope.work.stop is not None:
        return None
    if blocks >= MOST_STOP_BLOCKS:
        scope.notice(f"Stop hooks kept the agent going {blocks} times; it ends here.", "warning")
        return None
    return Input(passages=tuple(passages))
