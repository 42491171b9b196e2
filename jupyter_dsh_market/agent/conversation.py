"""The turns of a session, in the order that the model reads them."""

from itertools import count

from .types.extension import Passage
from .types.messages import Input, Message, SavedTurn, since_summary


def numbered(cell: str, number: int) -> str:
    """Return the name of one of the turns that a cell asks for. `number` counts from 0."""
    return f"{cell}#{number}" if number else cell


class Conversation:
    def __init__(self) -> None:
        self.entries: list[SavedTurn] = []
        self.loaded: dict[str, Passage] = {}
        """The skills that the user has loaded for the next turn."""
        self._failed: list[SavedTurn] = []
        """The turns that left nothing for the model to read. They can be undone like the others."""
        self._serials = count(1)

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries]

    @property
    def latest(self) -> SavedTurn | None:
        """The turn that ran last. If a cell was run again, it may not be the last in order."""
        turns = [*self._failed, *self.entries]
        return max(reversed(turns), key=lambda entry: entry.serial, default=None)

    def position(self, cell: str) -> int:
        """Return the index for a cell's turn.

        It replaces the turn of the same name. Otherwise it follows the cell's other turns, or goes
        at the end.
        """
        cells = [entry.cell for entry in self.entries]
        if cell and cell in cells:
            return cells.index(cell)
        own = [index for index, each in enumerate(cells) if _split(each)[0] == _split(cell)[0]]
        return own[-1] + 1 if cell and own else len(cells)

    def repeat(self, prompt: str, cell: str, position: int) -> int:
        """Count the turns before `position` that have the same prompt.

        A turn that failed or was interrupted does not count, as it is being tried again. Nor does
        one restored from the recording, if it could be this very turn.
        """
        return sum(
            entry.turn.prompt == prompt
            and entry.turn.status in ("done", "stopped")
            and (not entry.picked_up or bool(cell and entry.cell))
            for entry in self.entries[:position]
        )

    def before(self, position: int) -> list[Message]:
        """Return the messages that the model is sent from the turns before `position`."""
        entries = self.entries[:position]
        return since_summary([message for entry in entries for message in entry.messages])

    def skills_for(self, cell: str) -> dict[str, Passage]:
        """Return the skills that wait for this turn, and those of the turn that it replaces."""
        replaced = (entry.loaded for entry in self.entries if cell and entry.cell == cell)
        return {**next(replaced, {}), **self.loaded}

    def put(self, position: int, entry: SavedTurn) -> None:
        cell, entry.serial = entry.cell, next(self._serials)
        replaces = any(each.cell == cell for each in self.entries[position : position + 1])
        self._splice(position, position + replaces, [entry])
        self.loaded = {}
        self._forget_failure(cell)

    def note_failure(self, entry: SavedTurn) -> None:
        """Remember a turn that adds nothing, so that undoing it spares the turn before it."""
        self._forget_failure(entry.cell)
        entry.serial = next(self._serials)
        self._failed.append(entry)

    def _forget_failure(self, cell: str) -> None:
        self._failed = [each for each in self._failed if not cell or each.cell != cell]

    def clear(self) -> None:
        self.entries, self._failed = [], []

    def drop(self, entry: SavedTurn) -> None:
        self._failed = [each for each in self._failed if each is not entry]
        for index in [index for index, each in enumerate(self.entries) if each is entry]:
            self._splice(index, index + 1, [])

    def trim(self, cell: str, kept: int) -> bool:
        """Drop a cell's turns after the first `kept`, and return whether there were any."""
        names = enumerate(_split(entry.cell) for entry in self.entries)
        surplus = [index for index, (name, number) in names if name == cell and number >= kept]
        for index in reversed(surplus):
            self._splice(index, index + 1, [])
        return bool(surplus)

    def _splice(self, start: int, end: int, entries: list[SavedTurn]) -> None:
        """Replace some turns. Later turns lose their summaries, which describe the old ones."""
        self.entries[start:end] = entries
        for later in self.entries[start + len(entries) :]:
            later.messages = tuple(
                each for each in later.messages if not (isinstance(each, Input) and each.summary)
            )


def _split(name: str) -> tuple[str, int]:
    cell, _, number = name.rpartition("#")
    return (cell, int(number)) if cell and number.isdecimal() else (name, 0)
