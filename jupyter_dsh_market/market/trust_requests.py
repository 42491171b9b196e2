"""Granting and withdrawing trust, for a plugin or for the project's own files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..errors import DshError
from ..system.hashing import hash_values
from .catalog.pinned_plugin import displaced, grants_for, is_trusted, read_held
from .loadout.from_folders import Declarations, Workspace, project_declarations
from .results import TrustRequest
from .store.store import Store
from .trust.describe import describe, visible

Asked = tuple[TrustRequest, Mapping[str, Sequence[str]]]
"""A request, and the keys and hashes that granting it records."""

PROJECT = "project"
_SETTINGS = {
    "allow": "allows without asking",
    "model": "chooses the model",
    "base_url": "sends your prompts and $DSH_API_KEY to",
}


def ask(market: Workspace, store: Store, plugin: str | None) -> Asked:
    """With no plugin, it is about the project's own files."""
    if plugin is not None:
        return for_plugin(store, plugin)
    return for_project(project_declarations(market))


def for_plugin(store: Store, name: str) -> Asked:
    held = store.find_held(name)
    content = read_held(store, held)
    trusted = is_trusted(store, held.id, content)
    lines = describe(content.components) + _covered(content.scripts)
    for _, own in () if trusted else displaced(store, held):
        lines += [f"stops, in this project, your own {line}" for line in describe(own.components)]
    request = TrustRequest(held.id, content.digest, lines, trusted)
    return request, {held.id: grants_for(store, content)}


def for_project(declared: Declarations) -> Asked:
    lines = describe(declared.components) + _covered(declared.scripts)
    for key, value in declared.settings.items():
        shown = value if isinstance(value, str) else ", ".join(value)
        lines.append(visible(f"settings: {_SETTINGS.get(key, key)} {shown}"))
    request = TrustRequest(PROJECT, hash_values(declared.grants), lines, declared.trusted)
    return request, {key: [value] for key, value in declared.grants.items()}


def _covered(scripts: Iterable[str]) -> list[str]:
    return [visible(f"script {name}: runs as it is now; a change asks again") for name in scripts]


def grant(store: Store, asked: Asked, shown: str) -> TrustRequest:
    request, grants = asked
    if shown and shown != request.digest:
        raise DshError(f"{request.id} has changed since it was shown to you.", "Review it again.")
    with store.edit() as state:
        for key, hashes in grants.items():
            state.grant(key, *hashes)
    return TrustRequest(request.id, request.digest, request.lines, True)


def withdraw(market: Workspace, store: Store, plugin: str | None) -> str:
    if plugin is None:
        id, keys = PROJECT, [f"project:{store.project}", *ask(market, store, None)[1]]
    else:
        held = store.find_held(plugin)
        id, keys = held.id, list(held.ids)
    if store.settings.trust_plugins:
        store.settings.check_unmanaged(id)
    with store.edit() as state:
        for key in keys:
            state.trust.pop(key, None)
    return id
