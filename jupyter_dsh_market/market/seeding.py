"""Giving this user the administrator's sources and plugins, once in each process."""

from collections.abc import Iterator
from threading import Lock

from ..errors import DshError
from ..formats.records import Diagnostic
from .catalog import sources
from .catalog.listing import has_update
from .catalog.pinned_plugin import is_trusted, read_held
from .installs import update as updating
from .installs.install import install
from .store.store import Store

_lock = Lock()
_faults: dict[str, list[Diagnostic]] = {}


def seed(store: Store, refresh: bool = False) -> list[Diagnostic]:
    """Unless it is to `refresh`, it fetches only what is missing. A failure stops nothing else."""
    settings = store.settings
    if not settings.sources and not settings.plugins:
        return []
    key = repr((store.root, settings.sources, settings.plugins, settings.trust_plugins))
    if refresh or key not in _faults:
        with _lock:
            if refresh or key not in _faults:
                store.reload()
                _faults[key] = [
                    Diagnostic("jupyter_dsh_config", result.cause, result.remedy, "error")
                    for result in _attempts(store, refresh)
                    if isinstance(result, DshError)
                ]
    return _faults[key]


def _attempts(store: Store, refresh: bool) -> Iterator[object]:
    for wanted in store.settings.seeds:
        id = store.job.attempt(lambda one: sources.follow(store, *one), wanted)
        yield sources.refresh(store, [id])[id] if refresh and isinstance(id, str) else id
    for name in store.settings.plugins:
        yield store.job.attempt(lambda one: _provide(store, one), name)


def _provide(store: Store, name: str) -> None:
    trust = store.settings.trust_plugins
    if not _is_ready(store, name, trust):
        install(store, [name], trust, project=False)
    if has_update(store, store.find_held(name)):
        [plan] = updating.plan(store, [name], project=False, refresh=False)
        update = updating.apply(store, plan, lambda _: trust, project=False)
        if update.status in ("failed", "held"):
            raise DshError(f"{update.id} has an update. {update.message}", "`update` shows it.")


def _is_ready(store: Store, name: str, trust: bool) -> bool:
    try:
        held = store.find_held(name)
        content = read_held(store, held)
    except DshError:
        return False
    return not held.project and (not trust or is_trusted(store, held.id, content))
