"""What calls do to the files that the agent edits, as digests that are alike on every machine."""

from contextlib import suppress
from pathlib import Path

from ...errors import DshError
from ...system.secrets import redact
from ..permissions.targets import real, target
from ..tools.files import BOM, LARGEST_FILE, drop_bytecode, read_text
from ..tools.notebook import notebook_sources
from ..tools.results import checksum
from ..types.messages import FileChange
from ..types.tool import Call
from .places import Places, bare

NO_FILE = "-"
Watched = dict[Path, tuple[object, str]]


class Versions:
    def __init__(self, places: Places, watched: Watched) -> None:
        """`watched` outlasts the turn, since code in a later one may change those files too."""
        self.places, self._watched = places, watched

    def of(self, path: Path) -> str:
        """Stands for what the file holds now. It is watched from here on."""
        try:
            status = path.stat()
            signature = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if self._watched.get(path, (None,))[0] != signature:
                self._watched[path] = signature, self._digest(path)
        except (OSError, ValueError, DshError):  # a tool replaces no file that it cannot read
            self._watched[path] = None, NO_FILE
        return self._watched[path][1]

    def before(self, call: Call) -> dict[Path, str]:
        """The files that a call may change."""
        paths = (
            [target(call)]
            if call.tool.edits_file
            else list(self._watched)
            if call.tool.runs_code
            else []
        )
        return {path: self.of(path) for path in paths}

    def changes(
        self, call: Call, before: dict[Path, str], opened: set[Path]
    ) -> tuple[FileChange, ...]:
        """A file that code only opened is among them, with the same digest twice."""
        found = []
        for path, old in before.items():
            if (new := self.of(path)) != old:
                drop_bytecode(path)
            if new != old or call.tool.edits_file or (opened and real(path) in opened):
                found.append(FileChange(str(path), old, new))
        return tuple(found)

    def _digest(self, path: Path) -> str:
        """Without secrets, which could be guessed from it, or outputs, which every run changes."""
        try:
            text = plain_text(path)
        except DshError:
            if not path.is_file() or path.stat().st_size > LARGEST_FILE:
                raise
            text = path.read_text("latin-1")  # not UTF-8, but not missing
        if path.suffix == ".ipynb":
            with suppress(DshError):
                text = notebook_sources(text, path.name)
        return checksum(bare(self.places.hide(redact(text))))


def plain_text(path: Path) -> str:
    return read_text(path, path.parent).removeprefix(BOM).replace("\r\n", "\n")
