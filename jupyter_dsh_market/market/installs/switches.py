"""Enables and disables a plugin, or one of its components."""

from collections.abc import Iterator, Sequence

from ...errors import DshError, NotFoundError
from ..catalog.cards import components_by_key
from ..catalog.pinned_plugin import read_installed
from ..store.store import Store


def switch(store: Store, names: Sequence[str], on: bool) -> list[str]:
    """Turn plugins or components on or off. Return the ids of the plugins concerned."""
    targets = [_target(store, name) for name in names]
    for id, _ in targets:
        if not on:
            store.policy.check_unmanaged(id)
    with store.edit() as state:
        for installed_id, keys in targets:
            for id in store.installed[installed_id].ids:
                if keys:
                    components = {**state.choice(id).components, **dict.fromkeys(keys, on)}
                    state.choose(id, components=components)
                else:
                    state.choose(id, enabled=on, disabled_in="" if on else str(store.project))
    return list(dict.fromkeys(id for id, _ in targets))


def _target(store: Store, name: str) -> tuple[str, list[str]]:
    """Return a plugin's id and the keys of the components meant. No keys means the whole plugin."""
    if any(name in (*installed.ids, installed.pin.name) for installed in store.installed.values()):
        return store.find_installed(name).id, []
    found: dict[str, list[str]] = {}
    known = [installed.pin.name for installed in store.installed.values()]
    for id, key, spellings in _components(store):
        known.append(spellings[0])
        if name in spellings:
            found.setdefault(id, []).append(key)
    if not found:
        raise NotFoundError(
            "installed plugin or component", name, known, "`info` lists components."
        )
    if len(found) > 1:
        choices = ", ".join(f"{id}:{keys[0].partition('/')[2]}" for id, keys in found.items())
        raise DshError(f"Several plugins have a component {name!r}.", f"Say which: {choices}.")
    return found.popitem()


def _components(store: Store) -> Iterator[tuple[str, str, list[str]]]:
    for id, installed in store.installed.items():
        try:
            content = read_installed(store, installed)
        except DshError:  # it has no components until it loads
            continue
        owners = (installed.pin.name, *installed.ids, content.plugin.namespace)
        for key in components_by_key(content.components):
            bare = key.partition("/")[2]
            yield id, key, [*(f"{owner}:{end}" for owner in owners for end in (bare, key)), bare]
