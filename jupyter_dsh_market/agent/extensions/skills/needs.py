"""Tells the model and the user what a loaded skill needs that is missing here.

This depends on the machine, so it goes in a passage of its own, which a recording never keeps.
"""

import asyncio
from collections.abc import Iterable

from ....market.needs.missing import label, missing_needs, required
from ....remedies import CommandLine
from ...context.passages import tagged
from ...types.extension import ExtensionContext, Passage

KEY = "needs:"
MOST_NAMES = 20


async def needs_passages(ctx: ExtensionContext, loaded: Iterable[str]) -> list[Passage]:
    """Return a passage for each skill that was just `loaded`, or that lacked something before."""
    earlier = [each.key.removeprefix(KEY) for each in ctx.passages() if each.key.startswith(KEY)]
    passages = []
    for name in dict.fromkeys([*earlier, *loaded]):
        if not (active := ctx.loadout.skills.get(name)):
            continue
        found = await asyncio.to_thread(missing_needs, active.origin.root, [active.component])
        if needs := required(found.get(active.component.name, ())):
            names = ", ".join(map(label, needs[:MOST_NAMES]))
            text = f"{name} needs what is not installed here: {names}."
            if any(need.requirement for need in needs):
                text += f" `{CommandLine('needs', name, '--install')}` adds the packages."
            if not ctx.preview:
                ctx.notice_once(text)
            text += " Only the user installs. Do without them if you can, and otherwise say so."
        elif name in earlier:
            text = f"{name} now has all that it needs."
        else:
            continue
        passages.append(Passage("needs", tagged("needs", text), f"{KEY}{name}"))
    return passages
