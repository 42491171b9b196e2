"""The phrases, tables, arguments and completions that several commands share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ..display.report import Block, Code, Table, Text, Tone
from ..market.results import Outcome, PluginView, Problem, TrustRequest
from ..phrases import counted, listed
from ..remedies import CommandLine
from .context import CommandContext
from .parser.spec import Argument

NOUNS = {
    "skills": "skill",
    "commands": "command",
    "agents": "subagent",
    "rules": "rule",
    "hooks": "hook",
    "mcp_servers": "MCP server",
    "lsp_servers": "LSP server",
    "grants": "inline shell and grants of",
    "files": "file",
}
_NO_STATUS = Text("")


def short_commit(commit: str | None) -> str:
    return (commit or "")[:8]


def one_line(text: str, width: int = 100) -> str:
    """Put `text` on one line, and shorten it to `width` characters."""
    line = " ".join(text[: 2 * width].split())
    return line if len(line) <= width else f"{line[: width - 1].rstrip()}…"


def inline_command(command: str) -> str:
    """Spell a command for this surface, in backticks, to go inside a sentence."""
    return f"`{CommandLine(command)}`"


def component_counts(
    components: Mapping[str, Sequence[str]] | None, disabled: Collection[str] = ()
) -> str:
    """Count the components of each kind that are on, and then those that are `disabled`."""
    if components is None:
        return "not fetched"
    on = {
        kind: sum(f"{kind}/{name}" not in disabled for name in names)
        for kind, names in components.items()
    }
    counts = [counted(number, NOUNS[kind]) for kind, number in on.items() if number]
    return ", ".join(counts + ([f"{len(disabled)} disabled"] if disabled else []))


def plugin_status(plugin: PluginView) -> Text:
    if not plugin.installed:
        return _NO_STATUS if plugin.installable else Text("unavailable", "error")
    has_errors = any(each["severity"] == "error" for each in plugin.diagnostics)
    notes = {
        "project": plugin.project,
        "untrusted": plugin.needs_trust and not plugin.trusted,
        "update": plugin.update_available,
        "needs options": bool(plugin.missing_options),
        "not fetched": plugin.needs_fetch,
        "errors": has_errors and not plugin.needs_fetch,
    }
    said = [note for note, holds in notes.items() if holds]
    tone: Tone = "warning" if set(said) - {"project"} else "success"
    if plugin.disabled:
        said.append(f"{counted(len(plugin.disabled), 'component')} off")
    state = "installed" if plugin.enabled else "disabled"
    return Text(", ".join([state, *said]), tone if plugin.enabled else "muted")


def diagnostic_lines(diagnostics: Iterable[Problem]) -> list[Block]:
    return [
        Text(
            f"{each['path']}: {each['message']} {each['remedy']}".strip(),
            "error" if each["severity"] == "error" else "warning",
        )
        for each in diagnostics
    ]


def outcome_table(outcomes: Sequence[Outcome]) -> Table:
    tones: dict[str, Tone] = {
        "unchanged": "muted",
        "failed": "error",
        "removed": "warning",
        "left out": "warning",
    }
    return Table(
        ("Name", "Result", "At", ""),
        [
            (
                one.id,
                Text(one.status, tones.get(one.status, "success")),
                short_commit(one.commit),
                one.message,
            )
            for one in outcomes
        ],
    )


def waiting_for_trust(request: TrustRequest) -> list[Block]:
    granting = inline_command(f"trust {request.id}")
    return [Text(f"These wait for {granting}:", "warning"), Code("\n".join(request.lines))]


def untrusted_summary(context: CommandContext, ids: Collection[str]) -> list[Text]:
    """Name in one line those of these plugins whose hooks or servers wait for trust, if any do."""
    plugins = (each for each in context.market.plugins(installed=True) if each.id in ids)
    if not (waiting := [each.id for each in plugins if each.needs_trust and not each.trusted]):
        return []
    name = waiting[0] if len(waiting) == 1 else "PLUGIN"
    off = f"The hooks and servers of {listed(waiting)} wait for {inline_command(f'trust {name}')}."
    return [Text(f"{off} {inline_command(f'info {name}')} shows what they run.", "warning")]


def still_pinned(ids: Iterable[str]) -> list[Text]:
    unpinning = {id: inline_command(f"uninstall {id} --project") for id in ids}
    return [
        Text(f"dsh.lock still pins {id} here. {command} unpins it.", "warning")
        for id, command in unpinning.items()
    ]


def source_ids(context: CommandContext) -> list[str]:
    return [source.id for source in context.market.sources()]


def offered_names(context: CommandContext) -> list[str]:
    return _names(context.market.plugins())


def installed_names(context: CommandContext) -> list[str]:
    return _names(context.market.plugins(installed=True))


def _names(plugins: Sequence[PluginView]) -> list[str]:
    """Name each plugin by its bare name, or by its id if several plugins share that name."""
    ids: dict[str, list[str]] = {}
    for plugin in plugins:
        ids.setdefault(plugin.name, []).append(plugin.id)
    return [word for name, own in ids.items() for word in (own if len(own) > 1 else [name])]


PLUGIN = Argument("plugin", "The name of an installed plugin.", complete=installed_names)
PLUGINS = replace(PLUGIN, help="The names of installed plugins.", count="any")
PROJECT = Argument("--project", "Change this project's dsh.lock, not your own installs.", "flag")
