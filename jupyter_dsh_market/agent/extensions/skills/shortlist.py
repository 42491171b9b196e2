"""Tells the model about skills: a listing of them all, and those that fit the prompt."""

from __future__ import annotations

from collections.abc import Sequence

from ....formats.records import Skill
from ....formats.text.values import table
from ....market.loadout.loadout import Active
from ....search import RELATED
from ...context.passages import (
    SHORTLIST_CHARACTERS,
    entry,
    settings_of,
    tagged,
    with_retractions,
)
from ...context.router import Match, SkillRouter, clear_winner, top_score
from ...context.skill_use import AUTO_LOADED, loaded_skills
from ...types.extension import Extension, ExtensionContext, Passage
from ...types.tool import Call, Result
from .invocation import invoke
from .listing import short_listing, whole_listing
from .uninstalled import offers_for

MOST_DESCRIBED = 5


class Shortlist(Extension):
    def __init__(self, router: SkillRouter) -> None:
        self._router = router

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        passages = await self._installed(ctx, prompt)
        if prompt.lstrip().startswith("/") or not await self._lacks_skill(ctx, prompt):
            return passages
        return [*passages, *await offers_for(ctx, prompt)]

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        """Add what could be installed to a search that found no tool and no good skill."""
        if call.tool.name != "ToolSearch" or table(result.data).get("tools", True):
            return ()
        query = call.arguments["query"]
        lacks_skill = await self._lacks_skill(call.ctx, query)
        return await offers_for(call.ctx, query, directory=True) if lacks_skill else ()

    async def _lacks_skill(self, ctx: ExtensionContext, text: str) -> bool:
        if not settings_of(ctx).shortlist or "Skill" not in await ctx.tools():
            return False
        return top_score(self._router.route(ctx.loadout, text)) < RELATED

    async def _installed(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        router, settings = self._router, settings_of(ctx)
        skills = router.offerable(ctx.loadout)
        if not skills or "Skill" not in await ctx.tools():
            return with_retractions(ctx, "skills", [])
        listing = whole_listing(skills, settings.listing_budget)
        text = listing or short_listing(skills, settings.listing_budget)
        overview = Passage("skills", text, "skills:available")
        if prompt.lstrip().startswith("/") or not settings.shortlist:
            return [overview]
        limit = max(2, settings.shortlist)
        found = router.route(ctx.loadout, prompt, limit, topics=ctx.recent_topics())
        matches = [each for each in found if await ctx.permits("Skill", {"skill": each.name})]
        loaded = {*loaded_skills(ctx.context_messages), *ctx.waiting_skills}
        winner = clear_winner(matches) if settings.auto_load else None
        if (
            winner
            and winner.name not in loaded
            and _is_safe_to_auto_load(ctx.loadout.skills[winner.name])
        ):
            return [overview, *await _load(ctx, winner)]
        fresh = [match for match in matches[: settings.shortlist] if match.name not in loaded]
        described = 0 if listing else MOST_DESCRIBED
        return [overview, _shortlist(fresh, described)] if fresh else [overview]


def _shortlist(matches: Sequence[Match], described: int) -> Passage:
    """Describe the first `described` matches, and name the rest."""
    lines = (
        entry(match.name, match.description if rank < described else "", SHORTLIST_CHARACTERS)
        for rank, match in enumerate(matches)
    )
    heading = "Skills that share words with this prompt, best first. Load one only if it fits:"
    return Passage("shortlist", tagged("shortlist", heading, *lines))


def _is_safe_to_auto_load(active: Active[Skill]) -> bool:
    """Whether the skill runs no command, grants no tool and starts no subagent."""
    skill = active.component
    return not (skill.inline_shell or skill.allowed_tools or skill.hooks or skill.fork)


async def _load(ctx: ExtensionContext, winner: Match) -> list[Passage]:
    passage = await invoke(ctx, ctx.loadout.skills[winner.name], "", by="model")
    if not ctx.preview:
        ctx.notice(f"Loaded the skill {winner.name}, which was far ahead of the rest.")
    return [Passage("shortlist", tagged("shortlist", AUTO_LOADED, f"- {winner.name}")), passage]
