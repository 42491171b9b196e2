"""Summarises a plugin for lists, and gives each of its components a key, `kind/name`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...errors import DshError
from ...formats.records import Components, Diagnostic, Hook, Plugin, Rule, Skill, Subagent
from ..results import Problem
from ..store.store import InstalledPlugin
from ..trust.describe import needs_trust

KINDS = ("skills", "commands", "agents", "rules", "hooks", "mcp_servers", "lsp_servers")
BYTES_PER_TOKEN = 4


def card(plugin: Plugin) -> dict[str, Any]:
    """Return the fields of a `PluginView` that are the same for every user."""
    texts = ("description", "title", "version", "author", "category", "dialect")
    fields = {name: value for name in texts if (value := getattr(plugin, name))}
    fields |= {"installable": plugin.installable, "diagnostics": problems(plugin.diagnostics)}
    if (components := plugin.components) is not None:
        fields |= {
            "components": {
                kind: list(dict.fromkeys(map(name_of, getattr(components, kind)))) for kind in KINDS
            },
            "tokens": total_tokens(components),
            "needs_trust": needs_trust(components),
            "configurable": bool(plugin.options),
        }
    return fields


def problems(diagnostics: Iterable[Diagnostic]) -> list[Problem]:
    return [
        {"path": one.path, "message": one.message, "remedy": one.remedy, "severity": one.severity}
        for one in diagnostics
    ]


def name_of(component: Any) -> str:
    """Return a component's name. A hook goes by its event, so one event's hooks share a switch."""
    return str(component.event if isinstance(component, Hook) else component.name)


def keyed_components(components: Components | None) -> Iterator[tuple[str, Any]]:
    for kind in KINDS:
        for component in getattr(components, kind, ()):
            yield f"{kind}/{name_of(component)}", component


def components_by_key(components: Components | None) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for key, component in keyed_components(components):
        groups.setdefault(key, []).append(component)
    return groups


def active_components(components: Components, installed: InstalledPlugin) -> Components:
    """Return the components of an installed plugin that are switched on."""
    if not installed.disabled and not installed.only:
        return components
    kept: dict[str, Any] = {
        kind: tuple(
            one for one in getattr(components, kind) if installed.is_on(f"{kind}/{name_of(one)}")
        )
        for kind in KINDS
    }
    if not installed.is_on(f"skills/{components.start_skill}"):
        kept["start_skill"] = ""
    if installed.only:
        kept["system_prompt"] = ""
    return replace(components, **kept)


def total_tokens(components: Components) -> int:
    """Estimate what these components cost in every request."""
    always = len(components.system_prompt.encode()) // BYTES_PER_TOKEN
    return always + sum(listing_tokens(item) for _, item in keyed_components(components))


def listing_tokens(component: object) -> int:
    """Estimate what the component costs in every request, before it is loaded."""
    if not isinstance(component, Skill | Subagent | Rule):
        return 0
    if isinstance(component, Skill) and not component.model_invocable:
        return 0
    if isinstance(component, Rule) and component.always:
        return body_tokens(component)
    return len(f"- {component.name}: {component.description}\n".encode()) // BYTES_PER_TOKEN


def body_tokens(component: object) -> int:
    return -(-getattr(component, "size", 0) // BYTES_PER_TOKEN)


def error_problems(id: str, error: DshError) -> list[Problem]:
    return problems([Diagnostic(id, error.cause, error.remedy, "error")])
