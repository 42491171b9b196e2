"""Builds the message that opens a turn: context, what the prompt names, and the prompt."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from difflib import get_close_matches

from ...errors import NotFoundError
from ...remedies import CommandLine
from ..context.mentions import Mention, mentions
from ..context.system_prompt import RECORDED
from ..types.extension import Passage
from ..types.messages import Input
from .run_context import RunContext

SLASH = re.compile(r"\s*/([^\s/]+)(?:\s+(.*?))?\s*", re.DOTALL)
MAX_MISSED_MENTIONS = 5


async def open_with(ctx: RunContext, prompt: str, given: Sequence[Passage] = ()) -> Input:
    """Build the first message of a turn. `given` is from hooks and skills loaded beforehand."""
    named = [] if ctx.agent_id else [*await _expansion(ctx, prompt), *await _mentions(ctx, prompt)]
    facts = f"Working folder: {ctx.cwd}\nDate: {date.today()}" + f"\n{RECORDED}" * ctx.is_recorded
    where = f"<environment>{facts}</environment>"
    context = await ctx.gather(lambda each: each.context(ctx, prompt))
    passages = [Passage("environment", where, key="environment"), *context, *given]
    passages = [_compared(each) if each.origin == "skill" else each for each in passages]
    return Input(passages=(*passages, *map(_compared, named)), prompt=prompt)


async def _expansion(ctx: RunContext, prompt: str) -> Sequence[Passage]:
    found = SLASH.fullmatch(prompt)
    if not found or ctx.preview:
        return ()
    name, arguments = found[1], found[2] or ""
    for extension in ctx.session.extensions:
        if (passages := await extension.expand(ctx, name, arguments)) is not None:
            return passages
    known = [word for word in ctx.completions() if word.startswith("/")]
    short = {word: f"/{word[1:].rpartition(':')[2]}" for word in known}
    near = get_close_matches(f"/{name}", {*known, *short.values()})
    # An MCP prompt does not answer to its short name, so the full one is what is offered.
    meant = dict.fromkeys(word for each in near for word in known if each in (word, short[word]))
    guess = f"Did you mean {' or '.join(list(meant)[:3])}? " if meant else ""
    remedy = f"{guess}{CommandLine('skill')} lists them."
    raise NotFoundError("skill or command", f"/{name}", remedy=remedy)


async def _mentions(ctx: RunContext, prompt: str) -> list[Passage]:
    attached = {mention: await _attach(ctx, mention) for mention in mentions(prompt)}
    missed = [mention for mention, passage in attached.items() if not passage]
    if missed and not ctx.preview:
        await _report_missed(ctx, missed)
    return list(dict.fromkeys(filter(None, attached.values())))


async def _report_missed(ctx: RunContext, missed: Sequence[Mention]) -> None:
    known = await ctx.run_on_main_thread(ctx.completions)
    for mention in missed[:MAX_MISSED_MENTIONS]:
        name = f"@{mention.label}"
        near = get_close_matches(name, known, n=1, cutoff=0.8)
        near = near or [word for word in known if name.startswith(f"{word}.")]
        guess = f" Did you mean {near[0]}?" if near else ""
        ctx.notice(f"Nothing is attached for {name}.{guess}", "warning" if near else "info")


async def _attach(ctx: RunContext, mention: Mention) -> Passage | None:
    for name in mention.names:
        for extension in ctx.session.extensions:
            if passage := await extension.mention(ctx, name):
                if mention.is_guess(name) and not ctx.preview:
                    ctx.notice(f"@{mention.label} is read as @{name}.")
                return passage
    return None


def _compared(passage: Passage) -> Passage:
    return replace(passage, replay="compare") if passage.replay == "fresh" else passage
