"""Ties a conversation to its recording: what to replay, what to pick up, and what to write."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal
from weakref import WeakKeyDictionary

from ...errors import DshError
from ..conversation import Conversation
from ..types.events import Event, Notice, Turn
from ..types.messages import Message, Reply, SavedTurn
from ..types.recorder import replay_is_forced
from .approvals import Approvals
from .course import Course, Spot
from .differences import contrast
from .effects import Effects
from .glimpses import relied_on
from .places import Places, bare
from .receipts import Receipts
from .recording import Recording, revealed
from .records import VERSION, Take, calls_of, edited_open_notebook
from .sequels import Sequel
from .tape import Tape
from .versions import Versions, Watched

Mode = Literal["auto", "replay", "live"]

SAME_PROMPT = 0.7
"""Where cells have no ids, a prompt at least this like a recorded one is taken for its edit."""


class Link:
    def __init__(self, recording: Recording, conversation: Conversation, mode: Mode) -> None:
        self.recording = recording
        self.approvals = Approvals(recording.project)
        self.undone: set[str] = set()
        """Takes that the user dropped in this kernel, to have the turn tried afresh."""
        self.unsaved: WeakKeyDictionary[SavedTurn, Take] = WeakKeyDictionary()
        self._conversation = conversation
        self._mode = mode
        self._just_opened = True
        self._watched: Watched = {}

    @property
    def mode(self) -> Mode:
        return "replay" if replay_is_forced() else self._mode

    def pick_up(
        self, prompt: str, cell: str, places: Places, emit: Callable[[Event], None]
    ) -> None:
        """Before a kernel's first turn, restore the recorded turns that come before it."""
        self.recording.refresh()
        if not self._just_opened or self._conversation.entries:
            return
        earlier = self._takes(self._resumed(bare(places.hide(prompt)), cell))
        self._conversation.entries = [_restore(revealed(take, places)) for take in earlier]
        outcomes = (outcome for take in earlier for _, _, outcome in calls_of(take) if outcome)
        for name in {change.path for outcome in outcomes for change in outcome.changes}:
            self.versions(places).of(Path(places.reveal(name)))  # code may go on to change it
        if earlier:
            count = f"{len(earlier)} earlier turn{'s' * (len(earlier) > 1)}"
            emit(Notice(f"Picked up {count} of {self.recording.name}, without running their code."))

    def tape(
        self,
        prompt: str,
        cell: str,
        position: int,
        notes: Sequence[Message],
        places: Places,
        emit: Callable[[Event], None],
    ) -> Tape:
        if self.mode == "live":
            return Tape()
        repeat = self._conversation.repeat(prompt, cell, position)
        prompt = bare(places.hide(prompt))
        effects = Effects(self._takes_of(prompt, cell, repeat), places)
        following = self.recording.following(self._conversation.ids[:position])
        takes = [
            take for take in following if take.prompt == prompt and take.status != "interrupted"
        ]
        if self.mode == "auto" and any(take.id in self.undone for take in takes[:1]):
            return Tape(effects=effects)
        if any(map(edited_open_notebook, takes[:1])):
            tape = Tape([], places, emit, self.mode == "replay", notes, effects, {})
            tape.go_live("It edited the notebook, and such edits are never replayed.")
            return tape
        takes = [take for take in takes if not edited_open_notebook(take)]
        takes.sort(key=lambda take: take.status == "failed")  # an outage does not hide an answer
        takes = [revealed(take, places) for take in takes]
        versions, passed = self.versions(places), set[Spot]()
        courses = {
            take.id: Course(take, Sequel(self.recording, take), versions, passed) for take in takes
        }
        tape = Tape(takes, places, emit, self.mode == "replay", notes, effects, courses)
        if not takes and (difference := self._missing(prompt, repeat, following, tape.strict)):
            tape.go_live(difference)
        return tape

    def notebook_edit(self, prompt: str, cell: str, places: Places) -> SavedTurn | None:
        """Return the latest take in which this turn edited the open notebook."""
        self._just_opened = False
        repeat = self._conversation.repeat(prompt, cell, self._conversation.position(cell))
        takes = self._takes_of(bare(places.hide(prompt)), cell, repeat)
        take = next(filter(edited_open_notebook, takes), None)
        if take is None:
            return None
        return replace(_restore(revealed(take, places)), cell=cell, picked_up=False)

    def versions(self, places: Places) -> Versions:
        return Versions(places, self._watched)

    def receipts(self, prompt: str, cell: str, position: int, places: Places) -> Receipts | None:
        if self.mode == "replay":
            return None
        repeat = self._conversation.repeat(prompt, cell, position)
        turn = Take(VERSION, prompt, cell, status="interrupted", repeat=repeat)
        return Receipts(self.recording, turn, places)

    def save(self, places: Places) -> None:
        """Write the turns that the recording lacks, and the order that they now stand in."""
        self._just_opened = False
        if self.mode == "replay":
            return
        new = [(i, entry) for i, entry in enumerate(self._conversation.entries) if not entry.id]
        try:
            for position, entry in new:
                glimpses = relied_on(self._conversation.before(position), entry.messages, places)
                take = replace(self.unsaved[entry], glimpses=glimpses)
                entry.id = self.recording.add(take, self._conversation.ids[:position], places)
            self.recording.settle(self._conversation.ids, replayed=not new)
            entries = self._conversation.entries
            if entries[0].picked_up:
                self.recording.note_start(next(each.id for each in entries if not each.picked_up))
        except DshError as error:
            kept = "The turn is kept, and is recorded with the next one."
            raise DshError(error.cause, f"{error.remedy} {kept}".strip()) from error

    def save_removal(self) -> None:
        self._just_opened = False
        if self.mode != "replay":
            self.recording.settle(self._conversation.ids)

    def _takes(self, ids: Sequence[str]) -> list[Take]:
        return [self.recording.takes[id] for id in ids if id in self.recording.takes]

    def _takes_of(self, prompt: str, cell: str, repeat: int) -> Iterator[Take]:
        """Every go at this turn, however it ended and whatever came before it, newest first."""
        for take in reversed(self.recording.history):
            if take.prompt == prompt and (take.repeat == repeat or (cell and take.cell == cell)):
                yield take

    def _resumed(self, prompt: str, cell: str) -> Sequence[str]:
        """The turns before a kernel's first. Strict replay begins only where a kernel has begun."""
        recording, strict = self.recording, self.mode == "replay"
        head = self._takes(recording.head)
        ids = [take.id for take in head]
        opens = any(take.prompt == prompt for take in recording.following(()))
        position = _position(head, opens, prompt, cell)
        if position is not None and not (strict and position):
            return ids[:position]
        if position and ids[position] in recording.starts:
            return ids[:position]
        if opens or not (head or strict):
            return ()
        for take in self._takes(recording.starts[::-1]):
            if take.prompt == prompt and (strict or not _other_cell(take, cell)):
                return recording.before(take)
        return () if strict or _edits(head[0], prompt, cell) else ids

    def _missing(self, prompt: str, repeat: int, following: Sequence[Take], strict: bool) -> str:
        """Why no take fits, or nothing where the turn is simply new."""
        if any(take.prompt == prompt for take in following):
            return "It was interrupted when it was recorded." if strict else ""
        if self.recording.damage:
            return self.recording.damage
        takes = self.recording.takes.values()
        if any(take.prompt == prompt and take.repeat >= repeat for take in takes):
            return "The turns before it are not those that it was recorded after."
        if following:
            return f"The prompt has changed: {contrast(following[0].prompt, prompt)}"
        return f"{self.recording.path.name} has no turn here." if strict else ""


def _position(takes: Sequence[Take], opens: bool, prompt: str, cell: str) -> int | None:
    """Which recorded turn this is, by its cell or else its prompt.

    Two cells may both say "Go on", so a prompt does not make one cell's turn another's. The first
    turn is the exception: some tools give every cell a new id.
    """
    cells = [take.cell for take in takes]
    if cell and cell in cells:
        return cells.index(cell)
    if opens:
        return 0
    for position, take in enumerate(takes):
        if take.prompt == prompt and not _other_cell(take, cell):
            return position
    return None


def _other_cell(take: Take, cell: str) -> bool:
    return bool(cell and take.cell) and cell != take.cell


def _edits(take: Take, prompt: str, cell: str) -> bool:
    likeness = SequenceMatcher(None, take.prompt.split(), prompt.split()).ratio()
    return likeness >= SAME_PROMPT and not _other_cell(take, cell)


def _restore(take: Take) -> SavedTurn:
    messages = take.threads.get("main", ())
    text = next((each.text for each in messages[::-1] if isinstance(each, Reply)), "")
    turn = Turn(take.prompt, text, replayed=True, status=take.status)
    return SavedTurn(turn, take.cell, messages, id=take.id, picked_up=True)
