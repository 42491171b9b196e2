"""Keeps what this machine remembers of a project's replays.

It is in the user's store, so that no recording can bring its own approvals.
"""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ...config import store_root
from ...system.hashing import hash_values
from ..types.tool import Call

_HARMLESS = "harmless"


class Approvals:
    """The calls that need no second question, and the versions of files that replay has made.

    They are kept as lines of `key>value`, in a file that is only ever added to.
    """

    def __init__(self, project: Path) -> None:
        self._path = store_root() / "approvals" / hash_values(str(project))

    def is_approved(self, call: Call) -> bool:
        """Return whether the user let this call run, and it had no effect outside the kernel."""
        return _HARMLESS in self._pairs[identity(call)]

    def note_approved(self, call: Call) -> None:
        self._add(identity(call), _HARMLESS)

    def remade_as(self, version: str) -> set[str]:
        """Return what replay has made here in place of a recorded version of a file.

        They differ if the file holds the time of its making, as a spreadsheet or a PDF does.
        """
        return self._pairs.get(version, set())

    def note_remade(self, recorded: str, made: str) -> None:
        self._add(recorded, made)

    def _add(self, key: str, value: str) -> None:
        if value in self._pairs[key]:
            return
        self._pairs[key].add(value)
        with suppress(OSError):  # In a full or read-only store, the worst is to be asked again.
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{key}>{value}")

    @cached_property
    def _pairs(self) -> defaultdict[str, set[str]]:
        pairs: defaultdict[str, set[str]] = defaultdict(set)
        with suppress(OSError):
            for line in self._path.read_text(encoding="utf-8", errors="replace").split():
                key, _, value = line.partition(">")
                pairs[key].add(value)
        return pairs


def identity(call: Call) -> str:
    return hash_values(call.tool.name, dict(call.arguments), str(call.folder))
