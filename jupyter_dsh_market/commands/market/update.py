"""`update` and `rollback` move plugins between pins, and `gc` deletes unused files."""

from dataclasses import replace

from ...display.report import Block, Code, Report, Table, Text, Tone
from ...market.results import Update
from ...phrases import counted
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import NOUNS, PLUGIN, PLUGINS, PROJECT, inline_command, short_commit

CHANGES_SHOWN = 12
"""This limits the changed text components and files. Changes to what runs are all shown."""

_TEXT_KINDS = ("skills", "commands", "agents", "rules", "files")


@command(
    "update",
    replace(PLUGINS, help="The plugins to update. The default is all."),
    Argument("--dry-run", "Only show what would change.", "flag"),
    Argument("--trust", "Trust the new content of trusted plugins without asking.", "flag"),
    PROJECT,
    Argument("--diff", "Show every changed line.", "flag"),
)
def update(
    context: CommandContext,
    plugin: list[str],
    dry_run: bool,
    trust: bool,
    project: bool,
    diff: bool,
) -> Report:
    """Move plugins to the commit that their source now offers, and show what changes."""

    def approve(offer: Update) -> bool:
        return trust or context.confirm(f"Trust the update of {offer.id}?", _changes(offer, diff))

    market = context.market
    updates = market.update(
        *plugin, dry_run=dry_run, trust=approve, project=project, progress=context.progress
    )
    blocks = [block for one in updates for block in _update_blocks(one, diff, project)]
    if current := sum(one.status == "current" for one in updates):
        blocks.append(Text(f"{counted(current, 'plugin')} already up to date.", "muted"))
    if not project and any(
        p.project and p.update_available for p in market.plugins(installed=True)
    ):
        moving = inline_command("update --project")
        blocks.append(
            Text(f"In this project dsh.lock keeps its own pins. {moving} moves them.", "warning")
        )
    failed = any(one.status == "failed" for one in updates)
    return Report(
        [one.to_json() for one in updates], blocks or [Text("Nothing to update.")], failed
    )


@command("rollback", PLUGIN, PROJECT)
def rollback(context: CommandContext, plugin: str, project: bool) -> Report:
    """Return a plugin to the pin that it had before its last update."""
    view = context.market.rollback(plugin, project=project, progress=context.progress)
    pin = next((one for one in view.pins if one.project == project), view)
    text = f"Rolled {view.id} back to {short_commit(pin.commit) or 'its folder'}."
    if view.project and not project:
        text += f" In this project, dsh.lock keeps {short_commit(view.commit)}."
    return Report(view.to_json(), [Text(text, "success")])


@command("gc")
def gc(context: CommandContext) -> Report:
    """Delete the checkouts and caches that no source, pin or project uses."""
    freed = context.market.gc()
    checkouts = f"{counted(freed.checkouts, 'checkout')} and " if freed.checkouts else ""
    text = f"Freed {freed.bytes / 1e6:.1f} MB, from {checkouts}unused caches."
    return Report(freed.to_json(), [Text(text, "success")])


def _update_blocks(one: Update, diff: bool, project: bool) -> list[Block]:
    if one.status == "current":
        return []
    if one.status == "failed":
        return [Text(f"{one.id} could not be updated. {one.message}", "error")]
    old, new = (
        f"{version} {short_commit(commit)}".strip() or "its folder"
        for version, commit in (
            (one.old_version, one.old_commit),
            (one.new_version, one.new_commit),
        )
    )
    verb = {"updated": "Updated", "available": "Would update", "held": "Did not update"}[one.status]
    tone: Tone = "success" if one.status == "updated" else "warning"
    heading = Text(f"{verb} {one.id} from {old} to {new}. {one.message}".strip(), tone)
    blocks = [heading, *_changes(one, diff)]
    if one.needs_trust and one.status != "updated":
        command = f"update {one.id} --trust{' --project' if project else ''}"
        blocks.append(
            Text(f"To install it, run {inline_command(command)}. --diff shows every line.", "muted")
        )
    return blocks


def _changes(one: Update, diff: bool) -> list[Block]:
    executable = [change for change in one.changes if change.kind not in _TEXT_KINDS]
    texts = [change for change in one.changes if change.kind in _TEXT_KINDS]
    lines = []
    for change in executable:
        lines.append(f"  {NOUNS[change.kind]} {change.name}: {change.change}")
        lines += [f"-   {line}" for line in change.before.splitlines()]
        lines += [f"+   {line}" for line in change.after.splitlines()]
    blocks: list[Block] = [Code("\n".join(lines), "diff")] if lines else []
    # A changed script matters more than changed prose.
    texts.sort(key=lambda change: change.kind != "files" or not one.runs)
    rows: list[tuple[str, str, str]] = [
        (change.change, NOUNS[change.kind], change.name) for change in texts
    ]
    if len(rows) > CHANGES_SHOWN and not diff:
        rows[CHANGES_SHOWN:] = [("…", "", f"and {len(rows) - CHANGES_SHOWN} more")]
    blocks += [Table((), rows)] if rows else []
    return blocks + ([Code(one.diff, "diff")] if diff and one.diff else [])
