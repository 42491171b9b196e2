"""A recording on disk: JSON Lines that are only ever added to."""

import json
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from ...errors import DshError
from ...system.files import append_line, locked, read_file, writing
from ...system.hashing import fingerprint, hash_text
from ..tools.glob import RECORDINGS
from . import background
from .encoding import LINE, hidden, to_line
from .paths.marks import PathMarks, contrast
from .records import VERSION, Order, Record, Start, Take, Undone

LARGEST = 1_000_000_000
ROWS = ("rows",)
"""Stands for the turns above a row of `ask_many`, which belongs to no conversation."""


def sessions_folder(project: Path) -> Path:
    return project.joinpath(*RECORDINGS)


class Recording:
    """The takes of one session. Several threads and several kernels may share it.

    Prompts are looked up as `PathMarks.as_recorded` gives them, and `above` means the ids of the
    takes above a turn. `carried` lines come from a packed notebook, and are read before the file.
    """

    def __init__(self, project: Path, name: str, carried: Iterable[str] = ()) -> None:
        if not re.fullmatch(r"\w[\w .-]{0,99}", name):
            raise DshError(
                f"{name!r} cannot name a session.",
                "Use up to 100 letters, digits, spaces, dots, hyphens and underscores.",
            )
        self.name = name
        self.project = project
        self.path = sessions_folder(project) / f"{name}.jsonl"
        self._carried = list(carried)
        self._lock = threading.RLock()
        self._fingerprint: str | None = None
        self.refresh()

    @property
    def exists(self) -> bool:
        return bool(self._fingerprint or self._carried)

    @property
    def shown_path(self) -> str:
        return self.path.relative_to(self.project).as_posix()

    def refresh(self) -> None:
        """Read the file again if another kernel, or git, has changed it."""
        with self._lock:
            if (current := fingerprint(self.path)) != self._fingerprint:
                self._load(has_file=bool(current))
                self._fingerprint = current

    def following(self, above: Sequence[str], prompt: str) -> list[Take]:
        """Return the takes that may be replayed for a prompt, best first.

        That is the newest first, except that an outage does not hide an earlier answer. If the
        newest was undone there are none, since the user wants another try.
        """
        with self._lock:
            takes = self._following.get(_hash(*above), {}).get(_key(prompt), [])[::-1]
        if takes and takes[0].id in self.undone:
            return []
        usable = (t for t in takes if t.status != "interrupted" and t.id not in self.undone)
        return sorted(usable, key=lambda take: take.status == "failed")

    def asked_by(self, above: Sequence[str], cell: str) -> list[Take]:
        """Do what `following` does, for the prompt that a cell last asked from Python."""
        prompt = self._prompts.get((_hash(*above), cell))
        return self.following(above, prompt) if prompt else []

    def has_rows(self) -> bool:
        return _hash(*ROWS) in self._following

    def was_tried(self, above: Sequence[str], prompt: str) -> bool:
        """Whether a prompt has any take here, even one that was undone or interrupted."""
        with self._lock:
            return _key(prompt) in self._following.get(_hash(*above), {})

    def why_missing(self, above: Sequence[str], prompt: str, repeat: int = 0) -> str:
        """Say why a prompt has no take here. Returns "" if the turn is simply new."""
        with self._lock:
            here = self._following.get(_hash(*above), {})
            latest = next(reversed(here), None)
        if takes := here.get(_key(prompt)):
            how = "undone" if takes[-1].id in self.undone else "interrupted"
            return f"It was {how} when it was recorded."
        if self.damage:
            return self.damage
        if above == ROWS:
            return ""
        if any(t.receipt_number is None and t.repeat >= repeat for t in self.history(prompt)):
            return "The turns before it are not those that it was recorded after."
        return f"The prompt has changed: {contrast(latest, prompt)}" if latest else ""

    def why_absent(self) -> tuple[str, str]:
        """Return the cause and the remedy to give if there is no recording at all."""
        remedy = "If the notebook is someone else's, ask them for that file or for a packed copy."
        return f"The recording {self.shown_path} is missing.", remedy

    def history(self, prompt: str) -> list[Take]:
        """Return every take and receipt of a prompt, wherever it was asked, newest first."""
        with self._lock:
            return self._history.get(_key(prompt), [])[::-1]

    def above(self, take: Take) -> tuple[str, ...]:
        return self._orders.get(take.after, ())

    def changing_files(self) -> list[Take]:
        """Return the takes that changed a file, oldest first."""
        with self._lock:
            return list(self._changing_files)

    def lines(self, takes: Iterable[Take]) -> list[str]:
        """Return the lines of a recording that holds only these takes."""
        return [to_line(self._as_written(replace(take, turns_below=0))) for take in takes]

    def add(self, take: Take, above: Sequence[str], marks: PathMarks) -> str:
        """Write a take, free of secrets and of this machine's paths, and return its id."""
        take = hidden(replace(take, after=_hash(*above)), marks)
        # The same answer to the same evidence keeps its id, so the turns below it still replay.
        id = _hash(to_line(replace(take, cell="", turns_below=0, background={}, packages={})))
        if above and above != ROWS and take.after not in self._orders:
            self._append(Order(VERSION, tuple(above)))
        self._append(replace(take, id=id, date=date.today().isoformat()))
        return id

    def note_order(self, ids: Sequence[str]) -> None:
        """Write down the conversation as it stands, for `--continue` to go on from."""
        if tuple(ids) != self.head:
            self._append(Order(VERSION, tuple(ids)))

    def note_undone(self, id: str) -> None:
        self._append(Undone(2, id))

    def _append(self, record: Record) -> None:
        with self._lock, locked(self.path), writing(self.path):
            self.refresh()
            if not self.path.resolve().is_relative_to(self.project.resolve()):
                raise DshError(f"{self.path} leads out of the project.", "Remove that link.")
            record = self._as_written(record) if isinstance(record, Take) else record
            append_line(self.path, to_line(record).encode(errors="replace"))
            self._fingerprint = fingerprint(self.path)
            self._apply(record)

    def _as_written(self, take: Take) -> Take:
        written = background.difference(self._background_above(take), take.background)
        return replace(take, background=written)

    def _background_above(self, take: Take) -> Mapping[str, str]:
        above = self.above(take)
        return self.takes[above[-1]].background if above and above[-1] in self.takes else {}

    def _load(self, *, has_file: bool) -> None:
        self.takes: dict[str, Take] = {}
        self.head: tuple[str, ...] = ()
        """The conversation as it was last recorded."""
        self.starts: set[str] = set()
        self.undone: set[str] = set()
        self.damage = ""
        self._following: dict[str, dict[str, list[Take]]] = {}
        self._prompts: dict[tuple[str, str], str] = {}
        self._history: dict[str, list[Take]] = {}
        self._changing_files: list[Take] = []
        self._orders: dict[str, tuple[str, ...]] = {}
        try:
            lines = read_file(self.path, LARGEST).splitlines() if has_file else []
        except OSError as error:
            raise DshError(f"{self.path} could not be read: {error.strerror}.") from error
        self._read(self._carried, "the recording in this notebook")
        self._read(lines, self.path.name)

    def _read(self, lines: Iterable[str | bytes], source: str) -> None:
        """A line that does not parse costs only its own turn."""
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                data = json.loads(line)
                if isinstance(data, dict) and data.get("version", VERSION) not in (1, VERSION):
                    raise DshError(
                        f"Line {number} of {source} has format version {data['version']!r}, "
                        f"and this release reads versions up to {VERSION}.",
                        "Upgrade jupyter-dsh-market.",
                    )
                self._apply(LINE.validate_json(json.dumps(data)))
            except (ValueError, RecursionError):
                self.damage = self.damage or f"Line {number} of {source} is truncated or damaged."

    def _apply(self, record: Record) -> None:
        match record:
            case Start():
                self.starts.add(record.start)
            case Undone():
                self.undone.add(record.undone)
            case Order():
                self._set_head(record.conversation)
            case Take():
                whole = background.whole(self._background_above(record), record.background)
                record = replace(record, background=whole)
                self._history.setdefault(_key(record.prompt), []).append(record)
                if record.receipt_number is None:
                    self._index(record)

    def _index(self, take: Take) -> None:
        if take.id not in self.takes and any(call.changes for call in take.calls):
            self._changing_files.append(take)
        self.takes[take.id] = take
        self.undone.discard(take.id)
        self._following.setdefault(take.after, {}).setdefault(_key(take.prompt), []).append(take)
        self._prompts[take.after, take.cell] = take.prompt
        if take.after != _hash(*ROWS):
            below = self.head[-take.turns_below :] if take.turns_below else ()
            self._set_head((*self.above(take), take.id))
            self.head += below

    def _set_head(self, ids: tuple[str, ...]) -> None:
        self.head = ids
        for end in range(len(ids), 0, -1):
            if (key := _hash(*ids[:end])) in self._orders:
                break
            self._orders[key] = ids[:end]


def _key(prompt: str) -> str:
    """A notebook that was saved on Windows may end a cell's lines otherwise than its page did."""
    return prompt.strip().replace("\r\n", "\n")


def _hash(*texts: str) -> str:
    return hash_text("\n".join(texts))[:16] if texts else ""
