"""Imports the sources and installs of Claude Code or the DSH market. Their files are only read."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...config import dsh_home, typed_path
from ...errors import DshError
from ...formats.text.values import slug
from ...system.files import JsonFile
from ..catalog import sources
from ..catalog.index import find_offer, offers_of
from ..catalog.pinned_plugin import make_pin, read_pin
from ..results import Outcome
from ..store.store import Store
from .install import install
from .switches import switch


@dataclass
class ForeignSetup:
    """The sources and plugins of another tool, keyed by that tool's own ids."""

    sources: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The location and the ref of each source."""
    plugins: dict[tuple[str, str], bool] = field(default_factory=dict)
    """Whether each plugin is enabled, keyed by its source and its name."""


def import_from(store: Store, tool: str) -> list[Outcome]:
    readers = {"claude": _read_claude, "dsh": _read_dsh}
    if tool not in readers:
        raise DshError(f"There is nothing to import from {tool!r}.", "Say claude or dsh.")
    try:
        found = readers[tool]()
    except (AttributeError, TypeError, KeyError) as error:
        raise DshError(f"The plugin files of {tool} are in an unknown format.") from error

    def add(id: str) -> tuple[str, bool]:
        src, ref = found.sources[id]
        if not src:
            raise DshError("It is neither a git repository nor a folder.")
        return sources.add(store.for_thread(), src, ref)

    added = dict(zip(found.sources, store.job.attempt_all(add, list(found.sources)), strict=True))
    store.reload()
    outcomes = [
        Outcome(id, "failed", message=str(result))
        if isinstance(result, DshError)
        else Outcome(result[0], "added" if result[1] else "unchanged")
        for id, result in added.items()
    ]
    before = set(store.state.installs)  # a plugin may come in as another's dependency
    for (source, name), enabled in found.plugins.items():
        try:
            if not isinstance(ours := added.get(source), tuple):
                raise DshError(f"Its source, {source}, was not added.")
            outcomes.append(_install(store, ours[0], name, enabled, before))
        except DshError as error:
            store.job.check()
            outcomes.append(Outcome(f"{name}@{source}", "failed", message=str(error)))
    return outcomes


def _install(store: Store, source: str, name: str, enabled: bool, before: set[str]) -> Outcome:
    id, _ = find_offer(store, f"{_our_name(store, source, name)}@{source}")
    status = "unchanged"
    if id not in before:
        install(store, [id], trust=False, project=False)
        switch(store, [id], enabled)
        status = "installed" if enabled else "installed, disabled"
    return Outcome(id, status, store.state.installs[id].commit)


def _our_name(store: Store, source: str, name: str) -> str:
    """Return our name for a plugin.

    The DSH market uses its manifest's, in lower case without dots.
    """
    offers = offers_of(store, source)
    if offers.renamed(name) not in offers.plugins:
        for ours, view in offers.plugins.items():
            if not view.remote and view.installable:
                pin = make_pin(store, view.id, find_offer(store, view.id)[1])
                spellings = (ours, read_pin(store, pin).plugin.namespace)
                if name in (slug(one).lower().replace(".", "-") for one in spellings):
                    return ours
    return name


def _read_claude() -> ForeignSetup:
    home = typed_path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    known = _read(home / "plugins" / "known_marketplaces.json", "Claude Code")
    installed = JsonFile(home / "plugins" / "installed_plugins.json", None).read()
    enabled = JsonFile(home / "settings.json", None).read().get("enabledPlugins", {})
    found = ForeignSetup()
    for id, entry in known.items():
        source = entry["source"]
        places = {"github": "repo", "git": "url", "directory": "path"}
        src = source.get(places.get(source["source"]), "")
        if source["source"] == "file":
            src = Path(source["path"]).parent
            src = src.parent if src.name == ".claude-plugin" else src
        found.sources[id] = str(src), str(source.get("ref") or "")
    for id, installs in installed.get("plugins", {}).items():
        name, _, source = id.rpartition("@")
        # One that was installed for a single project is not switched on everywhere.
        scopes = [one.get("scope") for one in installs] if isinstance(installs, list) else ["user"]
        found.plugins[source, name] = bool(enabled.get(id, "user" in scopes))
    return found


def _read_dsh() -> ForeignSetup:
    state = _read(dsh_home() / "agent-plugins" / "state.json", "the DSH market")
    found = ForeignSetup()
    for source in state.get("sources", ()):
        ref = "" if source.get("local") else str(source.get("branch") or "")
        found.sources[source["id"]] = str(source["url"]), ref
    for id, entry in state.get("installed", {}).items():
        source, _, name = id.partition("/")
        found.plugins[source, name] = bool(entry.get("enabled", True))
    return found


def _read(path: Path, tool: str) -> dict[str, Any]:
    if not path.exists():
        raise DshError(f"{path} does not exist, so {tool} has no plugins here to import.")
    return JsonFile(path, None).read()
