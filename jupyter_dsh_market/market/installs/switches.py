"""Enabling and disabling a plugin, or one component of it."""

from collections.abc import Iterator, Sequence

from ...errors import DshError, NotFoundError
from ..catalog.cards import grouped
from ..catalog.pinned_plugin import read_held
from ..store.store import Store


def switch(store: Store, names: Sequence[str], on: bool) -> list[str]:
    """Gives the ids of the plugins concerned."""
    targets = [_target(store, name) for name in names]
    for id, _ in targets:
        if not on:
            store.settings.check_unmanaged(id)
    with store.edit() as state:
        for held_id, keys in targets:
            for id in store.held[held_id].ids:
                if keys:
                    components = {**state.choice(id).components, **dict.fromkeys(keys, on)}
                    state.choose(id, components=components)
                else:
                    state.choose(id, enabled=on, disabled_in="" if on else str(store.project))
    return list(dict.fromkeys(id for id, _ in targets))


def _target(store: Store, name: str) -> tuple[str, list[str]]:
    """A plugin's id, with the keys of the components meant; with none, the plugin is meant."""
    if any(name in (*held.ids, held.pin.name) for held in store.held.values()):
        return store.find_held(name).id, []
    found: dict[str, list[str]] = {}
    known = [held.pin.name for held in store.held.values()]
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
    for id, held in store.held.items():
        try:
            content = read_held(store, held)
        except DshError:  # it has no components until it loads
            continue
        owners = (held.pin.name, *held.ids, content.plugin.namespace)
        for key in grouped(content.components):
            bare = key.partition("/")[2]
            yield id, key, [*(f"{owner}:{end}" for owner in owners for end in (bare, key)), bare]
