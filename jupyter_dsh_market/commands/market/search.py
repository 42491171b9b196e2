"""`search`, `list`, `info` and `market` show which plugins are available."""

from collections.abc import Sequence

from ...display.report import Block, Code, Report, Table, Text
from ...market.catalog.skills import SkillView
from ...market.results import ComponentView, PluginDetail, PluginView
from ...phrases import counted
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import (
    NOUNS,
    component_counts,
    diagnostic_lines,
    inline_command,
    offered_names,
    one_line,
    plugin_status,
    short_commit,
    source_ids,
)
from .directory import marketplace_blocks
from .needs import missing_blocks

MAX_SKILLS = 8
MAX_ROWS = 300
"""A list shows at most this many rows. `--json` gives all of them."""


@command(
    "search",
    Argument("words", "The words to look for. The start of a word is enough.", "many"),
    Argument("--limit", "Show at most this many. The default is 20.", metavar="N", type=int),
)
def search(context: CommandContext, words: list[str], limit: int = 20) -> Report:
    """Search the plugins and skills of every source, and the directory of marketplaces."""
    market, query, limit = context.market, " ".join(words), max(limit, 0)
    found = market.search(query, limit)
    data = [plugin.to_json() for plugin in found]
    if context.as_json:
        return Report(data)
    skills, marketplaces = (
        market.search_skills(query, min(limit, MAX_SKILLS)),
        market.directory(query),
    )
    blocks: list[Block] = [*_skill_blocks(skills), _table(found)] if found else []
    if marketplaces:
        lead = "" if found else "No plugin matches in your sources. "
        blocks += [
            Text(f"{lead}You could add these marketplaces:"),
            *marketplace_blocks(marketplaces, words),
        ]
    elif not found:
        listing = inline_command("source directory")
        blocks = [
            Text(f"No plugin matches. Try other words, or see the marketplaces in {listing}.")
        ]
    return Report(data, blocks)


def _skill_blocks(skills: Sequence[SkillView]) -> list[Block]:
    rows = [
        (
            one.name,
            Text(one.plugin, "muted"),
            Text("installed" * one.installed, "success"),
            one_line(one.description),
        )
        for one in skills
    ]
    blocks: list[Block] = (
        [Table(("Skill", "Plugin", "Status", "Description"), rows)] if rows else []
    )
    if new := next((one for one in skills if not one.installed), None):
        installing = inline_command(f"install {new.id}")
        blocks.append(Text(f"Install one skill alone with {installing}.", "muted"))
    return blocks


@command(
    "list",
    Argument("--installed", "List only installed plugins.", "flag"),
    Argument(
        "--source", "List only the plugins of this source.", metavar="ID", complete=source_ids
    ),
)
def list_plugins(context: CommandContext, installed: bool = False, source: str = "") -> Report:
    """List the plugins that are available or installed."""
    plugins = context.market.plugins(installed=installed, source=source)
    data = [plugin.to_json() for plugin in plugins]
    if context.as_json:
        return Report(data)
    shown = sorted(plugins, key=lambda plugin: not plugin.installed)[:MAX_ROWS]
    summary = f"{counted(len(plugins), 'plugin')}, {sum(p.installed for p in plugins)} installed."
    if len(shown) < len(plugins):
        summary += f" The first {MAX_ROWS} are shown: narrow them with --source, or use `search`."
    if not plugins:
        summary += f" Find some with {inline_command('list' if installed else 'source add SRC')}."
    blocks: list[Block] = [_installed_table(shown) if installed else _table(shown)] if shown else []
    blocks += diagnostic_lines(
        context.market.faults({one.source for one in plugins if not one.installed})
    )
    return Report(data, [*blocks, Text(summary, "muted")])


@command(
    "info",
    Argument("plugin", "The plugin, as name, name@source or a SRC.", complete=offered_names),
    Argument("--show", "Print this component's text.", metavar="COMPONENT"),
)
def info(context: CommandContext, plugin: str, show: str = "") -> Report:
    """Show a plugin's components and their cost in tokens. This fetches a remote entry."""
    found = context.market.info(plugin, progress=context.progress)
    if show:
        text = context.market.preview(found.id, show)
        return Report({"id": found.id, "component": show, "text": text}, [Code(text, "markdown")])
    blocks: list[Block] = [Text(f"{found.id} {found.version}".strip(), "heading")]
    blocks += [Text(found.description)] if found.description else []
    blocks.append(Table((), [row for row in _facts(found) if row[1]]))
    if found.previews:
        columns = ("Component", "Kind", "Tokens listed", "Loaded", "Description")
        blocks.append(Table(columns, [_component_row(one) for one in found.previews]))
    blocks += missing_blocks(found)
    if found.runs and not found.trusted:
        blocks += [Text("These wait for your trust:", "warning"), Code("\n".join(found.runs))]
    return Report(found.to_json(), blocks + diagnostic_lines(found.diagnostics))


def _table(plugins: Sequence[PluginView]) -> Table:
    def about(plugin: PluginView) -> str:
        matches = f"\nMatches: {', '.join(plugin.matches)}" if plugin.matches else ""
        return one_line(plugin.description) + matches

    sources = {id: Text(id, "muted") for id in {one.source for one in plugins}}
    rows = [(one.name, sources[one.source], plugin_status(one), about(one)) for one in plugins]
    return Table(("Plugin", "Source", "Status", "Description"), rows)


def _installed_table(plugins: Sequence[PluginView]) -> Table:
    rows = [
        (
            one.id,
            one.version,
            short_commit(one.commit) or "live",
            plugin_status(one),
            component_counts(one.components, one.disabled),
        )
        for one in plugins
    ]
    return Table(("Plugin", "Version", "Pin", "Status", "Components"), rows)


def _facts(plugin: PluginDetail) -> list[tuple[str, str | Text]]:
    cost = plugin.tokens and f"about {counted(plugin.tokens, 'token')} to list its components"
    return [
        ("Status", plugin_status(plugin) if plugin_status(plugin).text else "not installed"),
        ("From", " ".join(filter(None, (plugin.url, plugin.folder)))),
        ("Pin" if plugin.installed else "Commit", plugin.commit or ""),
        ("Dialect", plugin.dialect),
        ("Category", plugin.category),
        ("Author", plugin.author),
        ("Licence", plugin.license),
        ("Home", plugin.homepage),
        ("Depends on", ", ".join(plugin.dependencies)),
        ("Cost", cost or ""),
        ("Last eval", _last_evaluation(plugin)),
    ]


def _last_evaluation(plugin: PluginDetail) -> str:
    if not (last := plugin.evaluation):
        return ""
    return (
        f"{last['with_skill']:.0%} with {last['subject']} and {last['without_skill']:.0%} without "
        f"it, in {counted(last['cases'], 'case')} on {last['model']} ({last['date']})."
        + ("" if last["is_clear"] else " The difference may be chance.")
        + ("" if last["commit"] == plugin.commit else " That was another version.")
    )


def _component_row(component: ComponentView) -> list[str | Text]:
    name = component.name if component.enabled else Text(f"{component.name} (disabled)", "muted")
    costs = [f"{count:,}" if count else "" for count in (component.tokens, component.body_tokens)]
    return [name, NOUNS[component.kind], *costs, one_line(component.description)]


@command("market")
def open_market(context: CommandContext) -> Report:
    """Browse, search and install plugins in the cell, as in the sidebar.

    Where there is no browser, this lists the plugins.
    """
    if not context.as_json and context.open_market():
        return Report(None)
    return list_plugins.run(context)
