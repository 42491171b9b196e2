"""Stores the notes that a project's notebooks share, in a file that is only ever added to."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from ....errors import DshError, NotFoundError
from ....system.files import append_line, locked, read_file, writing
from ....system.hashing import fingerprint, hash_text
from ....system.secrets import redact
from ...permissions.targets import real

NOTES_BYTES = 8_000
"""The most text that the notes in force may hold together, since every session is sent them all."""

Author = Literal["user", "agent"]


class Note(msgspec.Struct, frozen=True):
    """One line of the file. A later line with the same `id` and no text withdraws the note."""

    id: str
    text: str
    author: Author
    date: str


class NoteFile:
    """A project's `.dsh/notes.jsonl`."""

    def __init__(self, project: Path) -> None:
        self.path = project / ".dsh" / "notes.jsonl"

    def in_force(self) -> dict[str, Note]:
        """Return the notes that have not been withdrawn, by id, oldest first."""
        if real(self.path) != self.path:  # A cloned project could link to any of the user's files.
            raise DshError(f"{self.path} is reached through a link.", "Make it an ordinary file.")
        return dict(_read(self.path, fingerprint(self.path))) if self.path.exists() else {}

    def post(self, text: str, author: Author) -> Note:
        """Add a note. Posting one that is in force changes nothing, so Run All adds no copies."""
        if not (text := redact(text).strip()):
            raise DshError("A note needs some text.")
        note = Note(hash_text(text)[:8], text, author, _now())
        with locked(self.path):
            notes = self.in_force()
            if note.id in notes:
                return notes[note.id]
            if sum(len(each.text.encode()) for each in (*notes.values(), note)) > NOTES_BYTES:
                raise DshError(
                    f"The notes in force may hold at most {NOTES_BYTES:,} bytes together.",
                    "Shorten this one, withdraw an old one, or save the text as a memory.",
                )
            self._append(note)
        return note

    def withdraw(self, note_id: str) -> Note:
        with locked(self.path):
            notes = self.in_force()
            if note_id not in notes:
                raise NotFoundError("note", note_id, notes, "`note` lists the notes in force.")
            self._append(Note(note_id, "", "user", _now()))
        return notes[note_id]

    def _append(self, note: Note) -> None:
        with writing(self.path):
            append_line(self.path, msgspec.json.encode(note))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@lru_cache(maxsize=4)
def _read(path: Path, _fingerprint: str) -> dict[str, Note]:
    notes: dict[str, Note] = {}
    for note in _lines(path):
        notes.pop(note.id, None)
        if note.text:
            notes[note.id] = note
    return notes


def _lines(path: Path) -> Iterator[Note]:
    try:
        text = read_file(path).decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise DshError(f"{path} could not be read: {error}") from error
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield msgspec.json.decode(line, type=Note)
            except msgspec.DecodeError as error:
                cause = f"Line {number} of {path} is not a note: {error}."
                raise DshError(cause, "Fix or delete that line.") from error
