"""The calls that this user has let run in a recorded session, which replay does not ask about.

They are kept in the user's store and by project, so no recording can bring its own. The file is a
list of steps, `from>to`: from a call to the contents of its file that it was approved for, and from
one content to the next that a call left. An approval holds for the contents that it leads to.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path

from ...config import store_root
from ..permissions.targets import real, target
from ..types.tool import Call

_NO_FILE = "-"


class Approvals:
    def __init__(self, project: Path) -> None:
        self._path = store_root() / "approvals" / _digest(str(project))
        self._watched: dict[Path, tuple[object, str]] = {}

    def __contains__(self, call: Call) -> bool:
        """Whether it was approved at all, whatever has become of its file."""
        return _identify(call) in self._steps

    def content(self, call: Call) -> str:
        """Stands for what the call's file holds now, which is watched from here on."""
        if not call.tool.edits_file:
            return _NO_FILE
        path = real(target(call))
        self._watched.pop(path, None)
        return self._look(path)

    def holds(self, call: Call, content: str) -> bool:
        if content == _NO_FILE:  # there is nothing to lose
            return call in self
        reached: set[str] = set()
        edge = {_identify(call)}
        while edge and content not in edge:
            reached |= edge
            edge = {after for each in edge for after in self._steps.get(each, ())} - reached
        return bool(edge)

    @contextmanager
    def running(self, call: Call, content: str) -> Iterator[None]:
        """Remember a call that was approved for `content`, and what it makes of watched files."""
        identity = _identify(call)
        self._add(identity, content)
        before = {path: self._look(path) for path in self._watched if call.tool.effect == "local"}
        try:
            yield
        finally:
            for path, old in before.items():
                if (new := self._look(path)) != old:
                    self._add(old, new)
                    if call.tool.path_argument:
                        self._add(identity, new)

    def _look(self, path: Path) -> str:
        try:
            status = path.stat()
            signature = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if self._watched.get(path, (None,))[0] != signature:
                self._watched[path] = signature, _read(path)
        except (OSError, ValueError):  # a tool replaces no file that it cannot read
            self._watched[path] = None, _NO_FILE
        return self._watched[path][1]

    def _add(self, start: str, end: str) -> None:
        if end in self._steps[start]:
            return
        self._steps[start].add(end)
        with suppress(OSError):  # in a full or read-only store, the worst is to be asked again
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write(f"\n{start}>{end}")

    @cached_property
    def _steps(self) -> defaultdict[str, set[str]]:
        steps: defaultdict[str, set[str]] = defaultdict(set)
        with suppress(OSError):
            for line in self._path.read_text(encoding="ascii", errors="replace").split():
                start, _, end = line.partition(">")
                steps[start].add(end)
        return steps


def _read(path: Path) -> str:
    if not path.is_file():  # opening a pipe could block for ever
        return _NO_FILE
    with path.open("rb") as file:
        return _digest([str(path), file_digest(file, "sha256").hexdigest()])


def _identify(call: Call) -> str:
    return _digest([call.tool.name, dict(call.arguments), str(call.folder)])


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
