"""A recording on disk: JSON Lines that are only ever added to."""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from ...errors import DshError
from ...system.files import locked, read_file, writing
from ...system.secrets import map_strings, redact_json
from ..tools.glob import RECORDINGS
from .change_index import ChangeIndex
from .places import Places, bare
from .placing import placed
from .records import (
    VERSION,
    Order,
    Record,
    Start,
    Take,
    calls_to_run,
    for_recording,
    receipt_number,
)

LARGEST = 1_000_000_000
LINE: TypeAdapter[Record] = TypeAdapter(
    Record,
    config=ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"),
)


def digest(*texts: str) -> str:
    return sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:16] if texts else ""


def sessions_folder(project: Path) -> Path:
    return project.joinpath(*RECORDINGS)


class Recording:
    def __init__(self, project: Path, name: str) -> None:
        if not re.fullmatch(r"\w[\w .-]{0,99}", name):
            raise DshError(
                f"{name!r} cannot name a session.",
                "Use up to 100 letters, digits, spaces, dots, hyphens and underscores.",
            )
        self.name = name
        self.project = project
        self.path = sessions_folder(project) / f"{name}.jsonl"
        self._seen: object = ()
        self.refresh()

    def refresh(self) -> None:
        """Read the file again if another kernel, or git, has changed it."""
        seen = self._signature()
        if seen == self._seen:
            return
        self.takes: dict[str, Take] = {}
        self.history: list[Take] = []
        """The takes and the receipts, oldest first."""
        self.head: tuple[str, ...] = ()
        self.starts: list[str] = []
        self.damage = ""
        self.changes = ChangeIndex()
        self._following: dict[str, list[Take]] = {}
        self._orders: dict[str, tuple[str, ...]] = {}
        try:
            lines = read_file(self.path, LARGEST).splitlines() if seen else []
        except OSError as error:
            raise DshError(f"{self.path} could not be read: {error.strerror}.") from error
        for number, line in enumerate(lines, 1):
            if line.strip():
                self._read(number, line)
        self._seen = seen

    def following(self, ids: Sequence[str]) -> list[Take]:
        """The takes that were made after exactly these turns, newest first."""
        return self._following.get(digest(*ids), [])[::-1]

    def before(self, take: Take) -> tuple[str, ...]:
        """The turns that `take` was made after."""
        return self._orders.get(take.after, ())

    def add(self, take: Take, before: Sequence[str], places: Places) -> str:
        """Write a take, free of secrets and of this machine's paths, and return its id."""
        threads = {name: tuple(map(for_recording, each)) for name, each in take.threads.items()}
        take = replace(take, after=digest(*before), threads=threads)
        take = replace(take, unfit=_masked(take))
        take = _rewrite(take, lambda data: map_strings(redact_json(data), places.hide))
        take = replace(take, prompt=bare(take.prompt))
        take = replace(take, id=digest(_text(replace(take, cell=""))))
        self._append(take)
        return take.id

    def settle(self, ids: Sequence[str], *, replayed: bool = False) -> None:
        """Note the conversation for a restart to pick up. Replaying part of it changes nothing."""
        if tuple(ids) != (self.head[: len(ids)] if replayed else self.head):
            self._append(Order(VERSION, tuple(ids)))

    def note_start(self, id: str) -> None:
        if id not in self.starts:
            self._append(Start(VERSION, id))

    def _append(self, record: Record) -> None:
        with locked(self.path), writing(self.path):
            self.refresh()
            if not self.path.resolve().is_relative_to(self.project.resolve()):
                raise DshError(f"{self.path} leads out of the project.", "Remove that link.")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            _append_line(self.path, _text(record).encode(errors="replace"))
            self._seen = self._signature()
        self._apply(record)

    def _read(self, number: int, line: bytes) -> None:
        """A line that does not parse costs that turn alone."""
        try:
            data = json.loads(line)
            if isinstance(data, dict) and data.get("version", VERSION) != VERSION:
                raise DshError(
                    f"Line {number} of {self.path} has format version {data['version']!r}, "
                    f"and this release reads version {VERSION}.",
                    "Upgrade jupyter-dsh-market.",
                )
            self._apply(LINE.validate_json(json.dumps(data)))
        except (ValueError, RecursionError):
            self.damage = (
                self.damage or f"Line {number} of {self.path.name} is truncated or damaged."
            )

    def _apply(self, record: Record) -> None:
        if isinstance(record, Start):
            self.starts.append(record.start)
            return
        if isinstance(record, Take):
            self.history.append(record)
            if receipt_number(record) is not None:
                return
            self.takes[record.id] = record
            self.changes.add(record, self.before(record))
            self._following.setdefault(record.after, []).append(record)
            self.head = (*self.before(record), record.id)
            self._orders[digest(*self.head)] = self.head
            return
        self.head = record.conversation
        for end in range(len(self.head), 0, -1):
            if (key := digest(*self.head[:end])) in self._orders:
                break
            self._orders[key] = self.head[:end]

    def _signature(self) -> object:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def revealed(take: Take, places: Places) -> Take:
    """A recorded take with this machine's paths in it. A reply that cannot take them is unfit."""
    shown = _rewrite(take, lambda data: map_strings(data, places.reveal))
    unfit = dict(shown.unfit)
    for (key, recorded), (_, call) in zip(calls_to_run(take), calls_to_run(shown), strict=True):
        assert isinstance(call.arguments, dict)
        try:
            call.arguments.update(placed(recorded, places))
        except DshError as error:
            unfit.setdefault(key, error.cause)
    return replace(shown, unfit=unfit)


def _masked(take: Take) -> dict[str, str]:
    return {
        key: f"A key or password in its {call.tool} call is masked in the recording, so that call "
        "cannot run again. Keep the secret in a variable, and ask for code that uses it."
        for key, call in calls_to_run(take)
        if redact_json(dict(call.arguments)) != call.arguments
    }


def _append_line(path: Path, line: bytes) -> None:
    """All of it or none: half a line would be reported as damage for ever."""
    size = path.stat().st_size if path.exists() else 0
    try:
        with path.open("a+b") as file:
            file.seek(max(size - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + line + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        with suppress(OSError):
            os.truncate(path, size)
        raise


def _rewrite(take: Take, change: Callable[[Any], Any]) -> Take:
    changed = LINE.validate_json(json.dumps(change(_data(take))))
    assert isinstance(changed, Take)
    return changed


def _data(record: Record) -> Any:
    return LINE.dump_python(record, mode="json", exclude_defaults=True, fallback=str)


def _text(record: Record) -> str:
    return json.dumps(_data(record), ensure_ascii=False)
