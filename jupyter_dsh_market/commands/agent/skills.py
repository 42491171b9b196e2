"""`skill` lists the active skills and commands, shows one, or loads one into the conversation."""

from collections.abc import Sequence
from typing import Any

from ...agent.extensions.skills.rendering import assemble, file_of, substitution_for, text_variables
from ...display.report import Block, Code, Report, Table, Text
from ...errors import DshError
from ...formats.records import Skill
from ...market.loadout.build import resolve
from ...market.loadout.loadout import Active, Loadout
from ...market.needs.missing import missing_labels
from ..context import CommandContext
from ..market.needs import lacking_blocks
from ..parser.spec import Argument, command
from ..parser.words import as_typed, verbatim
from ..wording import inline_command, one_line


@command(
    "skill",
    Argument(
        "name",
        "The skill or command.",
        "optional",
        complete=lambda context: context.market.loadout().skills,
    ),
    Argument("arguments", "The value of its $ARGUMENTS.", "rest", "ARGS", type=verbatim),
    Argument("--show", "Show its text without loading or running it.", "flag"),
)
def skill(
    context: CommandContext, name: str | None, arguments: Sequence[str], show: bool = False
) -> Report:
    """List the active skills and commands, or load one into the conversation.

    Loading calls no model: the skill's text goes with your next prompt. A terminal command has no
    conversation, so there the text is printed.
    """
    loadout = context.market.loadout()
    if name is None:
        if show:
            raise DshError(
                "--show needs the name of a skill.", f"{inline_command('skill')} lists them."
            )
        return _listing(loadout)
    active = resolve(loadout.skills, name.removeprefix("/"), "skill")
    line = as_typed(arguments)
    if show or context.surface == "terminal":
        text = assemble(substitution_for(active, text_variables(active, loadout.project), line))
        blocks: list[Block] = [Text(str(file_of(active)), "muted"), Code(text, "markdown")]
        return Report(_data(active, loadout) | {"loaded": False, "text": text}, blocks)
    waiting = context.session.conversation.loaded.get(active.name)
    text = context.session.load_skill(active.name, line).text
    message = f"Loaded {active.name} ({len(text):,} characters). It goes with your next prompt."
    if waiting and waiting.text != text:
        message += f" It replaces the {active.name} that was waiting."
    data = _data(active, loadout) | {"loaded": True, "text": text}
    missing = missing_labels(active.origin.root, [active.component]).get(active.component.name, [])
    blocks = [Text(message, "success"), *lacking_blocks({active.name: missing} if missing else {})]
    return Report(data, blocks)


def _listing(loadout: Loadout) -> Report:
    hidden = (each for each in loadout.shadowed if isinstance(each.component, Skill))
    everything = {id(each): each for each in (*loadout.skills.values(), *hidden)}.values()
    data = [_data(active, loadout) for active in everything]
    if not data:
        return Report(
            data, [Text(f"No skill is active. Find one: {inline_command('search WORDS')}")]
        )
    rows = [(each["name"], one_line(each["description"]), _notes(each)) for each in data]
    return Report(data, [Table(("Skill", "Description", "Notes"), rows)])


def _data(active: Active[Skill], loadout: Loadout) -> dict[str, Any]:
    own = active.component
    holder = loadout.skills[active.name]
    winner = loadout.skills.get(own.name) if holder is active else holder
    return {
        "name": active.name,
        "kind": own.kind,
        "description": own.description,
        "argument_hint": own.argument_hint,
        "origin": active.origin.id,
        "path": str(file_of(active)),
        "user_invocable": own.user_invocable,
        "model_invocable": own.model_invocable,
        "waits_for_trust": not active.origin.trusted
        and bool(own.inline_shell or own.allowed_tools or own.hooks),
        "active": holder is active,
        "shadowed_by": None if winner in (None, active) else str(file_of(winner or active)),
    }


def _notes(skill: dict[str, Any]) -> Text:
    shadowed = "bare name taken by" if skill["active"] else f"in {skill['origin']}, shadowed by"
    remarks = (
        skill["kind"] == "command" and "command",
        skill["argument_hint"] and f"takes {one_line(skill['argument_hint'], 60)}",
        not skill["model_invocable"] and "user only",
        not skill["user_invocable"] and "model only",
        skill["waits_for_trust"] and "part of it waits for trust",
        skill["shadowed_by"] and f"{shadowed} {skill['shadowed_by']}",
    )
    return Text("; ".join(remark for remark in remarks if remark), "muted")
