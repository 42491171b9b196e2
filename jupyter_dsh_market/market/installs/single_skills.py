"""Installs one skill of a plugin, which is written `plugin:skill`.

The whole plugin is pinned, because a skill may use its other files. Only the skill is switched on.
"""

import re
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from ...errors import NotFoundError
from ...formats.records import Components
from ..store.lockfile import LockEntry
from ..store.state import State
from ..store.store import Store

_SKILL = re.compile(r"(?P<plugin>[\w.-]+)(?:@(?P<source>[\w.-]+))?:(?P<skill>[^/\\@]+)(?<!\.git)")


def split_skill(store: Store, name: str) -> tuple[str, str]:
    """Split an argument into its plugin and its skill. The skill is empty for a whole plugin.

    `a@b:c` is also the form of an SSH address, so it means a skill only if `b` is a source.
    """
    found = _SKILL.fullmatch(name)
    if not found:
        return name, ""
    sources = {*store.state.sources, *(id.rpartition("@")[2] for id in store.installed)}
    if found["source"] and found["source"] not in sources:
        return name, ""
    return name.partition(":")[0], found["skill"]


def skill_keys(id: str, components: Components, names: Collection[str]) -> set[str]:
    """Return the keys of the named skills, or none if an empty name asks for the whole plugin."""
    keys = {one.name: f"commands/{one.name}" for one in components.commands}
    keys |= {one.alias: f"skills/{one.name}" for one in components.skills if one.alias}
    keys |= {one.name: f"skills/{one.name}" for one in components.skills}
    for name in names:
        if name and name not in keys:
            raise NotFoundError(f"skill of {id}", name, keys, f"`info {id}` lists its skills.")
    return set() if "" in names else {keys[name] for name in names}


def choose_skills(store: Store, state: State, id: str, keys: Iterable[str]) -> None:
    """Add skills to the user's install, or make it whole. Call this before recording the pin."""
    if switches := dict.fromkeys(keys, True):
        state.choose(id, components=state.choice(id).components | switches)
        if id not in state.installs:
            state.choose(id, whole=False)
        return
    current = store.installed.get(store.aliases.get(id, id))
    if state.choice(id).whole is False or (current and current.only):
        state.choose(id, whole=True if current and current.project else None)


def with_skills(entry: LockEntry, old: LockEntry | None, keys: set[str]) -> LockEntry:
    """Return a lock's entry with these skills added. A plugin that is pinned whole stays whole."""
    if old is None:
        return replace(entry, only=tuple(sorted(keys)))
    only = keys.union(old.only) if keys and old.only else set()
    disabled = tuple(key for key in old.disabled if key not in keys)
    return replace(entry, disabled=disabled, only=tuple(sorted(only)))
