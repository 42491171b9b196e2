"""Merges the project's folders, the user's and the enabled plugins into one loadout."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import DshError, NotFoundError
from ...formats.records import Components, Diagnostic
from ...system.hashing import hash_text
from ..store.leases import lease
from ..store.store import Store
from .from_folders import Workspace, local_origins
from .loadout import Active, Component, Loadout, Origin

_latest: dict[Path, Loadout] = {}


def build_loadout(
    market: Workspace, plugins: Sequence[Origin], broken: Sequence[Diagnostic]
) -> Loadout:
    """Return the current loadout. It is the same object for as long as nothing changes."""
    project = market.project
    local, faults = local_origins(market)
    origins, diagnostics = (*local, *plugins), (*faults, *broken)
    latest = _latest.get(project)
    if latest is None or (latest.origins, latest.diagnostics) != (origins, diagnostics):
        latest = _latest[project] = merge_origins(project, origins, diagnostics)
    return latest


@contextmanager
def lease_loadout(store: Store, build: Callable[[], Loadout]) -> Iterator[Loadout]:
    """Yield the loadout, and keep `gc` from deleting its files until the block ends."""
    while True:
        revision = store.revision()
        loadout = build()
        with lease(store, (origin.root for origin in loadout.origins)):
            if store.revision() == revision:  # otherwise a `gc` may have come before the lease
                yield loadout
                return


def resolve(active: Mapping[str, Active[Component]], name: str, kind: str) -> Active[Component]:
    """Return the component with this full name, or else the only one with this short name."""
    if name in active:
        return active[name]
    found = [each for each in active.values() if _bare_name(each) == name]
    found = found or [each for each in active.values() if name in aliases(each)]
    if not found:
        bare = [_bare_name(each) for each in active.values()]
        raise NotFoundError(kind, name, [*active, *bare])
    if len(found) > 1:
        names = ", ".join(each.name for each in found)
        raise DshError(f"More than one {kind} is named {name!r}.", f"Name one of {names}.")
    return found[0]


def merge_origins(
    project: Path, origins: Sequence[Origin], faults: tuple[Diagnostic, ...]
) -> Loadout:
    """Merge `origins`, which are in order of precedence."""
    trusted = [origin for origin in origins if origin.trusted]
    shadowed: list[Active[Any]] = []
    identity = [(each.id, str(each.root), each.revision, each.trusted) for each in origins]
    skills = _assign_names(origins, lambda own: (*own.skills, *own.commands), shadowed)
    return Loadout(
        project=project,
        revision=hash_text(repr((identity, list(skills))))[:24],
        origins=tuple(origins),
        skills=skills,
        agents=_assign_names(origins, lambda own: own.agents, shadowed),
        rules=_assign_names(origins, lambda own: own.rules, shadowed),
        hooks=tuple(
            Active(_full_name(origin, hook.event), hook, origin)
            for origin in trusted
            for hook in origin.components.hooks
        ),
        mcp_servers=_assign_names(trusted, lambda own: own.mcp_servers, []),
        lsp_servers=_assign_names(trusted, lambda own: own.lsp_servers, []),
        shadowed=tuple(shadowed),
        diagnostics=faults,
    )


def _assign_names(
    origins: Sequence[Origin],
    select: Callable[[Components], Iterable[Any]],
    shadowed: list[Active[Any]],
) -> dict[str, Active[Any]]:
    """Give each name to the first component that has it.

    A plugin's component that loses only its short name is shadowed, and keeps its full name.
    """
    claimed: dict[str, Active[Any]] = {}
    for origin in origins:
        for component in select(origin.components):
            active = Active(_full_name(origin, component.name), component, origin)
            if active.name in claimed or component.name in claimed:
                shadowed.append(active)
            claimed.setdefault(active.name, active)
    return claimed


def _full_name(origin: Origin, name: str) -> str:
    return f"{origin.namespace}:{name}" if origin.namespace else name


def _bare_name(active: Active[Any]) -> str:
    return active.name.removeprefix(f"{active.origin.namespace}:")


def aliases(active: Active[Any]) -> tuple[str, ...]:
    alias = getattr(active.component, "alias", "")
    return (alias, _full_name(active.origin, alias)) if alias else ()
