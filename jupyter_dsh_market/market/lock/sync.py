"""Restores the plugins that a project's lock pins, for example on a colleague's machine."""

from ...errors import DshError
from ..catalog.pinned_plugin import PluginContent, live_pin, read_pin
from ..catalog.trusted import grants_for, is_trusted
from ..fetch.checkouts import checkout_name, is_intact, restore
from ..results import Outcome
from ..store.jobs import raise_failures
from ..store.store import InstalledPlugin, Store
from .folders import describe_drift


def sync(store: Store, trust: bool) -> list[Outcome]:
    if isinstance(store.lock, DshError):
        raise store.lock
    if not (entries := store.pinned):
        return []
    pins = {id: entry.pin for id, entry in entries.items()}
    store.remember_project()  # first, so that `gc` leaves what is being fetched
    stale = [id for id, pin in pins.items() if pin.kind != "folder" and not is_intact(store, pin)]

    def check(id: str) -> PluginContent:
        store.policy.check_plugin(id, pins[id].address)
        if id in stale:
            restore(store, pins[id])
        content = read_pin(store, live_pin(store, InstalledPlugin(id, pins[id], project=True)))
        if pins[id].kind == "folder" and (cause := describe_drift(store, entries[id], content)):
            raise DshError(cause, "If the edit is intended, run `lock` again.")
        return content

    # One plugin of each checkout fetches it, and the others then find it there.
    leaders = list({checkout_name(pins[id]): id for id in stale}.values())
    fetched = dict(zip(leaders, store.job.attempt_all(check, leaders), strict=True))
    contents = raise_failures({id: fetched.get(id) or store.job.attempt(check, id) for id in pins})
    if trust and not all(is_trusted(store, id, content) for id, content in contents.items()):
        with store.edit() as state:
            for id, content in contents.items():
                state.grant(id, *grants_for(store, content))
    return [
        Outcome(
            id, "restored" if id in stale else "unchanged", pin.commit, _why_inactive(store, id)
        )
        for id, pin in pins.items()
    ]


def _why_inactive(store: Store, id: str) -> str:
    installed = store.find_installed(id)
    if not installed.project:
        return "Your administrator's version is used instead."
    return "" if installed.enabled else "You have disabled it."
