"""Adds the administrator's sources and plugins for this user, once in each process."""

from collections.abc import Iterator
from threading import Lock

from ..errors import DshError
from ..formats.records import Diagnostic
from .catalog import sources
from .catalog.installed import has_update
from .catalog.pinned_plugin import read_installed
from .catalog.trusted import is_trusted
from .installs import update as updating
from .installs.install import install
from .store.store import Store

_lock = Lock()
_faults: dict[str, list[Diagnostic]] = {}


def seed(store: Store, refresh: bool = False) -> list[Diagnostic]:
    """Add what is missing or, with `refresh`, update everything. Return the failures."""
    policy = store.policy
    if not policy.sources and not policy.plugins:
        return []
    key = repr((store.root, policy.sources, policy.plugins, policy.trust_plugins))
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
    for wanted in store.policy.seeds:
        id = store.job.attempt(lambda one: sources.add_managed(store, *one), wanted)
        yield sources.refresh(store, [id])[id] if refresh and isinstance(id, str) else id
    for name in store.policy.plugins:
        yield store.job.attempt(lambda one: _install_or_update(store, one), name)


def _install_or_update(store: Store, name: str) -> None:
    trust = store.policy.trust_plugins
    if not _is_ready(store, name, trust):
        install(store, [name], trust, project=False)
    if has_update(store, store.find_installed(name)):
        [plan] = updating.plan(store, [name], project=False, refresh=False)
        update = updating.apply(store, plan, lambda _: trust, project=False)
        if update.status in ("failed", "held"):
            raise DshError(f"{update.id} has an update. {update.message}", "`update` shows it.")


def _is_ready(store: Store, name: str, trust: bool) -> bool:
    try:
        installed = store.find_installed(name)
        content = read_installed(store, installed)
    except DshError:
        return False
    return not installed.project and (not trust or is_trusted(store, installed.id, content))
