"""Describes one plugin in full, with a preview of each component."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...errors import NotFoundError
from ...formats.records import Hook, LspServer, McpServer
from ...formats.text.markdown import read_body
from ..needs.missing import missing_labels
from ..results import ComponentView, PluginDetail
from ..store.evaluations import last_evaluation
from ..store.records import Pin
from ..store.store import Store, find_id
from ..trust.describe import describe, describe_hook, describe_lsp, describe_mcp, escape_invisible
from .cards import active_components, body_tokens, card, components_by_key, listing_tokens
from .index import UnavailableError, find_offer, offers_of
from .listing import installed_views, plugin_views
from .pinned_plugin import PluginContent, make_pin, read_installed, read_pin

_DESCRIBERS: dict[type, Any] = {
    Hook: describe_hook,
    McpServer: describe_mcp,
    LspServer: describe_lsp,
}


def detail(store: Store, name: str) -> PluginDetail:
    try:
        id, pin, content = _open(store, name)
    except UnavailableError:
        views = {view.id: view for view in plugin_views(store)}
        return PluginDetail(**vars(views[find_id(name, views, "plugin", "`list`")]))
    installed, plugin = store.installed.get(id), content.plugin
    if installed:
        view = installed_views(store, [id])[0]
    else:
        view = offers_of(store, id.rpartition("@")[2]).plugins[pin.name]
        if view.remote:
            view = replace(view, **card(plugin), commit=pin.commit or None)
    previous = store.state.previous.get(id)
    active = active_components(content.components, installed) if installed else content.components
    missing = missing_labels(content.files.root, active.skills)
    return PluginDetail(
        **vars(view),
        namespace=plugin.namespace,
        url=pin.address,
        folder=pin.folder,
        root=str(content.files.root),
        homepage=plugin.homepage,
        license=plugin.license,
        keywords=list(plugin.keywords),
        dependencies=[f"{need.name} {need.version}".strip() for need in plugin.dependencies],
        previous_commit=previous.commit if previous else None,
        runs=describe(content.components),
        evaluation=last_evaluation(id),
        previews=tuple(
            _preview(key, group, not installed or installed.is_on(key), missing)
            for key, group in components_by_key(content.components).items()
        ),
    )


def preview(store: Store, name: str, key: str) -> str:
    _, _, content = _open(store, name)
    groups = components_by_key(content.components)
    keys = [known for known in groups if key in (known, known.partition("/")[2])]
    if not keys:
        raise NotFoundError("component", key, groups, f"`info {name}` lists them.")
    group = groups[keys[0]]
    if type(group[0]) in _DESCRIBERS:
        return summary(group)
    return read_body(content.files.root / group[0].path)


def summary(group: Sequence[Any]) -> str:
    """Return the description of the components of one key, or what a hook or a server runs."""
    if describer := _DESCRIBERS.get(type(group[0])):
        return "\n".join(escape_invisible(describer(component)) for component in group)
    return str(group[0].description)


def _open(store: Store, name: str) -> tuple[str, Pin, PluginContent]:
    if any(name in (*installed.ids, installed.pin.name) for installed in store.installed.values()):
        installed = store.find_installed(name)
        return installed.id, installed.pin, read_installed(store, installed)
    id, offered = find_offer(store, name)
    pin = make_pin(store, id, offered)
    return id, pin, read_pin(store, pin)


def _preview(
    key: str, group: Sequence[Any], enabled: bool, missing: Mapping[str, list[str]]
) -> ComponentView:
    kind, _, name = key.partition("/")
    first = group[0]
    cost = listing_tokens(first), body_tokens(first)
    return ComponentView(
        key,
        kind,
        name,
        summary(group),
        getattr(first, "path", ""),
        *cost,
        enabled,
        missing.get(name, []) if kind == "skills" else [],
    )
