"""Stores each memory as a Markdown file. Drafts and earlier versions are in subfolders."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ....errors import DshError, NotFoundError
from ....formats.text.markdown import read_document, read_head
from ....formats.text.values import slug, text
from ....system.files import locked, replace_file, writing
from ....system.secrets import redact
from ...permissions.targets import real
from ..passages import one_line

State = Literal["active", "draft", "forgotten"]

DESCRIPTION_CHARACTERS = 150
_FOLDERS: dict[State, str] = {"active": "", "draft": "drafts", "forgotten": "forgotten"}
_KINDS: dict[State, str] = {"active": "memory", "draft": "draft", "forgotten": "forgotten memory"}
_DESCRIPTION = re.compile(r"(?mi)^description[ \t]*:.*(?:\n+[ \t].*)*\n?")
_VERSIONED = re.compile(r"(.+)~(\d+)")


@dataclass(frozen=True)
class Memory:
    name: str
    state: State
    path: Path
    description: str = ""
    body: str = ""
    problem: str = ""
    """Why the file cannot be read. It is empty if the file can be."""


class MemoryFolder:
    """A project's `.dsh/memory`. When an active memory is replaced, it can still be restored."""

    def __init__(self, project: Path) -> None:
        self.root = project / ".dsh" / "memory"

    def all(self, state: State = "active") -> dict[str, Memory]:
        """Return the memories by name. For a forgotten one, that is its latest version."""
        return {name: _read(name, state, path) for _, name, path in sorted(self._files(state))}

    def get(self, name: str, state: State = "active") -> Memory:
        found = self.all(state)
        for spelling in (name, slug(name)):
            if spelling in found:
                return found[spelling]
        raise NotFoundError(_KINDS[state], name, found, "`memory` lists them by state.")

    def write(self, name: str, body: str, description: str, state: State = "active") -> Memory:
        if not (safe := slug(name.removesuffix(".md"))[:60]) or not body.strip():
            raise DshError("A memory needs a name of letters or digits, and some text.")
        path = self._folder(state) / f"{safe}.md"
        with locked(self.root):
            head = _frontmatter(self.all(state).get(safe) or self.all().get(safe), description)
            content = redact(f"---\n{head}\n---\n{body.strip()}\n")
            # The new text is on disk before the old one moves, so a full disk changes nothing.
            staged = path.with_name(f".{safe}.{os.urandom(6).hex()}.new")
            replace_file(staged, content)
            try:
                moves = self._moves_to_forget(safe) if state == "active" else []
                _move_all([*moves, (staged, path)])
            finally:
                staged.unlink(missing_ok=True)
        return _read(safe, state, path)

    def activate(self, name: str, state: State) -> Memory:
        """Approve a draft, or restore what was forgotten or replaced."""
        with locked(self.root):
            memory = self.get(name, state)
            active = self._folder("active") / f"{memory.name}.md"
            _move_all([*self._moves_to_forget(memory.name), (memory.path, active)])
        return self.get(memory.name)

    def forget(self, name: str) -> Memory:
        with locked(self.root):
            memory = self.get(name)
            _move_all(self._moves_to_forget(memory.name))
        return self.get(memory.name, "forgotten")

    def reject(self, name: str) -> Memory:
        with locked(self.root), writing(self.root):
            draft = self.get(name, "draft")
            draft.path.unlink()
        return draft

    def _moves_to_forget(self, name: str) -> list[tuple[Path, Path]]:
        """Return the moves that make the active memory `name` its latest forgotten version."""
        moves: list[tuple[Path, Path]] = []
        for _, found, path in self._files("active"):
            if found.casefold() == name.casefold():
                versions = [number for number, each, _ in self._files("forgotten") if each == found]
                version = max(versions, default=0) + 1 + len(moves)
                moves.append((path, self._folder("forgotten") / f"{found}~{version}.md"))
        return moves

    def _folder(self, state: State) -> Path:
        folder = self.root / _FOLDERS[state]
        if real(folder) != folder:  # A cloned project could link to any of the user's files.
            raise DshError(f"{folder} is reached through a link.", "Make it an ordinary folder.")
        return folder

    def _files(self, state: State) -> Iterator[tuple[int, str, Path]]:
        if not self.root.is_dir():
            return
        for path in self._folder(state).glob("[!.]*.[mM][dD]"):
            name = "-".join(path.stem.split())
            versioned = _VERSIONED.fullmatch(name) if state == "forgotten" else None
            yield (int(versioned[2]), versioned[1], path) if versioned else (0, name, path)


def _read(name: str, state: State, path: Path) -> Memory:
    if path.is_symlink():
        return Memory(name, state, path, problem="It is a link. Put a copy there.")
    try:
        fields, body = read_document(path)
    except DshError as error:
        return Memory(name, state, path, problem=error.cause)
    description = one_line(text(fields.get("description")), DESCRIPTION_CHARACTERS)
    return Memory(name, state, path, description or first_line(body), body.strip())


def _frontmatter(earlier: Memory | None, description: str) -> str:
    """Return the frontmatter of the `earlier` version, with only the description changed."""
    head = read_head(earlier.path) if earlier and not earlier.problem else ""
    line = one_line(description, DESCRIPTION_CHARACTERS)
    if earlier and line == earlier.description and _DESCRIPTION.search(head):
        return head
    others = _DESCRIPTION.sub("", head)
    return f"description: {json.dumps(line, ensure_ascii=False)}\n{others}".rstrip()


def first_line(body: str) -> str:
    """Return the description for a memory that declares none."""
    return one_line(body.lstrip("# \n").partition("\n")[0], DESCRIPTION_CHARACTERS)


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Rename each source to its destination. If one fails, move the earlier ones back."""
    with ExitStack() as rollback:
        for source, destination in moves:
            with writing(destination):
                destination.parent.mkdir(parents=True, exist_ok=True)
                source.replace(destination)
            rollback.callback(destination.replace, source)
        rollback.pop_all()
