"""Describes an installed plugin: whose pins it has, what is on, and whether it has an update."""

from dataclasses import replace
from typing import Any

from ...errors import DshError
from ..fetch.checkouts import MismatchError, is_present
from ..results import PinView, PluginView
from ..store.plugin_data import missing_options
from ..store.records import Pin
from ..store.store import InstalledPlugin, Store
from .cards import active_components, card, components_by_key, error_problems, total_tokens
from .index import offers_of, source_of
from .pinned_plugin import read_installed, same_files
from .trusted import is_trusted


def installed_view(store: Store, installed: InstalledPlugin) -> PluginView:
    name, _, source = installed.id.rpartition("@")
    offers = offers_of(store, source_of(store, installed) or "")
    view = offers.plugins.get(name) or PluginView(installed.id, name, source)
    try:
        fields = _content_fields(store, installed)
        fields.setdefault("version", view.version if view.commit == installed.pin.commit else "")
    except DshError as error:
        is_absent = installed.pin.kind != "folder" and not is_present(store, installed.pin)
        fields = {
            "diagnostics": error_problems(installed.id, error),
            "needs_trust": False,
            "configurable": False,
            "needs_fetch": is_absent or isinstance(error, MismatchError),
        }
    pins = tuple(_pin_view(store, one) for one in store.pins_of(installed))
    return replace(
        view,
        **fields,
        id=installed.id,
        source=source,
        installed=True,
        enabled=installed.enabled,
        commit=installed.pin.commit or None,
        update_available=pins[0].update_available,
        project=installed.project,
        managed=store.policy.manages_plugin(installed.id),
        pins=pins,
    )


def offered_pin(store: Store, installed: InstalledPlugin) -> Pin | None:
    """Return what the plugin's source now offers in its place, following a rename."""
    offers = offers_of(store, source_of(store, installed) or "")
    return offers.pin(offers.renamed(installed.pin.name) or "")


def has_update(store: Store, installed: InstalledPlugin) -> bool:
    """Return whether the last refresh found an update. This uses no network."""
    pin, offered = installed.pin, offered_pin(store, installed)
    if offered is None or "folder" == offered.kind == pin.kind:
        return False
    if (offered.name, offered.kind, offered.entry) != (pin.name, pin.kind, pin.entry):
        return True
    if not offered.commit:
        is_exact = pin.kind == "git" or offered.ref.replace(".", "").isdigit()
        return (is_exact and offered.ref != pin.ref) or pin.content_id in store.state.outdated
    if (offered.commit, offered.folder) == (pin.commit, pin.folder):
        return False
    try:
        return not is_present(store, offered) or not same_files(store, pin, offered)
    except DshError:  # `update` says what is wrong with the offer
        return True


def _content_fields(store: Store, installed: InstalledPlugin) -> dict[str, Any]:
    content = read_installed(store, installed)
    active = active_components(content.components, installed)
    listed = active if installed.only else content.components
    return card(replace(content.plugin, components=listed)) | {
        "trusted": is_trusted(store, installed.id, content),
        "tokens": total_tokens(active),
        "disabled": tuple(key for key in components_by_key(listed) if not installed.is_on(key)),
        "missing_options": tuple(missing_options(store, installed, content.plugin.options)),
    }


def _pin_view(store: Store, installed: InstalledPlugin) -> PinView:
    id, pin = installed.id, installed.pin
    if installed.project:
        previous = store.previous_locked.get(id)
    else:
        previous = None if id in store.state.rolled_back else store.state.previous.get(id)
    earlier = previous.commit if previous and previous != pin else None
    return PinView(id, installed.project, pin.commit or None, has_update(store, installed), earlier)
