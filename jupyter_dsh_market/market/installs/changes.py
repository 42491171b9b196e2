"""Compares two versions of a plugin, and lists first the changes to what runs or connects."""

import os
from collections.abc import Mapping
from difflib import unified_diff
from pathlib import Path
from typing import Literal

from ..catalog.cards import components_by_key
from ..catalog.details import summary
from ..catalog.pinned_plugin import PluginContent
from ..results import Change
from ..store.content_hash import Files
from ..trust.describe import describe_skill, escape_invisible

DIFF_LIMIT = 200_000
"""The most bytes of one file, and of the whole diff, that are shown."""

_ORDER = (
    *("hooks", "mcp_servers", "lsp_servers", "grants"),
    *("skills", "commands", "agents", "rules", "files"),
)


def compare(old: PluginContent | None, new: PluginContent) -> tuple[tuple[Change, ...], str]:
    """Return the changes and a unified diff. `old` is None if its files are gone."""
    before = _versions(old.files) if old else {}
    after = _versions(new.files)
    paths = sorted(path for path in before | after if before.get(path) != after.get(path))
    was, now = _items(old, before) if old else {}, _items(new, after)
    changes = []
    for key in was | now:
        (state, text), (new_state, new_text) = was.get(key, (None, "")), now.get(key, (None, ""))
        if state != new_state:
            kind, _, name = key.partition("/")
            changes.append(Change(kind, name, _verb(state, new_state), text, new_text))
    covered = {
        getattr(group[0], "path", "")
        for content in filter(None, (old, new))
        for group in components_by_key(content.components).values()
    }
    files = [path for path in paths if path not in covered]
    changes += [Change("files", path, _verb(before.get(path), after.get(path))) for path in files]
    changes.sort(key=lambda change: _ORDER.index(change.kind))
    # Scripts and configuration come before prose, so the limit cuts the prose.
    paths.sort(key=lambda path: path.endswith(".md"))
    modes = "".join(
        f"{path} is {'now' if after[path][1] else 'no longer'} executable.\n"
        for path in paths
        if path in before and path in after and before[path][1] != after[path][1]
    )
    return tuple(changes), modes + _diff(old.files if old else None, new.files, paths)


def _versions(files: Files) -> dict[str, tuple[str, bool]]:
    """Return each file's hash, and whether it is executable."""
    programs = set(files.programs())
    return {name: (value, name in programs) for name, value in files.hashes().items()}


def _items(content: PluginContent, hashes: Mapping[str, object]) -> dict[str, tuple[object, str]]:
    """Map each component's key to a value that changes with it, and to its description."""
    items: dict[str, tuple[object, str]] = {
        key: ((group, hashes.get(getattr(group[0], "path", ""))), summary(group))
        for key, group in components_by_key(content.components).items()
    }
    for skill in (*content.components.skills, *content.components.commands):
        if lines := "\n".join(map(escape_invisible, describe_skill(skill))):
            items[f"grants/{skill.name}"] = lines, lines
    return items


def _verb(before: object, after: object) -> Literal["added", "removed", "changed"]:
    return "added" if before is None else "removed" if after is None else "changed"


def _diff(old: Files | None, new: Files, paths: list[str]) -> str:
    text = ""
    for done, path in enumerate(paths):
        if len(text) > DIFF_LIMIT:
            return f"{text[:DIFF_LIMIT]}\n… cut here, with {len(paths) - done} more files.\n"
        before, after = _lines(old, path) if old else [], _lines(new, path)
        if before is None or after is None:
            text += f"{path} differs, and is a link, binary or too large to show.\n"
        else:
            lines = unified_diff(before, after, f"a/{path}", f"b/{path}", lineterm="")
            text += "".join(f"{line}\n" for line in lines)
    return text


def _lines(files: Files, name: str) -> list[str] | None:
    path = Path(os.path.realpath(files.root / name))
    if not path.is_relative_to((files.boundary or files.root).resolve()):
        return None
    if not os.path.isfile(path):  # noqa: PTH113
        return []
    if path.stat().st_size > DIFF_LIMIT:
        return None
    text = path.read_text("utf-8", "replace")
    return None if "\0" in text else text.splitlines()
