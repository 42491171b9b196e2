"""Replaces a long conversation by the model's summary of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from ...errors import DshError
from ...phrases import without_middle
from ..context.passages import tagged, within
from ..context.system_prompt import SUMMARISE
from ..hooks.session_start import KEY_PREFIX
from ..models.connections import connect
from ..tools.tasks import kept_tasks
from ..types.extension import Passage
from ..types.messages import BYTES_PER_TOKEN, Input, Message, Reply, count_tokens, flatten
from ..types.recorder import ReplayError
from .replies import model_for
from .run_context import RunContext

DEFAULT_WINDOW = 128_000
FULL = 0.8
"""The share of the context window at which the conversation is compacted automatically."""


async def is_due(ctx: RunContext) -> bool:
    if ctx.recorder.replaying:
        recorded = ctx.recorded_input()
        return bool(recorded and recorded.summary)
    return count_tokens(ctx.messages) > FULL * await _window(ctx)


async def compact(
    ctx: RunContext, trigger: Literal["manual", "auto"], focus: str = "", overflowed: bool = False
) -> bool:
    """Compact the conversation. Returns False if it has no reply yet, or a hook forbids it."""
    messages = ctx.messages
    if not any(isinstance(message, Reply) for message in messages):
        return False
    hook_result = await ctx.run_hooks(
        "PreCompact", trigger, trigger=trigger, custom_instructions=focus
    )
    if hook_result.blocked is not None and not ctx.recorder.replaying:
        return False
    room = await room_for_summary(ctx)
    if overflowed:  # the window is smaller than we assumed
        room = min(room, sum(len(flatten(message)) for message in messages) // 2)
    request = "\n\n".join(filter(None, [SUMMARISE, focus, _fitting_transcript(messages, room)]))
    try:
        summary = await ctx.complete(request, topic="summary")
    except ReplayError:
        raise
    except DshError as error:
        cause = f"The conversation could not be compacted, and is as it was. {error.cause}"
        raise DshError(cause, error.remedy) from error
    started = await _rerun_start_hooks(ctx)
    text = f"<summary>\nThe conversation so far:\n{summary}\n</summary>"
    opening = next((each for each in ctx.new_messages if isinstance(each, Input)), Input())
    attached = [each for each in opening.passages if each.replay == "compare" and not each.key]
    passages = [
        *_kept_passages(ctx, room),
        *_kept_prompts(ctx, opening, room // 4),
        Passage("summary", text, replay="reuse"),
        *kept_tasks(ctx.context_messages),
        *started,
        *attached,
    ]
    ctx.new_messages.append(Input(passages=tuple(passages), prompt=opening.prompt, summary=True))
    await ctx.run_hooks("PostCompact", trigger, trigger=trigger, compact_summary=summary)
    ctx.notice("The conversation was compacted into a summary.")
    return True


async def room_for_summary(ctx: RunContext) -> int:
    """Return how many characters of the conversation a request for a summary may hold."""
    return int(await _window(ctx) * BYTES_PER_TOKEN / 2)


def _kept_prompts(ctx: RunContext, current: Input, room: int) -> list[Passage]:
    """Return the user's earlier prompts word for word. The first, then the newest, fill `room`."""
    texts = []
    for message in ctx.messages:
        if isinstance(message, Input):
            texts += [each.text for each in message.passages if each.origin == "prompts"]
            if message.prompt and message.prompt != current.prompt:
                texts.append(tagged("earlier-prompt", message.prompt))
    texts = list(dict.fromkeys(texts))
    fitting = set(within([*texts[:1], *texts[:0:-1]], room))
    if missing := len(texts) - len(fitting):
        ctx.notice(f"{missing} of your prompts did not fit, and are kept only in the summary.")
    return [Passage("prompts", text, replay="reuse") for text in texts if text in fitting]


async def _rerun_start_hooks(ctx: RunContext) -> list[Passage]:
    if ctx.agent_id:  # SessionStart hooks do not run for subagents
        return []
    await ctx.run_hooks("SessionStart", "compact", source="compact")
    return await ctx.session.hooks.start_context(ctx)


async def _window(ctx: RunContext) -> int:
    settings = ctx.session.settings
    if settings.context_window or ctx.recorder.replaying:
        return settings.context_window or DEFAULT_WINDOW
    return (await connect(model_for(ctx), settings)).context_window or DEFAULT_WINDOW


def transcript(messages: Sequence[Message], room: int) -> str:
    """Return the messages as text. The longest are cut in the middle until all fit in `room`."""
    texts = [flatten(_without_keyed_passages(message)) for message in messages]
    most = room
    while most > 200 and sum(min(len(text), most) for text in texts) > room:
        most = most * 3 // 4
    return "\n\n".join(without_middle(text, most) for text in texts)[-room:]


def _fitting_transcript(messages: Sequence[Message], room: int) -> str:
    """Return a transcript that has no more tokens than `room` characters of prose have.

    Many models take a token for each digit, so a table of numbers needs far more than prose.
    """
    text = transcript(messages, room)
    size = len(text) + sum(map(str.isdigit, text)) * (BYTES_PER_TOKEN - 1)
    return text if size <= room else transcript(messages, int(len(text) * room / size))


def _without_keyed_passages(message: Message) -> Message:
    if isinstance(message, Reply):
        return message
    return replace(message, passages=tuple(each for each in message.passages if not each.key))


def _kept_passages(ctx: RunContext, room: int) -> list[Passage]:
    """Return the keyed passages that are kept word for word, and a note on any that do not fit.

    Newer ones are preferred. Instructions, rules and notes may take all of `room`, and listings and
    loaded skills up to a third of it.
    """
    keyed = (passage for passage in ctx.passages() if passage.key)
    latest = {each.key: each for each in keyed if not each.key.startswith(KEY_PREFIX)}
    kept: set[str] = set()
    for origins, share in ((("instructions",), room), (("rule", "note"), room), ((), room // 3)):
        for key, passage in reversed(latest.items()):
            is_next = key not in kept and (not origins or passage.origin in origins)
            if is_next and len(passage.text) <= min(room, share):
                room, share = room - len(passage.text), share - len(passage.text)
                kept.add(key)
    passages = [passage for key, passage in latest.items() if key in kept]
    if names := ", ".join(key.replace(":", " ", 1) for key in latest if key not in kept):
        text = f"Left out of the compacted conversation, for want of room: {names}."
        ctx.notice(f"{text} Shorten them, or use a model with a larger window.", "warning")
        passages.append(Passage("summary", text))
    return passages
