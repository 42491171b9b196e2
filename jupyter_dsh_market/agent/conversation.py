"""The turns of a session, in the order that the model reads them."""

from itertools import count

from .types.extension import Passage
from .types.messages import Input, Message, SavedTurn, since_summary


def numbered(cell: str, number: int) -> str:
    """Names one of the turns that a cell asks for, counting from 0."""
    return f"{cell}#{number}" if number else cell


class Conversation:
    def __init__(self) -> None:
        self.entries: list[SavedTurn] = []
        self.loaded: dict[str, Passage] = {}
        """Skills that wait for the next turn."""
        self._failed: list[SavedTurn] = []
        """Turns that left nothing for the model to read. Undo takes them in their order too."""
        self._serials = count(1)

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries]

    @property
    def latest(self) -> SavedTurn | None:
        """The turn that ran last, which a cell that is run again leaves in an earlier place."""
        turns = [*self._failed, *self.entries]
        return max(reversed(turns), key=lambda entry: entry.serial, default=None)

    def position(self, cell: str) -> int:
        """Where a turn goes: in place of its last one, else after its cell's others, else last."""
        cells = [entry.cell for entry in self.entries]
        if cell and cell in cells:
            return cells.index(cell)
        own = [index for index, each in enumerate(cells) if _split(each)[0] == _split(cell)[0]]
        return own[-1] + 1 if cell and own else len(cells)

    def repeat(self, prompt: str, cell: str, position: int) -> int:
        """How many other turns before this one have its prompt.

        One that broke off is being tried again, and one that was picked up may be this very turn.
        """
        return sum(
            entry.turn.prompt == prompt
            and entry.turn.status in ("done", "stopped")
            and (not entry.picked_up or bool(cell and entry.cell))
            for entry in self.entries[:position]
        )

    def before(self, position: int) -> list[Message]:
        entries = self.entries[:position]
        return since_summary([message for entry in entries for message in entry.messages])

    def skills_for(self, cell: str) -> dict[str, Passage]:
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
        """Drop a cell's turns past the first `kept`, and say whether it had any."""
        names = enumerate(_split(entry.cell) for entry in self.entries)
        surplus = [index for index, (name, number) in names if name == cell and number >= kept]
        for index in reversed(surplus):
            self._splice(index, index + 1, [])
        return bool(surplus)

    def _splice(self, start: int, end: int, entries: list[SavedTurn]) -> None:
        """Later turns stay, but for their summaries, which tell of the turns as they were."""
        self.entries[start:end] = entries
        for later in self.entries[start + len(entries) :]:
            later.messages = tuple(
                each for each in later.messages if not (isinstance(each, Input) and each.summary)
            )


def _split(name: str) -> tuple[str, int]:
    cell, _, number = name.rpartition("#")
    return (cell, int(number)) if cell and number.isdecimal() else (name, 0)
