"""Runs the `%%dsh_pack` cell of a packed notebook."""

from ..commands.context import CommandContext
from ..commands.wording import untrusted_summary
from ..display.report import Block, Text
from ..handover.packed import read_packed
from ..phrases import counted


def unpack(context: CommandContext, source: str) -> list[Block]:
    """Give this kernel the notebook's takes and pins, and fetch the plugins without trust."""
    packed, market = read_packed(source), context.market
    context.session.carried = {name: packed.lines(name) for name in packed.recordings}
    market.carry(packed.pins)
    if packed.pins:
        market.sync(progress=context.progress)
    turns = counted(sum(map(len, packed.recordings.values())), "recorded turn")
    summary = f"This notebook carries {turns} and {counted(len(packed.pins), 'pinned plugin')}."
    return [Text(summary, "success"), *untrusted_summary(context, packed.pins)]
