"""Tells the model of skills that sources offer, so that it can suggest one to the user.

The model suggests a skill by calling `Skill` with its id. Nothing here installs or fetches.
"""

import asyncio
from dataclasses import dataclass

from ....errors import DshError
from ....market.api import Market
from ....market.catalog.skills import SkillView
from ....remedies import CommandLine
from ....search import RELATED, abridge, coverage_by, topic_words, translations
from ...context.passages import entry, tagged
from ...types.events import Notice
from ...types.extension import ExtensionContext, Passage
from ...types.tool import Result

MOST_OFFERS = 3
MOST_NAMESAKES = 50
DESCRIPTION_CHARACTERS = 160
LEAST_FIT = 0.2
"""A score below `RELATED` has to reach this, times the share of the text that is covered."""


@dataclass(frozen=True)
class Suggestion(Notice):
    """A notice that the model suggests installing a skill. A cell adds an Install button."""

    skill: str = ""


async def offers_for(ctx: ExtensionContext, text: str, *, directory: bool = False) -> list[Passage]:
    """Return a passage on what could be installed for `text`, if anything fits.

    With `directory`, it falls back on marketplaces that the user has not added.
    """
    if ctx.agent_id or not topic_words(text := abridge(text)):
        return []
    text = " ".join((text, *translations(text)))
    found = await _search(ctx, text, MOST_OFFERS)
    coverage = coverage_by(((skill.name, skill.description) for skill in found), text)
    lines = [
        entry(skill.id, skill.description, DESCRIPTION_CHARACTERS)
        for skill in found
        if (skill.score >= RELATED or skill.score * coverage >= LEAST_FIT) and not skill.installed
    ]
    heading = "Not installed. If one fits and no other does, call Skill with it to suggest it:"
    if directory and not lines:
        heading = "If the task needs a skill, tell the user that they could add a marketplace:"
        lines = [
            f"- `{CommandLine('source add', one.src)}`: {one.description}"
            for one in _market(ctx).directory(text)[:MOST_OFFERS]
        ]
    return [Passage("offers", tagged("offers", heading, *lines))] if lines else []


async def suggest(ctx: ExtensionContext, name: str) -> Result | None:
    """Show the user how to install the skill `name`. Returns None if no source offers it."""
    for skill in await _search(ctx, name.rpartition(":")[2], MOST_NAMESAKES):
        spellings = (skill.id, skill.name, f"{skill.plugin.rpartition('@')[0]}:{skill.name}")
        if name in spellings and not skill.installed:
            command = CommandLine("install", skill.id)
            ctx.emit(
                Suggestion(f"The agent suggests a skill that you lack: {command}", skill=skill.id)
            )
            return Result(
                f"{skill.name} is not installed, and the user has been shown how to install it. "
                "Only they may do so. Say why it would help, and go on without it if you can."
            )
    return None


async def _search(ctx: ExtensionContext, text: str, limit: int) -> list[SkillView]:
    market = _market(ctx)
    if market.settings.read_only:
        return []
    try:
        return await asyncio.to_thread(market.search_skills, text, limit, prefix=False)
    except DshError as error:  # A source that cannot be read must not stop the turn.
        ctx.notice_once(f"Your sources were not searched for skills. {error.cause}")
        return []


def _market(ctx: ExtensionContext) -> Market:
    return Market(ctx.loadout.project, ctx.config)
