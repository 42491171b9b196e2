"""Sends Cursor's rules, Kimi's system prompts, and skills that `paths` ties to files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ....errors import DshError
from ....formats.records import Rule
from ....formats.text.globs import expand_braces
from ....market.loadout.loadout import Active, Origin
from ...context.mentions import mentions
from ...context.passages import entry, sent_names, tagged, with_retractions
from ...permissions.path_rules import PathPattern, absolute
from ...permissions.targets import real, target
from ...types.extension import ExtensionContext, Passage
from ...types.tool import Call
from .invocation import render_body
from .rendering import file_of

DESCRIPTION_CHARACTERS = 250


def for_prompt(ctx: ExtensionContext, prompt: str) -> list[Passage]:
    """Return the rules that apply from the start of a turn, and retract those that are gone."""
    loadout, sent = ctx.loadout, sent_names(ctx, "rule")
    held = [each for each in loadout.rules.values() if each.component.always or each.name in sent]
    current = [
        *(
            _passage(origin.id, origin.components.system_prompt)
            for origin in loadout.origins
            if origin.components.system_prompt and _may_send(ctx, origin)
        ),
        *_texts(ctx, held),
    ]
    mentioned = [absolute(name, ctx.cwd) for each in mentions(prompt) for name in each.names]
    return [
        *with_retractions(ctx, "rule", current),
        *(passage for path in mentioned for passage in _for_file(ctx, path)),
        *_on_request(ctx),
    ]


def for_call(call: Call[ExtensionContext]) -> list[Passage]:
    opens_file = call.tool.path_argument and not call.tool.searches
    return _for_file(call.ctx, target(call)) if opens_file else []


def for_mention(ctx: ExtensionContext, name: str) -> Passage | None:
    """Return the rule that `@name` asks for, if there is one."""
    for active in ctx.loadout.rules.values():
        if name in (active.name, active.component.name):
            return next(iter(_texts(ctx, [active])), None)
    return None


def _may_send(ctx: ExtensionContext, origin: Origin) -> bool:
    """Apply the permission rules for Read, because a manifest can name any file as a prompt."""
    for name in origin.components.prompt_files:
        path = origin.root / name
        if ctx.file_rules().restriction("Read", path, real(path)):
            ctx.notice(f"The prompt of {origin.id} is left out: a rule guards {name}.", "warning")
            return False
    return True


def _for_file(ctx: ExtensionContext, path: Path) -> list[Passage]:
    project, rules = ctx.loadout.project, ctx.loadout.rules.values()

    def covers(name: str, globs: Sequence[str]) -> bool:
        for glob in globs:
            try:
                patterns = [
                    PathPattern(g, project, project, wide=False) for g in expand_braces(glob)
                ]
            except DshError as error:
                ctx.notice(f"A glob of {name} is ignored: {error}", "warning")
                continue
            if any(pattern.matches(path, folder=False) for pattern in patterns):
                return True
        return False

    passages = _texts(ctx, (each for each in rules if covers(each.name, each.component.globs)))
    for name, active in ctx.loadout.skills.items():
        skill = active.component
        if skill.paths and skill.model_invocable and covers(name, skill.paths):
            line = entry(name, skill.description, DESCRIPTION_CHARACTERS)
            text = tagged("skills", "For the Skill tool, with files like this one:", line)
            passages.append(Passage("skills", text, f"paths:{name}"))
    return passages


def _on_request(ctx: ExtensionContext) -> list[Passage]:
    lines = [
        entry(str(file_of(each)), each.component.description, DESCRIPTION_CHARACTERS)
        for each in ctx.loadout.rules.values()
        if each.component.description and not each.component.always
    ]
    text = tagged("rules", "Read one of these when it bears on the task:", *lines)
    listing = [Passage("rule", text, "rules:listed")] if lines else []
    return with_retractions(ctx, "rules", listing)


def _texts(ctx: ExtensionContext, rules: Iterable[Active[Rule]]) -> list[Passage]:
    passages = []
    for active in rules:
        try:
            passages.append(_passage(active.name, render_body(ctx, active)))
        except DshError as error:  # Other plugins must still get their rules.
            ctx.notice(str(error), "warning")
    return passages


def _passage(name: str, text: str) -> Passage:
    return Passage("rule", tagged("rule", text, name=name), f"rule:{name}")
