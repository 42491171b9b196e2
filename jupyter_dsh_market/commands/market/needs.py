"""`needs` says which packages and programs skills lack here, and installs the packages."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from ...display.report import Block, Report, Table, Text
from ...errors import DshError, NotFoundError
from ...market.loadout.build import resolve
from ...market.loadout.loadout import Loadout
from ...market.needs import pip
from ...market.needs.missing import label, missing_needs, required
from ...market.results import PluginDetail
from ...phrases import counted
from ...remedies import CommandLine
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import inline_command, installed_names, one_line

MOST_SKILLS = 10
"""`install` and `info` list the needs of at most this many skills."""


@command(
    "needs",
    Argument(
        "name",
        "A skill or an installed plugin. The default is every active skill.",
        "any",
        complete=lambda context: [*context.market.loadout().skills, *installed_names(context)],
    ),
    Argument("--install", "Show what pip would change, ask, and then install.", "flag"),
    Argument("--optional", "Include what only some uses of a skill need.", "flag"),
    Argument("--yes", "With --install, do not ask.", "flag"),
)
def needs(
    context: CommandContext, name: list[str], install: bool, optional: bool, yes: bool
) -> Report:
    """Say which packages and programs skills need that this Python environment lacks."""
    loadout = context.market.loadout()
    chosen = [skill for one in name for skill in _skills_named(loadout, one)]
    lacking = {}
    for skill in chosen if name else loadout.skills:
        active = loadout.skills[skill]
        for found in missing_needs(active.origin.root, [active.component]).values():
            if found := found if optional else required(found):
                lacking[skill] = found
    every = [need for found in lacking.values() for need in found]
    packages = list(dict.fromkeys(need.requirement for need in every if need.requirement))
    data = {"missing": {skill: list(map(asdict, found)) for skill, found in lacking.items()}}
    if not lacking:
        nothing = Text("This Python environment has all that these skills need.", "success")
        return Report(data, [nothing])
    others = ", ".join(dict.fromkeys(label(need) for need in every if not need.requirement))
    by_hand = [Text(f"You have to install these yourself: {others}.", "warning")] if others else []
    if install and packages:
        changes, blocks = _install(context, packages, yes)
        return Report({**data, "installed": changes}, [*blocks, *by_hand])
    blocks = [_table({skill: list(map(label, found)) for skill, found in lacking.items()})]
    if packages:
        line = CommandLine("needs", *name, *["--optional"] * optional, "--install")
        blocks.append(Text(f"`{line}` installs the packages into {sys.prefix}.", "muted"))
    return Report(data, [*blocks, *by_hand])


def missing_blocks(plugin: PluginDetail) -> list[Block]:
    """Say what the enabled skills of a plugin lack here."""
    lacking = {
        f"{plugin.namespace}:{one.name}": one.missing
        for one in plugin.previews
        if one.missing and one.enabled
    }
    return lacking_blocks(lacking, plugin.installed)


def lacking_blocks(lacking: Mapping[str, Sequence[str]], installed: bool = True) -> list[Block]:
    if not lacking:
        return []
    shown = dict(list(lacking.items())[:MOST_SKILLS])
    line = CommandLine("needs", next(iter(shown)) if len(lacking) == 1 else "SKILL", "--install")
    advice = f"{'' if installed else 'Once it is installed, '}`{line}` adds the packages."
    if more := len(lacking) - len(shown):
        advice += f" {inline_command('needs')} lists {counted(more, 'more skill')}."
    return [_table(shown), Text(advice, "warning")]


def _table(lacking: Mapping[str, Sequence[str]]) -> Table:
    rows = [(skill, one_line(", ".join(labels), 400)) for skill, labels in lacking.items()]
    return Table(("Skill", "Missing here"), rows)


def _skills_named(loadout: Loadout, name: str) -> list[str]:
    try:
        return [resolve(loadout.skills, name, "skill").name]
    except NotFoundError:
        own = [one for one in loadout.origins if name in (one.id, one.id.rpartition("@")[0])]
        if not own:
            raise
        return [skill for skill, active in loadout.skills.items() if active.origin in own]


def _install(
    context: CommandContext, packages: Sequence[str], yes: bool
) -> tuple[list[dict[str, str]], list[Block]]:
    context.progress("Asking pip what it would change")
    changes = pip.plan(packages)
    if not changes:
        raise DshError(
            f"pip finds {', '.join(packages)} installed, but this process does not.",
            "Restart the kernel.",
        )
    rows = [
        (
            one.name,
            Text(one.before or "not installed", "warning" if one.before else "muted"),
            one.after,
        )
        for one in changes
    ]
    plan: list[Block] = [Table(("Package", "Now", "Afterwards"), rows)]
    plan += [Text(sentence, "warning") for sentence in pip.conflicts(changes)]
    what = f"{counted(len(changes), 'package')} into {sys.prefix}"
    context.show(plan)
    if not yes and not context.confirm(f"Install {what}?"):
        declined = Text("Nothing was installed. To install with no question, add --yes.")
        return [], [declined]
    context.progress("Installing")
    pip.apply(changes)
    blocks: list[Block] = [Text(f"Installed {what}.", "success")]
    if replaced := ", ".join(one.name for one in changes if one.before):
        blocks.append(Text(f"Restart the kernel if it has already imported {replaced}.", "warning"))
    return list(map(asdict, changes)), blocks
