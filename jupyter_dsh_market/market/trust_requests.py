"""Asks for, grants and withdraws trust, for a plugin or for the project's own files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..errors import DshError
from ..system.hashing import hash_values
from .catalog.pinned_plugin import read_installed
from .catalog.prepared import describe_bundles
from .catalog.trusted import displaced_hooks, grants_for, is_trusted
from .loadout.from_folders import Declarations, Workspace, project_declarations
from .results import TrustRequest
from .store.store import Store
from .trust.describe import describe, escape_invisible

PendingTrust = tuple[TrustRequest, Mapping[str, Sequence[str]]]
"""A request, with the keys and hashes that granting it records."""

PROJECT = "project"
_SETTINGS = {
    "allow": "allows without asking",
    "model": "chooses the model",
    "base_url": "sends your prompts and $DSH_API_KEY to",
}


def request_for(market: Workspace, store: Store, plugin: str | None) -> PendingTrust:
    """Return the request for a plugin or, with None, for the project's own files."""
    if plugin is not None:
        return for_plugin(store, plugin)
    return for_project(project_declarations(market))


def for_plugin(store: Store, name: str) -> PendingTrust:
    installed = store.find_installed(name)
    content = read_installed(store, installed)
    trusted = is_trusted(store, installed.id, content)
    lines = describe(content.components) + _covered(content.scripts)
    lines += describe_bundles(store, content)
    for _, own in () if trusted else displaced_hooks(store, installed):
        lines += [f"stops, in this project, your own {line}" for line in describe(own.components)]
    request = TrustRequest(installed.id, content.trust_hash, lines, trusted)
    return request, {installed.id: grants_for(store, content)}


def for_project(declared: Declarations) -> PendingTrust:
    lines = describe(declared.components) + _covered(declared.scripts)
    for key, value in declared.settings.items():
        shown = value if isinstance(value, str) else ", ".join(value)
        lines.append(escape_invisible(f"settings: {_SETTINGS.get(key, key)} {shown}"))
    request = TrustRequest(PROJECT, hash_values(declared.grants), lines, declared.trusted)
    return request, {key: [value] for key, value in declared.grants.items()}


def _covered(scripts: Iterable[str]) -> list[str]:
    return [
        escape_invisible(f"script {name}: runs as it is now; a change asks again")
        for name in scripts
    ]


def grant(store: Store, pending: PendingTrust, shown: str) -> TrustRequest:
    """Record the trust. If `shown` is given, it must be the hash of the current request."""
    request, grants = pending
    if shown and shown != request.digest:
        raise DshError(f"{request.id} has changed since it was shown to you.", "Review it again.")
    with store.edit() as state:
        for key, hashes in grants.items():
            state.grant(key, *hashes)
    return TrustRequest(request.id, request.digest, request.lines, True)


def withdraw(market: Workspace, store: Store, plugin: str | None) -> str:
    if plugin is None:
        id, keys = PROJECT, [f"project:{store.project}", *request_for(market, store, None)[1]]
    else:
        installed = store.find_installed(plugin)
        id, keys = installed.id, list(installed.ids)
    if store.policy.trust_plugins:
        store.policy.check_unmanaged(id)
    with store.edit() as state:
        for key in keys:
            state.trust.pop(key, None)
    return id
