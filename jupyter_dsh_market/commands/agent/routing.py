"""`route` and `context` show what the model would be told, and why."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...agent.context.breakdown import pieces, sizes
from ...agent.context.router import Match, SkillRouter
from ...agent.context.settings import ContextSettings
from ...agent.context.skill_use import SkillUse, skill_uses
from ...agent.context.triggers import read_triggers
from ...agent.types.messages import BYTES_PER_TOKEN, Input
from ...config import typed_path
from ...display.report import Bar, Block, Code, Report, Table, Text
from ...errors import DshError, NotFoundError
from ...market.loadout.build import resolve
from ...search import RELATED
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..parser.words import free_text, verbatim

WORDS_SHOWN = 5


@command(
    "route",
    Argument("prompt", "The prompt to try.", "any", type=verbatim),
    Argument(
        "--check", "Test a file of prompts against the skills they should bring up.", metavar="FILE"
    ),
    Argument("--skill", "The skill that the file tests, if it names none.", metavar="NAME"),
    Argument("--limit", "Offer at most this many skills.", metavar="N", type=int),
)
def route(
    context: CommandContext, prompt: list[str], check: str = "", skill: str = "", limit: int = 0
) -> Report:
    """Show which skills a prompt would bring up, and why. No model is called."""
    limit = max(limit, 0) or ContextSettings(config=context.market.config).shortlist
    if bool(check) == bool(prompt):
        raise DshError("`route` takes either a prompt or `--check FILE`.")
    if check:
        return _check(context, typed_path(check), skill, limit)
    loadout, router = context.market.loadout(), SkillRouter()
    ranking = router.rank(loadout, free_text(prompt), limit)
    matches, offered = ranking.matches, ranking.is_offered
    rows = [(match.name, f"{match.score:.2f}", _why(match)) for match in matches]
    covers = f"The best of them covers {ranking.coverage:.0%} of the prompt"
    if offered:
        conclusion = Text(f"These would be offered. {covers}.", "success")
    elif matches:
        conclusion = Text(
            f"Nothing would be offered. These are the nearest. {covers}, "
            "which is too little at these scores."
        )
    else:
        conclusion = Text("Nothing would be offered: no active skill shares a word with it.")
    data = [asdict(match) for match in matches] if offered else []
    return Report(
        data, [conclusion, Table(("Skill", "Score", "Why"), rows)] if rows else [conclusion]
    )


def _why(match: Match) -> str:
    shares = [f"{word} {share:.2f}" for word, share in list(match.words.items())[:WORDS_SHOWN]]
    related = match.score - sum(match.words.values()) - RELATED * match.named
    named = [f"its name {RELATED}"] if match.named else []
    return ", ".join([*named, *shares, f"related skills {abs(related):.2f}"])


def _check(context: CommandContext, path: Path, skill: str, limit: int) -> Report:
    loadout, router = context.market.loadout(), SkillRouter()
    results: list[dict[str, Any]] = []
    for trigger in read_triggers(path, skill):
        name = resolve(loadout.skills, trigger.skill, "skill").name
        offered = [match.name for match in router.route(loadout, trigger.prompt, limit)]
        passed = (name in offered) == trigger.expected
        results.append({**asdict(trigger), "skill": name, "offered": offered, "passed": passed})
    rows = [
        (
            Text("pass", "success") if each["passed"] else Text("FAIL", "error"),
            f"{'should' if each['expected'] else 'should not'} offer {each['skill']}",
            each["prompt"],
            ", ".join(each["offered"]) or "nothing",
        )
        for each in results
    ]
    passes = sum(each["passed"] for each in results)
    table = Table(("Result", "Expected", "Prompt", "Offered"), rows)
    total = Text(f"{passes} of {len(results)} prompts pass.")
    return Report(results, [table, total], failed=passes < len(results))


@command(
    "context",
    Argument("prompt", "Include what this prompt would add.", "any", type=verbatim),
    Argument("--text", "Show the exact text.", "flag"),
    Argument("--origin", "Show the exact text of one part.", metavar="NAME"),
)
def show_context(
    context: CommandContext, prompt: list[str], text: bool, origin: str = ""
) -> Report:
    """Show what the next request contains, and which skills were offered and loaded so far."""
    session = context.session
    found = pieces(session.preview(free_text(prompt)))
    shares = sizes(found)
    if origin and origin not in shares:
        raise NotFoundError("origin", origin, shares, f"The request has {', '.join(shares)}.")
    total = sum(shares.values())
    tokens = round(total / BYTES_PER_TOKEN)
    uses = _uses(context)
    skills = [{"name": name, "offered": use.offered, **asdict(use)} for name, use in uses.items()]
    data = {"bytes": total, "tokens": tokens, "origins": shares, "skills": skills}
    blocks: list[Block] = [
        Text(f"The next request holds {total:,} bytes, about {tokens:,} tokens.", "heading"),
        Bar(list(shares.items()), "bytes"),
    ]
    if not (text or origin):
        hint = Text("`--text` shows all of it, and `--origin NAME` one part.", "muted")
        return Report(data, [*blocks, *_skill_blocks(uses), hint])
    chosen = [piece for piece in found if origin in ("", piece.origin)]
    for piece in chosen:
        blocks += [Text(piece.origin, "muted"), Code(piece.text)]
    return Report({**data, "text": [piece._asdict() for piece in chosen]}, blocks)


def _uses(context: CommandContext) -> dict[str, SkillUse]:
    """Count how each active skill was used in the conversation, including compacted turns."""
    conversation, skills = context.session.conversation, context.market.loadout().skills
    history = [message for entry in conversation.entries for message in entry.messages]
    waiting = Input(passages=tuple(conversation.loaded.values()))
    starters = {
        name
        for name, active in skills.items()
        if active.origin.components.start_skill == active.component.name
    }
    return {name: SkillUse() for name in skills} | skill_uses([*history, waiting], starters)


def _skill_blocks(uses: dict[str, SkillUse]) -> Sequence[Block]:
    rows = [
        (
            name,
            _list_counts(listed=use.listed, shortlisted=use.shortlisted, found_by_search=use.found),
            _list_counts(
                by_the_model=use.by_model, by_you=use.by_user, automatically=use.automatically
            ),
        )
        for name, use in sorted(uses.items(), key=lambda item: not item[1].loaded)
        if use.offered or use.loaded
    ]
    blocks: list[Block] = [Table(("Skill", "Offered", "Loaded"), rows)] if rows else []
    if rest := len(uses) - len(rows):
        blocks.append(Text(f"Neither offered nor loaded so far: {rest} of {len(uses)} skills."))
    return blocks


def _list_counts(**counts: int) -> str:
    words = (
        name.replace("_", " ") + (f" ×{n}" if n > 1 else "") for name, n in counts.items() if n
    )
    return ", ".join(words) or "no"
