"""The commands that install, enable, configure and trust plugins."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...display.report import Block, Code, Report, Table, Text
from ...errors import DshError
from ...market.catalog.cards import problems
from ...market.results import OptionForm, PluginView, TrustRequest
from ..context import CommandContext
from ..engine import untrust_native
from ..parser.spec import Argument, command
from ..wording import (
    PLUGIN,
    PLUGINS,
    PROJECT,
    component_counts,
    diagnostic_lines,
    inline_command,
    installed_names,
    offered_names,
    short_commit,
    still_pinned,
    waiting_for_trust,
)
from .needs import missing_blocks


def _component_names(context: CommandContext) -> list[str]:
    return installed_names(context) + [
        f"{plugin.name}:{name}"
        for plugin in context.market.plugins(installed=True)
        for names in (plugin.components or {}).values()
        for name in names
    ]


_NAMES = Argument("name", "A plugin, or plugin:component.", "many", complete=_component_names)


@command(
    "install",
    Argument(
        "plugin",
        "The plugins, as name, name@source or a SRC. plugin:skill is that skill alone.",
        "many",
        complete=offered_names,
    ),
    Argument("--trust", "Also let their hooks and servers run.", "flag"),
    PROJECT,
)
def install(context: CommandContext, plugin: list[str], trust: bool, project: bool) -> Report:
    """Install plugins. Their text works at once, but hooks and servers wait for your trust."""
    market = context.market
    before = [] if project else [(one.id, one.components) for one in market.plugins(installed=True)]
    plugins = market.install(*plugin, trust=trust, project=project, progress=context.progress)
    blocks: list[Block] = []
    for one in plugins:
        is_known = (one.id, one.components) in before
        verb = "Pinned" if project else "You already have" if is_known else "Installed"
        pin = f" at {short_commit(one.commit)}" if one.commit else ""
        inside = component_counts(one.components) or "no components"
        blocks.append(Text(f"{verb} {one.id}{pin}: {inside}.", "success"))
        blocks += diagnostic_lines(each for each in one.diagnostics if each["severity"] == "error")
        blocks += _hints(one)
        if not context.as_json and (one.components or {}).get("skills"):
            blocks += missing_blocks(market.info(one.id))
        if one.trusted and one.needs_trust:
            blocks += [Text("Trusted to:"), Code("\n".join(market.trust_request(one.id).lines))]
            blocks += _loading_errors(context, one.id)
        elif one.needs_trust:
            blocks += waiting_for_trust(market.trust_request(one.id))
        if one.configurable and (form := market.option_form(one.id)).missing:
            blocks += _missing_options(_ask_for_options(context, form))
    return Report([one.to_json() for one in plugins], blocks)


@command("uninstall", replace(PLUGINS, count="many"), PROJECT)
def uninstall(context: CommandContext, plugin: list[str], project: bool) -> Report:
    """Uninstall plugins. Their data folders are kept."""
    ids = context.market.uninstall(*plugin, project=project)
    left = set() if project else set(context.market.installed())
    blocks = [Text(f"{'Unpinned' if project else 'Uninstalled'} {id}.", "success") for id in ids]
    blocks += still_pinned([id for id in ids if id in left])
    return Report({"uninstalled": ids}, blocks)


@command("enable", _NAMES)
def enable(context: CommandContext, name: list[str]) -> Report:
    """Enable a plugin, or one of its components as plugin:name."""
    return _switch_report("Enabled", name, context.market.enable(*name))


@command("disable", _NAMES)
def disable(context: CommandContext, name: list[str]) -> Report:
    """Disable a plugin, or one of its components as plugin:name. It stays installed."""
    return _switch_report("Disabled", name, context.market.disable(*name))


@command(
    "configure", PLUGIN, Argument("settings", "The options to set.", "any", metavar="KEY=VALUE")
)
def configure(context: CommandContext, plugin: str, settings: list[str]) -> Report:
    """Set a plugin's options as KEY=VALUE. With no values, a form asks and hides secrets."""
    if any("=" not in setting for setting in settings):
        raise DshError("A setting is written KEY=VALUE.", "An empty VALUE clears the option.")
    if settings:
        form = context.market.configure(plugin, dict(one.split("=", 1) for one in settings))
    else:
        form = _ask_for_options(context, context.market.option_form(plugin))
    rows = [
        (
            key,
            "(hidden)" if key in form.stored else str(form.values.get(key, "")),
            one["description"],
        )
        for key, one in form.schema["properties"].items()
    ]
    table = Table(("Option", "Value", "Description"), rows)
    shown = table if rows else Text(f"{form.id} has no options.")
    return Report(form.to_json(), [shown, *_missing_options(form)])


@command("trust", PLUGINS)
def trust(context: CommandContext, plugin: list[str]) -> Report:
    """Let plugins run their hooks and servers. With no plugin, trust this project's own."""
    market = context.market
    requests = [market.trust_request(name) for name in plugin] or [market.trust_request()]
    granted, blocks = [], list[Block]()
    for request in requests:
        if request.lines:
            request = market.trust(request.id if plugin else None, request.digest)
            blocks += [
                Text(f"Trusted {_trust_subject(request.id)} to:", "success"),
                _lines(request),
                *_loading_errors(context, request.id),
            ]
        else:
            blocks.append(Text(f"Nothing in {_trust_subject(request.id)} runs or connects."))
        granted.append(request.to_json())
    return Report(granted, blocks)


@command("untrust", replace(PLUGINS, help="Installed plugins, or the paths of native DSH plugins."))
def untrust(context: CommandContext, plugin: list[str]) -> Report:
    """Stop plugins' hooks and servers. With no plugin, stop this project's own."""
    ids = [id for name in plugin for id in _withdraw(context, name)] or [context.market.untrust()]
    blocks = [Text(f"Withdrew trust from {_trust_subject(id)}.", "success") for id in ids]
    return Report({"untrusted": ids}, blocks)


def _withdraw(context: CommandContext, name: str) -> list[str]:
    """Withdraw trust from the installed plugin and the native DSH plugin that `name` may mean."""
    market = context.market
    native = untrust_native(context, name)
    if native is None:
        return [market.untrust(name)]
    is_installed = any(name in (id, id.rpartition("@")[0]) for id in market.installed())
    return [native, market.untrust(name)] if is_installed else [native]


def _loading_errors(context: CommandContext, id: str) -> list[Block]:
    """Report what keeps a trusted plugin from running, such as npm packages that failed."""
    faults = (one for one in context.market.survey()[1] if one.path == id)
    return diagnostic_lines(problems(one for one in faults if one.severity == "error"))


def _lines(request: TrustRequest) -> Code:
    return Code("\n".join(request.lines))


def _trust_subject(id: str) -> str:
    return "this project" if id == "project" else id


def _hints(plugin: PluginView) -> Iterator[Block]:
    if not plugin.enabled:
        yield Text(f"It is disabled until {inline_command(f'enable {plugin.id}')}.", "warning")
    if plugin.update_available:
        yield Text(f"{inline_command(f'update {plugin.id}')} installs the newer version.", "muted")


def _switch_report(verb: str, names: Sequence[str], plugins: Sequence[PluginView]) -> Report:
    text = Text(f"{verb} {', '.join(names)}.", "success")
    return Report([plugin.to_json() for plugin in plugins], [text])


def _ask_for_options(context: CommandContext, form: OptionForm) -> OptionForm:
    from ...agent.types.frontend import Form

    properties = {
        key: {**one, "default": form.values[key]} if key in form.values else one
        for key, one in form.schema["properties"].items()
    }
    schema = {**form.schema, "properties": properties}
    answers = properties and context.ask(Form(f"Options of {form.id}", "", schema))
    given = {key: value for key, value in (answers or {}).items() if value != ""}
    return context.market.configure(form.id, given) if given else form


def _missing_options(form: OptionForm) -> list[Block]:
    asking = inline_command(f"configure {form.id}")
    text = f"It needs a value for {', '.join(form.missing)}. Give it with {asking}."
    return [Text(text, "warning")] if form.missing else []
