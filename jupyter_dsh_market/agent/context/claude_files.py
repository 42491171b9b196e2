"""Finds Claude Code's own files for `%dsh bridge`. They are sent only when the bridge is on."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...config import typed_path
from ...errors import DshError
from ...formats.text.markdown import read_document
from ...formats.text.values import table, text
from ...market.loadout.from_folders import bridge_switches
from ...remedies import CommandLine
from ...system.files import JsonFile
from ..types.extension import Extension, ExtensionContext, Passage
from .passages import settings_of, size, tagged, with_retractions, within
from .reading import warn, with_encoding_note
from .settings import BRIDGE_PARTS, ContextSettings

log = logging.getLogger(__name__)

INDEX = "MEMORY.md"
INDEX_LINES = 200
KEY_LENGTH = 200
TYPES = ("feedback", "project", "reference", "user")


@dataclass
class BridgedMemory:
    text: str = ""
    left_out: dict[str, DshError] = field(default_factory=dict)


class Bridge(Extension):
    """Sends Claude Code's memory. The loadout adds its skills, and `Instructions` CLAUDE.md."""

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        switches, settings, project = bridge_switches(), settings_of(ctx), ctx.loadout.project
        if not switches and (found := list(found_parts(settings, project))):
            offer = (
                f"Found Claude Code's {', '.join(found)}. None of it has been sent. "
                f"`{CommandLine('bridge on')}` shares it with your model; "
                f"`{CommandLine('bridge off')}` hides this line."
            )
            ctx.notice_once(offer, "info")
        memory = read_memory(ctx) if switches.get("memory") else BridgedMemory()
        for name, error in memory.left_out.items():
            warn(ctx, f"Claude Code's memory {name}", error)
        current = [Passage("bridge", memory.text, "bridge:memory")] if memory.text else []
        return with_retractions(ctx, "bridge", current)


def locations(settings: ContextSettings, project: Path) -> dict[str, Path]:
    """Return where Claude Code keeps its instructions, its skills and this project's memory."""
    home = settings.claude_folder
    places = (home / "CLAUDE.md", home / "skills", _memory_folder(home, project))
    return dict(zip(BRIDGE_PARTS, places, strict=True))


def found_parts(settings: ContextSettings, project: Path) -> Iterator[str]:
    """Yield the names of the `locations` that have something in them."""
    if settings.claude_folder.is_dir():
        for part, path in locations(settings, project).items():
            if path.is_file() or any(path.glob("[!.]*")):
                yield part


def project_key(folder: Path) -> str:
    """Return the name under which Claude Code stores what it knows about `folder`."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def read_memory(ctx: ExtensionContext) -> BridgedMemory:
    """Read the index, and then as many whole entries as fit the budget, in order of type."""
    settings, project, memory = settings_of(ctx), ctx.loadout.project, BridgedMemory()
    entries: list[tuple[int, str, str]] = []
    heading = "Claude Code's memory of this project:"
    room = settings.memory_budget - size(tagged("bridge", heading, name="memory"))
    for path in sorted(locations(settings, project)["memory"].glob("*.[mM][dD]")):
        try:
            fields, body = read_document(path)
            body = with_encoding_note(ctx, path, path.name, body)
        except DshError as error:
            memory.left_out[path.name] = error
            continue
        if not body.strip():
            continue
        if path.name.upper() == INDEX.upper():
            lines = [f"## {INDEX}", *body.strip().splitlines()]
            kept = within(lines[: INDEX_LINES + 1], room)
            entries.append((-1, path.name, "\n".join(kept)))
            if kept != lines:
                memory.left_out[f"{path.name}, in part,"] = _over_budget(settings)
        else:
            entries.append((_order(fields), path.name, f"## {path.name}\n{body.strip()}"))
    entries.sort()
    kept = within((section for _, _, section in entries if section), room)
    if dropped := [name for _, name, section in entries if section not in kept]:
        memory.left_out[", ".join(dropped)] = _over_budget(settings)
    memory.text = tagged("bridge", heading, *kept, name="memory") if kept else ""
    return memory


def _order(fields: Mapping[str, Any]) -> int:
    kind = text(fields.get("type") or table(fields.get("metadata")).get("type")).lower()
    return TYPES.index(kind) if kind in TYPES else len(TYPES)


def _over_budget(settings: ContextSettings) -> DshError:
    cause = f"It does not fit in {settings.memory_budget:,} bytes."
    return DshError(cause, "ContextSettings.memory_budget raises that.")


def _memory_folder(home: Path, project: Path) -> Path:
    try:
        if moved := text(JsonFile(home / "settings.json", None).read().get("autoMemoryDirectory")):
            return typed_path(moved) if moved.startswith("~") else home / moved
    except DshError as error:
        log.info("Claude Code's settings are ignored: %s", error)
    key = project_key(_repository(project))
    if len(key) > KEY_LENGTH:  # Claude Code truncates it and adds an undocumented hash.
        candidates = list((home / "projects").glob(f"{key[:KEY_LENGTH]}-*"))
        key = candidates[0].name if len(candidates) == 1 else key[:KEY_LENGTH]
    return home / "projects" / key / "memory"


def _repository(project: Path) -> Path:
    """Return the main work tree. Its subfolders and linked work trees share its memory."""
    root = next((each for each in (project, *project.parents) if (each / ".git").exists()), project)
    try:
        own = root / (root / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
        # The repository must link back, or a project could claim any other project's memory.
        back = own / (own / "gitdir").read_text("utf-8").strip()
    except (OSError, ValueError):  # It is an ordinary repository, a submodule or no repository.
        return root
    own = own.resolve()
    linked = back.resolve() == root / ".git" and own.parent.name == "worktrees"
    return own.parents[2] if linked else root
