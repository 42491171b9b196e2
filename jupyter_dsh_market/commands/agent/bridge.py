"""The command `bridge`, which shares Claude Code's own files with the model."""

from ...agent.context.claude_files import found_parts, locations
from ...agent.context.settings import BRIDGE_PARTS, ContextSettings
from ...display.report import Block, Report, Table, Text
from ...market.loadout.from_folders import bridge_switches, short_path
from ...system.files import preferences
from ..context import CommandContext
from ..parser.spec import Argument, command


@command(
    "bridge",
    Argument("switch", "Turn sharing on or off.", "optional", choices=("on", "off")),
    Argument("parts", "Change only these parts.", "any", choices=BRIDGE_PARTS),
)
def bridge(context: CommandContext, parts: list[str], switch: str = "") -> Report:
    """Share Claude Code's instructions, skills and memory with your model, or show the state."""
    if switch:
        with preferences().edit() as data:
            changed = dict.fromkeys(parts or BRIDGE_PARTS, switch == "on")
            data["bridge"] = bridge_switches() | changed
    settings, project = ContextSettings(config=context.market.config), context.market.project
    switches, found = bridge_switches(), set(found_parts(settings, project))
    places = locations(settings, project)
    state = {
        part: {"on": switches.get(part, False), "found": part in found, "path": str(path)}
        for part, path in places.items()
    }
    rows = [
        (
            part,
            Text("on", "success") if switches.get(part) else "off",
            short_path(path) + ("" if part in found else " (nothing there)"),
        )
        for part, path in places.items()
    ]
    blocks: list[Block] = [Table(("Part", "Shared", "Read from"), rows)]
    if switch == "off":
        blocks.append(Text("What was sent stays in its conversation until `reset`.", "muted"))
    return Report(state, blocks)
