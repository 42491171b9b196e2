"""Gets each reply from the recording while that still matches, and otherwise from the model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ...errors import DshError
from ...system.secrets import redact
from ..context.on_demand import arrivals
from ..context.tool_search import definition
from ..models.choice import ModelChoice, configured_endpoint, name_model
from ..models.connections import connect
from ..models.pricing.off_peak import wait_for_off_peak
from ..models.request import ModelRequest, ToolsUnsupportedError
from ..settings import EFFORTS
from ..types.events import Event, ReplyEnded, TextDelta
from ..types.messages import Input, Reply
from ..types.tool import Tool
from .fenced.asking import ask_with_fences
from .fenced.choice import choose_calling, refusing_tools
from .fenced.request import is_focused, with_fences
from .run_context import RunContext

LONGEST_TOOL = 100_000
"""The most characters in a tool's definition. Each request repeats it, and none can compact it."""


def model_for(ctx: RunContext, alias: str = "") -> ModelChoice:
    """Return the model to ask. A plugin can choose one only through the user's `model_aliases`."""
    session = ctx.session
    try:
        if ctx.turn.model and not (alias or ctx.agent_id):
            choice = ctx.turn.model  # The user's choice for the turn comes before a skill's.
        elif name := session.settings.model_aliases.get(alias or ctx.model):
            endpoint = configured_endpoint(session.market, session.settings)
            choice = name_model(name, endpoint, "model_aliases")
        else:
            choice = ctx.turn.model or session.model
        choice.check_key()
    except DshError as error:
        ctx.recorder.going_live(error)
        raise
    ctx.recorder.going_live()
    return choice


async def next_request(ctx: RunContext) -> ModelRequest:
    tools: Sequence[Tool] = list((await ctx.tools()).values())
    for extension in ctx.session.extensions:
        tools = extension.offer(ctx, tools)
    tools = [tool for tool in tools if _fits(ctx, tool)]
    own_effort = ctx.effort in EFFORTS and (ctx.agent_id or not ctx.turn.effort)
    effort = ctx.effort if own_effort else ctx.default_effort
    messages = ctx.messages
    return ModelRequest(
        ctx.system,
        tools,
        messages,
        effort,
        may_pause=ctx.session.may_pause and not ctx.agent_id,
        arrivals=arrivals(messages, tools),
        output_schema=ctx.output_schema,
    )


def _fits(ctx: RunContext, tool: Tool) -> bool:
    """Return whether a request can describe the tool, and tell the user if it cannot."""
    if (length := len(definition(tool))) > LONGEST_TOOL:
        ctx.notice_once(
            f"The tool {tool.name} is left out: its description and arguments take "
            f"{length:,} characters, and the limit is {LONGEST_TOOL:,}."
        )
    return length <= LONGEST_TOOL


async def previewed_request(ctx: RunContext) -> ModelRequest:
    """Return the next request as the session's model would get it."""
    request, session = await next_request(ctx), ctx.session
    with suppress(DshError):  # A preview needs no model.
        if (
            _has_python(request)
            and (await choose_calling(session.model, session.settings)).is_fenced
        ):
            return with_fences(request)
    return request


def _has_python(request: ModelRequest) -> bool:
    return any(tool.name == "Python" for tool in request.tools)


async def next_reply(ctx: RunContext) -> Reply:
    def emit(event: Event) -> None:
        if ctx.agent_id and isinstance(event, TextDelta | ReplyEnded):
            event = replace(event, parent=ctx.agent_id)
        ctx.emit(event)

    if reply := ctx.recorder.reply(*ctx.place):
        for part in reply.parts:
            if part.kind != "call" and part.text:
                emit(TextDelta(part.text, part.kind))
        if reply.warning:
            ctx.notice(reply.warning, "warning")
    else:
        reply = await _live_reply(ctx, model_for(ctx), emit)
    ctx.new_messages.append(reply)
    emit(ReplyEnded())
    return reply


async def _live_reply(ctx: RunContext, choice: ModelChoice, emit: Callable[[Event], None]) -> Reply:
    """Ask with tool calls or with fenced blocks, which need the Python tool."""
    settings, request = ctx.session.settings, await next_request(ctx)
    ask = partial(_ask, ctx, choice)
    is_fenced = _has_python(request) and (await choose_calling(choice, settings)).is_fenced
    if is_fenced and is_focused(request.messages):  # Then the notebook is not sent.
        ctx.turn.notices_when_sent.clear()
    await _wait_if_asked(ctx, choice)  # Nothing has been sent while it waits.
    ctx.show_what_is_sent()
    if not is_fenced:
        try:
            return await ask(request, emit)
        except ToolsUnsupportedError:
            if settings.calls == "tools" or not _has_python(request):
                raise
            refusing_tools.add(choice)
            ctx.notice(f"{choice.name} takes no tool calls here, so it can use only Python.")
    return await ask_with_fences(ask, request, ctx.new_messages, emit)


async def complete(ctx: RunContext, prompt: str, alias: str, topic: str) -> str:
    async def ask() -> str:
        messages = [Input(prompt=redact(prompt))]
        request = ModelRequest("Do as the message says.", (), messages, whole=True)
        return (await _ask(ctx, model_for(ctx, alias), request, lambda event: None)).text

    return await ctx.recorder.complete(ctx.thread, prompt, topic, ask)


async def _wait_if_asked(ctx: RunContext, choice: ModelChoice) -> None:
    if ctx.turn.off_peak:
        await wait_for_off_peak(choice, ctx.notice)
        ctx.turn.off_peak = False


async def _ask(
    ctx: RunContext, choice: ModelChoice, request: ModelRequest, emit: Callable[[Event], None]
) -> Reply:
    session = ctx.session
    await _wait_if_asked(ctx, choice)
    client = await connect(choice, session.settings)
    count = partial(ctx.count_usage, choice.name)
    return await client.reply(request, session.settings, emit, count)
