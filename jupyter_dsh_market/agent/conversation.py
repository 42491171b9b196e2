"""The turns of a session, in the order that the model reads them."""

from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import count, zip_longest

from .types.extension import Passage
from .types.messages import Input, Message, SavedTurn, since_summary
from .types.order import CellOrder


def numbered(cell: str, number: int) -> str:
    """Return the name of one of the turns that a cell asks for. `number` counts from 0."""
    return f"{cell}#{number}" if number else cell


class Conversation:
    def __init__(self) -> None:
        self.entries: list[SavedTurn] = []
        self.loaded: dict[str, Passage] = {}
        """The skills that the user has loaded for the next turn."""
        self.order: CellOrder | None = None
        """The notebook's cells when the latest turn began, if the front end told us."""
        self._set_aside: list[SavedTurn] = []
        """The turns whose cells were deleted or edited. They return if the user undoes that."""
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

    def follow(self, order: CellOrder) -> None:
        """Put the turns in the order of their cells, without those whose prompts have gone.

        A turn that belongs to no cell stays after the turn before it.
        """
        self.order = order
        turns = [*self.entries, *self._set_aside]
        for entry in turns:
            if entry.cell_prompt is None:
                entry.cell_prompt = order.prompts.get(_split(entry.cell)[0])
        self._set_aside = [entry for entry in turns if not _is_in(order, entry)]
        kept = [entry for entry in turns if _is_in(order, entry)]
        self._rearrange(sorted(kept, key=_places(order, kept).__getitem__))

    def follow_deletions(self, cells: Collection[str]) -> None:
        """Drop the turns of deleted cells, for a front end that does not give their order."""
        self.order = None
        self._rearrange([each for each in self.entries if _split(each.cell)[0] not in cells])

    def has_turn(self, cell: str, prompt: str) -> bool:
        """Whether a prompt cell has a turn. One from a recording may not name this cell."""
        return any(
            each.cell == cell or (each.cell_prompt is None and each.turn.prompt == prompt)
            for each in self.entries
        )

    def rewrite(self, change: Callable[[Input], Input]) -> None:
        """Apply `change` to all that earlier turns gave the model."""
        for entry in [*self.entries, *self._set_aside]:
            entry.messages = tuple(
                change(each) if isinstance(each, Input) else each for each in entry.messages
            )

    def position(self, cell: str) -> int:
        """Return the index for a cell's turn.

        It replaces the turn of the same name. Otherwise it follows the cell's other turns, or goes
        where its cell is in the notebook, or goes at the end.
        """
        cells = [entry.cell for entry in self.entries]
        if cell and cell in cells:
            return cells.index(cell)
        own = [index for index, each in enumerate(cells) if _split(each)[0] == _split(cell)[0]]
        if cell and own:
            return own[-1] + 1
        if self.order and _split(cell)[0] in self.order.prompts:
            place = list(self.order.prompts).index(_split(cell)[0])
            return sum(each <= place for each in _places(self.order, self.entries).values())
        return len(cells)

    def repeat(self, prompt: str, cell: str, position: int) -> int:
        """Count the turns before `position` that have the same prompt.

        A turn that failed or was interrupted does not count, as it is being tried again. Nor does
        one restored from the recording, if it could be this very turn.
        """
        return sum(
            entry.turn.prompt == prompt
            and entry.turn.status in ("done", "stopped")
            and (not entry.is_restored or bool(cell and entry.cell))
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
        entry.cell_prompt = self.order.prompts.get(_split(cell)[0]) if self.order else None
        replaces = any(each.cell == cell for each in self.entries[position : position + 1])
        self._splice(position, position + replaces, [entry])
        self.loaded = {}
        self._forget_failure(cell)

    def restore(self, position: int, entry: SavedTurn) -> None:
        """Insert a turn from the recording, which has not run in this kernel."""
        entry.cell_prompt = self.order.prompts.get(_split(entry.cell)[0]) if self.order else None
        self._splice(position, position, [entry])

    def drop_cell(self, cell: str) -> None:
        for entry in [each for each in self.entries if cell and each.cell == cell]:
            self.drop(entry)

    def note_failure(self, entry: SavedTurn) -> None:
        """Remember a turn that adds nothing, so that undoing it spares the turn before it."""
        self._forget_failure(entry.cell)
        entry.serial = next(self._serials)
        self._failed.append(entry)

    def _forget_failure(self, cell: str) -> None:
        self._failed = [each for each in self._failed if not cell or each.cell != cell]

    def clear(self) -> None:
        self.entries, self._failed, self._set_aside = [], [], []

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

    def _rearrange(self, entries: list[SavedTurn]) -> None:
        pairs = enumerate(zip_longest(self.entries, entries))
        first_change = next((index for index, (old, new) in pairs if old is not new), len(entries))
        self.entries = entries
        self._splice(first_change, first_change, [])

    def _splice(self, start: int, end: int, entries: list[SavedTurn]) -> None:
        """Replace some turns. Later turns lose their summaries, which describe the old ones."""
        self.entries[start:end] = entries
        for later in self.entries[start + len(entries) :]:
            later.messages = tuple(
                each for each in later.messages if not (isinstance(each, Input) and each.summary)
            )


def _is_in(order: CellOrder, entry: SavedTurn) -> bool:
    """Whether the turn's cell still asks what it did. The running cell's turn is to be replaced."""
    cell = _split(entry.cell)[0]
    return cell == order.current or entry.cell_prompt in (None, order.prompts.get(cell))


def _places(order: CellOrder, entries: list[SavedTurn]) -> dict[SavedTurn, int]:
    """Map each turn to the index of its cell, or else to that of the turn before it."""
    indexes = {cell: index for index, cell in enumerate(order.prompts)}
    places, place = {}, -1
    for entry in entries:
        place = places[entry] = indexes.get(_split(entry.cell)[0], place)
    return places


@lru_cache(1000)
def _split(name: str) -> tuple[str, int]:
    cell, _, number = name.rpartition("#")
    return (cell, int(number)) if cell and number.isdecimal() else (name, 0)
