"""`lock`, `sync` and `import`."""

from ...display.report import Block, Report, Text
from ..parser.context import Context
from ..parser.spec import Argument, Command
from .wording import counted, outcome_table, typed, waiting_for_trust


def lock(context: Context) -> Report:
    """Pin every active plugin in this project's dsh.lock, for `sync` to restore elsewhere."""
    outcomes = context.market.lock()
    pinned = sum(one.status not in ("removed", "left out") for one in outcomes)
    changed = [one for one in outcomes if one.status != "unchanged" or one.message]
    summary = Text(f"dsh.lock pins {counted(pinned, 'plugin')}.", "success")
    blocks: list[Block] = [outcome_table(changed), summary] if changed else [summary]
    return Report([one.to_json() for one in outcomes], blocks)


def sync(context: Context, trust: bool) -> Report:
    """Fetch the plugins that dsh.lock pins, and check each against its hash."""
    market = context.market
    outcomes = market.sync(trust=trust, progress=context.progress)
    # The same words whether or not anything was fetched, so a notebook's output does not vary.
    blocks: list[Block] = [
        Text(f"In sync with dsh.lock: {counted(len(outcomes), 'plugin')}.", "success")
    ]
    blocks += [Text(f"{one.id}: {one.message}", "warning") for one in outcomes if one.message]
    for request in market.trust_requests([one.id for one in outcomes]):
        if request.lines and not request.trusted:
            blocks += waiting_for_trust(context, request)
    return Report([one.to_json() for one in outcomes], blocks)


def import_from(context: Context, tool: str) -> Report:
    """Bring over the sources and installs of Claude Code or the DSH market, reading only."""
    outcomes = context.market.import_from(tool, progress=context.progress)
    blocks: list[Block] = [outcome_table(outcomes) if outcomes else Text("It has no plugins.")]
    plugins = context.market.plugins(installed=True)
    if waiting := [one.id for one in plugins if one.needs_trust and not one.trusted]:
        granting = typed(context, f"trust {' '.join(waiting)}")
        blocks.append(
            Text(f"Trust is not imported. Review with `info`, then {granting}.", "warning")
        )
    failed = any(one.status == "failed" for one in outcomes)
    return Report([one.to_json() for one in outcomes], blocks, failed)


COMMANDS = (
    Command("lock", lock),
    Command("sync", sync, (Argument("--trust", "Also let their hooks and servers run.", "flag"),)),
    Command("import", import_from, (Argument("tool", "Whose.", choices=("claude", "dsh")),)),
)
