"""`lock`, `sync` and `import` carry a set of plugins between machines and tools."""

from pathlib import Path

from ...display.report import Block, Report, Text
from ...market.store.lockfile import LOCK_NAME
from ...phrases import counted
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import inline_command, outcome_table, untrusted_summary


@command("lock")
def lock(context: CommandContext) -> Report:
    """Pin every active plugin in this project's dsh.lock, for `sync` to restore elsewhere."""
    outcomes = context.market.lock()
    pinned = sum(one.status not in ("removed", "left out") for one in outcomes)
    changed = [one for one in outcomes if one.status != "unchanged" or one.message]
    path = context.market.project / LOCK_NAME
    # The output is saved in notebooks that are shared, so it leaves out the user's name.
    place = Path("~", path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else path
    summary = Text(f"{place} pins {counted(pinned, 'plugin')}.", "success")
    blocks: list[Block] = [outcome_table(changed), summary] if changed else [summary]
    return Report([one.to_json() for one in outcomes], blocks)


@command("sync", Argument("--trust", "Also let their hooks and servers run.", "flag"))
def sync(context: CommandContext, trust: bool) -> Report:
    """Fetch the plugins that dsh.lock pins, and check each against its hash."""
    market = context.market
    outcomes = market.sync(trust=trust, progress=context.progress)
    if not outcomes and not (market.project / LOCK_NAME).exists():
        advice = f"There is no dsh.lock to sync yet. {inline_command('lock')} writes one."
        return Report([], [Text(advice, "muted")])
    # The text does not say whether anything was fetched, so a notebook's output never varies.
    blocks: list[Block] = [
        Text(f"In sync with dsh.lock: {counted(len(outcomes), 'plugin')}.", "success")
    ]
    blocks += [Text(f"{one.id}: {one.message}", "warning") for one in outcomes if one.message]
    blocks += untrusted_summary(context, {one.id for one in outcomes})
    return Report([one.to_json() for one in outcomes], blocks)


@command("import", Argument("tool", "The tool to import from.", choices=("claude", "dsh")))
def import_from(context: CommandContext, tool: str) -> Report:
    """Import the sources and installs of Claude Code or the DSH market, without changing them."""
    outcomes = context.market.import_from(tool, progress=context.progress)
    blocks: list[Block] = [outcome_table(outcomes) if outcomes else Text("It has no plugins.")]
    plugins = context.market.plugins(installed=True)
    if waiting := [one.id for one in plugins if one.needs_trust and not one.trusted]:
        granting = inline_command(f"trust {' '.join(waiting)}")
        blocks.append(
            Text(f"Trust is not imported. Review with `info`, then {granting}.", "warning")
        )
    failed = any(one.status == "failed" for one in outcomes)
    return Report([one.to_json() for one in outcomes], blocks, failed)
