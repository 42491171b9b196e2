"""Reads the project's and the user's own files in place, and again only when they change."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import convert, to_builtins

from ...config import store_root
from ...errors import DshError
from ...formats.components.folders import read_folder, read_skills
from ...formats.components.hooks import read_hooks
from ...formats.components.mcp import read_servers
from ...formats.components.tool_rules import permission_lists
from ...formats.limits import SCAN_DEPTH
from ...formats.records import Components, Diagnostic
from ...formats.text.values import flag
from ...system.cache import cache_in
from ...system.files import JsonFile
from ...system.hashing import fingerprint, hash_values
from ..trust.secret_files import without_strays

MARKDOWN = (".md", ".mdc", ".markdown")

_NOT_APPLIED = {
    "env": "Set those variables in the kernel, or export them from a SessionStart hook.",
    "sandbox": "Commands run unconfined. Limit them with deny rules.",
}


@dataclass(frozen=True)
class FolderContents:
    """What one folder or settings file declares. Its components' paths are relative to `root`."""

    path: Path
    root: Path
    revision: str
    components: Components = field(default_factory=Components)
    diagnostics: tuple[Diagnostic, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)


_files: dict[Path, FolderContents] = {}


def read_components(folder: Path, project: Path | None) -> FolderContents | None:
    """Read a folder such as `.claude` in `project` or, with no project, the user's skills."""
    parts = ("skills", "commands", "agents", "rules") if project else ("",)
    fingerprints = [
        found for part in parts for found in _markdown_fingerprints(f"{folder}/{part}", set())
    ]
    if not fingerprints:
        return None
    revision = hash_values(sorted(fingerprints))

    def build() -> list[Any]:
        components, faults = _read_folder(folder, project)
        located = (replace(fault, path=str(folder / fault.path)) for fault in faults)
        return [to_builtins(components), *map(to_builtins, located)]

    def load(data: list[Any]) -> FolderContents:
        faults = convert(data[1:], tuple[Diagnostic, ...])
        return FolderContents(folder, folder, revision, convert(data[0], Components), faults)

    return cache_in(store_root()).get(f"folder {folder} in {project}", revision, build, load)


def _read_folder(folder: Path, project: Path | None) -> tuple[Components, tuple[Diagnostic, ...]]:
    """Read a folder. The user's links may lead anywhere, and a project's only to its own text."""
    if project is None:
        return read_skills(folder, Path(folder.anchor))
    found, faults = read_folder(folder, project)
    kept, strays = without_strays(found, folder, project)
    return kept, faults + strays


def read_mcp_file(path: Path, root: Path) -> FolderContents | None:
    return _read_json(path, root, _with_servers)


def read_settings(path: Path, root: Path) -> FolderContents | None:
    return _read_json(path, root, _with_settings)


def _with_servers(contents: FolderContents, data: dict[str, Any]) -> FolderContents:
    servers, faults = read_servers(data, str(contents.path))
    return replace(contents, components=Components(mcp_servers=servers), diagnostics=faults)


def _with_settings(contents: FolderContents, data: dict[str, Any]) -> FolderContents:
    settings: dict[str, Any] = {**permission_lists(data, str(contents.path))}
    if contents.path.parent.name == ".dsh":  # Claude's `model` is an alias that only Claude knows
        settings |= {key: str(data[key]) for key in ("model", "base_url") if data.get(key)}
    if data.get("disableAllHooks") is not None:
        settings["hooks_off"] = flag(data["disableAllHooks"])
    hooks, faults = read_hooks({"hooks": data.get("hooks", {})}, str(contents.path))
    faults += tuple(
        Diagnostic(str(contents.path), f"`{key}` has no effect here.", remedy)
        for key, remedy in _NOT_APPLIED.items()
        if data.get(key)
    )
    return replace(
        contents, components=Components(hooks=hooks), diagnostics=faults, settings=settings
    )


def _read_json(
    path: Path, root: Path, interpret: Callable[[FolderContents, dict[str, Any]], FolderContents]
) -> FolderContents | None:
    """Read a JSON file. It may hold tokens, so it is cached in memory and never on disk."""
    if not (found := _named_fingerprint(str(path))):
        return None
    if path not in _files or _files[path].revision != found:
        empty = FolderContents(path, root, found)
        try:
            _files[path] = interpret(empty, JsonFile(path, version=None).read())
        except DshError as error:
            fault = Diagnostic(str(path), error.cause, error.remedy, "error")
            _files[path] = replace(empty, diagnostics=(fault,))
    return _files[path]


def _named_fingerprint(path: str) -> str:
    found = fingerprint(path)
    return found and f"{path} {found}"


def _markdown_fingerprints(folder: str, linked: set[str], depth: int = SCAN_DEPTH) -> Iterator[str]:
    """Yield a fingerprint for each Markdown component, and for each skill's policy file."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if entry.name.lower().endswith(MARKDOWN):
            yield _named_fingerprint(entry.path)
        elif found := _named_fingerprint(f"{entry.path}/SKILL.md"):
            yield found + _named_fingerprint(f"{entry.path}/agents/openai.yaml")
        elif entry.is_symlink() and (target := os.path.realpath(entry)) not in linked:
            linked.add(target)  # links can make a loop
            yield from _markdown_fingerprints(entry.path, linked, min(depth, 1))
        elif depth and entry.is_dir(follow_symlinks=False):
            yield from _markdown_fingerprints(entry.path, linked, depth - 1)
