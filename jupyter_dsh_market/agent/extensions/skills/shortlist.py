"""Tells the model about skills: all of a small loadout, or those that fit the prompt."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ....formats.records import Skill
from ....market.loadout.loadout import Active
from ...context.observed import AUTO_LOADED, loaded_skills
from ...context.passages import (
    SHORTLIST_CHARACTERS,
    entry,
    settings_of,
    size,
    tagged,
    tally,
    with_retractions,
)
from ...context.router import Match, SkillRouter, clear_winner
from ...types.extension import Extension, ExtensionContext, Passage
from .invocation import invoke

DESCRIPTION_CHARACTERS = 1_536


class Shortlist(Extension):
    def __init__(self, router: SkillRouter) -> None:
        self._router = router

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        router, settings = self._router, settings_of(ctx)
        skills = router.offerable(ctx.loadout)
        if not skills or "Skill" not in await ctx.tools():
            return with_retractions(ctx, "skills", [])
        listing = whole_listing(skills, settings.listing_budget)
        overview = Passage("skills", listing or _summary(skills), "skills:available")
        if prompt.lstrip().startswith("/") or not settings.shortlist:
            return [overview]
        found = router.route(ctx.loadout, prompt, max(2, settings.shortlist))
        matches = [each for each in found if await ctx.permits("Skill", {"skill": each.name})]
        loaded = {*loaded_skills(ctx.notes), *ctx.waiting_skills}
        winner = clear_winner(matches) if settings.auto_load else None
        if (
            winner
            and winner.name not in loaded
            and _is_safe_to_auto_load(ctx.loadout.skills[winner.name])
        ):
            return [overview, *await _load(ctx, winner)]
        fresh = [match for match in matches[: settings.shortlist] if match.name not in loaded]
        return [overview, _shortlist(fresh, described=bool(listing))] if fresh else [overview]


def whole_listing(skills: Iterable[Active[Skill]], budget: int) -> str:
    """Lists every skill with its description, or returns nothing if that exceeds `budget`."""
    lines = []
    for active in skills:
        lines.append(entry(active.name, active.component.description, DESCRIPTION_CHARACTERS))
        budget -= size(lines[-1]) + 1
        if budget < 0:
            return ""
    return tagged("skills", "For the Skill tool:", *lines, name="available")


def _summary(skills: Sequence[Active[Skill]]) -> str:
    return tagged(
        "skills",
        f"{len(skills)} skills are active, too many to list. Those that may fit a prompt are shown "
        "with it. Find others with ToolSearch; the Skill tool loads any of them by name.",
        tally(active.origin.namespace or active.origin.id for active in skills),
        name="available",
    )


def _shortlist(matches: Sequence[Match], described: bool) -> Passage:
    lines = (
        entry(match.name, "" if described else match.description, SHORTLIST_CHARACTERS)
        for match in matches
    )
    heading = "Skills that share words with this prompt, best first. Load one only if it fits:"
    return Passage("shortlist", tagged("shortlist", heading, *lines))


def _is_safe_to_auto_load(active: Active[Skill]) -> bool:
    """A guess from a prompt's words must not run commands, grant tools or start a subagent."""
    skill = active.component
    return not (skill.inline_shell or skill.allowed_tools or skill.hooks or skill.fork)


async def _load(ctx: ExtensionContext, winner: Match) -> list[Passage]:
    passage = await invoke(ctx, ctx.loadout.skills[winner.name], "", by="model")
    if not ctx.preview:
        ctx.notice(f"Loaded the skill {winner.name}, which was far ahead of the rest.")
    return [Passage("shortlist", tagged("shortlist", AUTO_LOADED, f"- {winner.name}")), passage]
