"""What the store keeps for a plugin besides its pin: choices, secrets, trust and a data folder."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import ValidationError, convert

from ...errors import DshError
from ...formats.records import Option
from ...formats.text.values import slug
from ...system.hashing import hash_values
from ...system.secrets import register_secret
from .same_plugin import is_pin_of
from .state import State
from .store import InstalledPlugin, Store, read_lock

log = logging.getLogger(__name__)


def data_folder(store: Store, id: str) -> Path:
    """Return a plugin's data folder. Ids that differ only in case get different folders."""
    return store.root / "data" / f"{slug(id)[:48]}-{hash_values(id)[:8]}"


def stored_secrets(store: Store, id: str) -> dict[str, Any]:
    """Return the values of the plugin's sensitive options."""
    try:
        plugins = convert(store.secrets.read().get("plugins", {}), dict[str, Any])
        return convert(plugins.get(id, {}), dict[str, Any])
    except ValidationError as error:
        cause = f"{store.secrets.path} is not valid where it lists plugins: {error}."
        raise DshError(cause, "Fix it, or delete it and run `configure` again.") from error


def copy_plugin_data(store: Store, state: State, id: str, new_id: str) -> None:
    """Copy a plugin's choices, secrets and trust to another id of the same plugin."""
    if id in state.choices or new_id in state.installs:
        state.choices[new_id] = state.choice(id)
    if id in state.trust:
        state.grant(new_id, *state.trust[id])
    if values := stored_secrets(store, id):
        with store.secrets.edit() as data:
            data["plugins"][new_id] = values


def remove_install(store: Store, state: State, id: str) -> None:
    """Uninstall a plugin. Its choices, secrets and trust go too, unless a project pins it."""
    pin, source = state.installs.pop(id, None), store.source_named_in(id)
    state.previous.pop(id, None)
    pinned: set[str] = set()
    for project in store.projects():
        try:
            for other, entry in read_lock(project).items():
                if other == id or (pin and is_pin_of(entry, pin, source)):
                    pinned.add(other)
        except DshError as error:
            log.warning("The pins of %s were not considered. %s", project, error.cause)
    for other_id in pinned - {id} - state.installs.keys():
        copy_plugin_data(store, state, id, other_id)
    if id in pinned:
        return
    state.choices.pop(id, None)
    state.trust.pop(id, None)
    if stored_secrets(store, id):
        with store.secrets.edit() as data:
            data["plugins"].pop(id, None)


def values_of(
    store: Store, installed: InstalledPlugin, options: Sequence[Option], *, secrets: bool = True
) -> dict[str, Any]:
    """Return the value of each option that has one, or has a default."""
    public: dict[str, Any] = {}
    hidden: dict[str, Any] = {}
    for id in reversed(installed.ids):
        public |= store.state.choice(id).options
        if secrets and any(one.sensitive for one in options):
            hidden |= stored_secrets(store, id)
    for value in hidden.values():
        for secret in value if isinstance(value, list) else [value]:
            register_secret(str(secret))
    found = {
        option.name: (hidden if option.sensitive else public).get(option.name, option.default)
        for option in options
    }
    return {name: value for name, value in found.items() if value is not None}


def missing_options(
    store: Store, installed: InstalledPlugin, options: Sequence[Option]
) -> list[str]:
    """Return the names of the required options that have no value."""
    required = [option for option in options if option.required]
    values = values_of(store, installed, required)
    return [option.name for option in required if option.name not in values]
