"""Ties a conversation to its recording: which takes a turn has, and what is written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal
from weakref import WeakKeyDictionary

from ...errors import DshError
from ...market.loadout.loadout import Loadout
from ...system.secrets import masking_many
from ..conversation import Conversation
from ..types.events import Event, Notice, Turn
from ..types.messages import Input, SavedTurn
from ..types.recorder import Recorder, TurnRecorder, replay_is_forced
from .approvals import Approvals
from .encoding import revealed
from .files.history import FileHistory
from .files.snapshots import ProjectFiles
from .paths.marks import PathMarks
from .recording import ROWS, Recording
from .records import VERSION, Take
from .remote_calls import RemoteCalls
from .turn import RecordedTurn

Mode = Literal["auto", "replay", "live"]


class ReplayRecorder(Recorder):
    def __init__(
        self,
        recording: Recording,
        conversation: Conversation,
        mode: Mode,
        marks: Callable[[Loadout], PathMarks],
        *,
        resume: bool = False,
    ) -> None:
        """With `resume`, the conversation goes on from the turns that were last recorded."""
        self.recording, self._conversation, self._marks = recording, conversation, marks
        self._mode, self._resume = mode, resume
        self._approvals = Approvals(recording.project)
        self._files: ProjectFiles | None = None
        self._is_first_turn = True
        self._asked: set[tuple[str, str]] = set()
        """The cells and prompts that have had a turn in this kernel. They are not restored."""
        self._unsaved: WeakKeyDictionary[SavedTurn, Take] = WeakKeyDictionary()

    @property
    def mode(self) -> Mode:
        return "replay" if replay_is_forced() else self._mode

    def for_row(self, conversation: Conversation) -> Recorder:
        """Return the recorder for one row of `ask_many`, which shares this recording."""
        return _RowRecorder(self.recording, conversation, self.mode, self._marks)

    @masking_many()
    def begin_turn(
        self, prompt: str, cell: str, loadout: Loadout, emit: Callable[[Event], None]
    ) -> TurnRecorder:
        marks, conversation = self._marks(loadout), self._conversation
        self._restore_above(prompt, cell, marks, emit)
        if self._files is None or self._files.marks is not marks:
            self._files = ProjectFiles(marks)
        position = conversation.position(cell)
        take = Take(VERSION, prompt, cell, repeat=conversation.repeat(prompt, cell, position))
        takes, missing = self._find(take, self._above(position), marks)
        earlier = () if self.mode == "live" else self._takes_of(take, marks)
        turn = RecordedTurn(
            take,
            [revealed(each, marks) for each in takes],
            FileHistory(self.recording, self._files, self._approvals),
            RemoteCalls(self.recording, take, earlier, marks),
            [m for m in conversation.before(position) if isinstance(m, Input) and m.has_context],
            emit,
            partial(self._save, marks),
            is_strict=self.mode == "replay",
        )
        if missing:
            turn.go_live(*missing)
        return turn

    def recall(
        self, summary: SavedTurn, loadout: Loadout, emit: Callable[[Event], None]
    ) -> SavedTurn | None:
        prompt, cell, marks = summary.turn.prompt, summary.cell, self._marks(loadout)
        self._restore_above(prompt, cell, marks, emit)
        repeat = self._conversation.repeat(prompt, cell, self._conversation.position(cell))
        takes = self._takes_of(Take(VERSION, prompt, cell, repeat=repeat), marks)
        take = next((each for each in takes if each.edited_notebook), None)
        return replace(_restored(take, cell, marks), is_restored=False) if take else None

    def turns_removed(self, undone: SavedTurn | None = None) -> None:
        self._is_first_turn = False
        if self.mode != "replay":
            if undone and undone.id:
                self.recording.note_undone(undone.id)
            self.recording.note_order(self._conversation.ids)

    def _above(self, position: int) -> Sequence[str]:
        return self._conversation.ids[:position]

    def _find(
        self, turn: Take, above: Sequence[str], marks: PathMarks
    ) -> tuple[list[Take], tuple[str, ...]]:
        """Return a turn's takes, or else the cause and remedy to give for having none."""
        recording, prompt = self.recording, marks.as_recorded(turn.prompt)
        if self.mode == "live":
            return [], ()
        takes = recording.following(above, prompt)
        if takes and takes[0].edited_notebook:
            return [], ("It edited the notebook, and such edits are never replayed.",)
        if takes:
            return [take for take in takes if not take.edited_notebook], ()
        cause = recording.why_missing(above, prompt, turn.repeat)
        if self.mode == "auto":  # Trying again after an undo or an interrupt needs no explanation.
            return [], (cause,) if cause and not recording.was_tried(above, prompt) else ()
        if not recording.exists:
            return [], recording.why_absent()
        return [], (cause or f"{recording.path.name} has no turn here.",)

    def _takes_of(self, turn: Take, marks: PathMarks) -> Iterator[Take]:
        """Yield every take of this turn, however it ended and whatever came before it."""
        history = self.recording.history(marks.as_recorded(turn.prompt))
        return (t for t in history if t.repeat == turn.repeat or (t.cell and t.cell == turn.cell))

    @masking_many()
    def _restore_above(
        self, prompt: str, cell: str, marks: PathMarks, emit: Callable[[Event], None]
    ) -> None:
        """Put into the conversation the turns above this one that have not run in this kernel."""
        self.recording.refresh()
        conversation, before = self._conversation, len(self._conversation.entries)
        if self._is_first_turn and not before:
            ids = self._resumed(marks.as_recorded(prompt))
            takes = (self.recording.takes[id] for id in ids if id in self.recording.takes)
            conversation.entries = [_restored(take, "", marks) for take in takes]
        self._is_first_turn = False
        if order := conversation.order:
            self._asked.add((cell, order.prompts.get(cell, "")))
            for above, asked in order.prompts_above:
                if (above, asked) in self._asked or conversation.has_turn(above, asked):
                    continue
                position = conversation.position(above)
                ids = conversation.ids[:position]
                if found := self.recording.following(ids, marks.as_recorded(asked)):
                    self._asked.add((above, asked))
                    conversation.restore(position, _restored(found[0], above, marks))
        if restored := len(conversation.entries) - before:
            turns = f"{restored} earlier turn{'s' * (restored > 1)}"
            emit(Notice(f"Picked up {turns} of {self.recording.name}, without running their code."))

    def _resumed(self, prompt: str) -> Sequence[str]:
        """Return the turns that a kernel's first turn goes on from.

        `--replay` goes on from where the recorded run did. Release 0.1.0 needed no `--continue`.
        """
        recording = self.recording
        if self._resume and self.mode != "replay":
            return recording.head
        if not recording.following((), prompt):
            for take in filter(recording.above, recording.history(prompt)):
                if self._resume or take.id in recording.starts:
                    return () if self._conversation.order and take.cell else recording.above(take)
        return ()

    def _save(self, marks: PathMarks, saved: SavedTurn, take: Take | None) -> None:
        """Write the turns that the recording lacks. `take` is None if `saved` was replayed."""
        conversation = self._conversation
        if take:
            self._unsaved[saved] = take
        new = [(i, entry) for i, entry in enumerate(conversation.entries) if entry in self._unsaved]
        try:
            for position, entry in new:
                below = len(conversation.entries) - position - 1
                take = replace(self._unsaved[entry], turns_below=below)
                entry.id = self.recording.add(take, self._above(position), marks)
                del self._unsaved[entry]
            if new and new[-1][1] is not conversation.entries[-1]:
                self.recording.note_order(conversation.ids)
        except DshError as error:
            kept = "The turn is kept, and is recorded with the next one."
            raise DshError(error.cause, f"{error.remedy} {kept}".strip()) from error


class _RowRecorder(ReplayRecorder):
    """Records a row apart from the conversation, so that neither is taken for the other."""

    def _above(self, position: int) -> Sequence[str]:
        return ROWS


def _restored(take: Take, cell: str, marks: PathMarks) -> SavedTurn:
    take = revealed(take, marks)
    turn = Turn(take.prompt, take.answer, replayed=True, status=take.status, recorded=take.date)
    return SavedTurn(turn, cell, take.threads.get("main", ()), id=take.id, is_restored=True)
