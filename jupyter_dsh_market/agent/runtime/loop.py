"""The agent loop: get a reply, run its tool calls, and repeat until a reply calls no tool."""

from dataclasses import replace

from ..models.request import ContextOverflowError
from ..types.extension import Passage
from ..types.messages import Input, Reply
from .compaction import compact, is_due
from .fenced.asking import is_stuck
from .replies import model_for, next_reply
from .run_context import RunContext
from .tool_calls import ToolCallBatch

MAX_STOP_BLOCKS = 8


async def converse(ctx: RunContext, opening: Input, max_replies: int | None = None) -> str:
    """Run the loop and return the last answer, even if a hook or a limit stopped the turn."""
    ctx.add(opening)
    answer, replies, blocks = "", 0, 0
    while replies != max_replies and _may_continue(ctx):
        reply = await _reply(ctx)
        answer = reply.text or answer
        replies += 1
        if reply.calls:
            await _run_calls(ctx, reply)
        elif further := await _further_work(ctx, reply, blocks):
            blocks += 1
            ctx.add(further)
        else:
            for extension in () if ctx.agent_id else ctx.session.extensions:
                await extension.answered(ctx, opening.prompt, answer, [*ctx.turn.steps.values()])
            break
    return answer


def _may_continue(ctx: RunContext) -> bool:
    turn, settings = ctx.turn, ctx.session.settings
    go_on = "Send another prompt to go on, or raise AgentSettings"
    if turn.stop is not None:
        return False
    if ctx.recorder.replaying:
        turn.stop = ctx.recorder.stop_reason(*ctx.place)
    elif not ctx.agent_id and is_stuck(ctx.new_messages):
        turn.stop = "Its code keeps failing. Try other words, or a larger model."
    elif turn.usage.requests >= settings.max_requests:
        turn.stop = (
            f"It reached the limit of {settings.max_requests} requests. {go_on}.max_requests."
        )
    elif (turn.usage.cost or 0) > settings.max_cost:
        turn.stop = f"It passed the spend limit of ${settings.max_cost:g}. {go_on}.max_cost."
    return turn.stop is None


async def _repeat_old_reads(ctx: RunContext) -> None:
    """When a turn goes live, make its read-only calls again, so that old and new data never mix."""
    if not (places := ctx.recorder.old_reads(ctx.thread)):
        return
    model_for(ctx)  # Without a model, the turn fails before anything is called.
    tools, messages = await ctx.tools(), ctx.new_messages
    for _, index, number in places:
        reply, answer = messages[index - 1 : index + 1]
        assert isinstance(reply, Reply)
        assert isinstance(answer, Input)
        call, outcomes = reply.calls[number], list(answer.outcomes)
        if call.tool in tools and tools[call.tool].read_only:
            batch = ToolCallBatch(ctx, [call], name=f"{ctx.thread}-{index}-{number}")
            await batch.run()
            outcomes[number] = batch.message().outcomes[0]
            messages[index] = replace(answer, outcomes=tuple(outcomes))


async def _reply(ctx: RunContext) -> Reply:
    await _repeat_old_reads(ctx)
    if await is_due(ctx):
        await compact(ctx, "auto")
    try:
        return await next_reply(ctx)
    except ContextOverflowError:
        if not await compact(ctx, "auto", overflowed=True):
            raise
        return await next_reply(ctx)


async def _run_calls(ctx: RunContext, reply: Reply) -> None:
    batch = ToolCallBatch(ctx, reply.calls, from_model=True)
    try:
        await batch.run()
    except BaseException:
        ctx.new_messages.append(batch.message())  # providers refuse a call that has no result
        raise
    ctx.add(batch.message())


async def _further_work(ctx: RunContext, reply: Reply, blocks: int) -> Input | None:
    """Return the work that Stop hooks give the model, or None if it may stop.

    In replay, the recording decides.
    """
    event = "SubagentStop" if ctx.agent_id else "Stop"
    hook_result = await ctx.run_hooks(
        event, ctx.agent_type, stop_hook_active=blocks > 0, last_assistant_message=reply.text
    )
    if ctx.recorder.replaying:
        return Input() if ctx.recorder.peek(*ctx.place) else None
    passages = list(hook_result.context)
    if hook_result.blocked is not None:
        passages.append(
            Passage("hooks", f"A Stop hook says: {hook_result.blocked}", replay="reuse")
        )
    if not passages or ctx.turn.stop is not None:
        return None
    if blocks >= MAX_STOP_BLOCKS:
        ctx.notice(f"Stop hooks kept the agent going {blocks} times; it ends here.", "warning")
        return None
    return Input(passages=tuple(passages))
