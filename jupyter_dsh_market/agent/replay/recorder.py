"""Implements the loop's `Recorder` interface on the rest of this package."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from ...errors import DshError
from ...market.loadout.loadout import Loadout
from ..conversation import Conversation
from ..permissions.targets import outputs_folder, shown, target
from ..types.content import Passage, Result
from ..types.events import Event
from ..types.messages import FileChange, Input, Message, Outcome, Part, Reply, SavedTurn
from ..types.recorder import (
    CUT_SHORT,
    NOT_RUN,
    CallRecorder,
    Recorder,
    ReplayError,
    SkillCommands,
    TurnRecorder,
)
from ..types.tool import Call, CallCheck
from .course import Spot
from .link import Link, Mode
from .openings import opened
from .places import Places
from .recording import Recording
from .records import VERSION, Take
from .reruns import Rerun
from .tape import failure_key


class ReplayRecorder(Link, Recorder):
    def __init__(
        self,
        recording: Recording,
        conversation: Conversation,
        mode: Mode,
        places: Callable[[Loadout], Places],
    ) -> None:
        super().__init__(recording, conversation, mode)
        self._places = places

    def begin_turn(
        self, prompt: str, cell: str, loadout: Loadout, emit: Callable[[Event], None]
    ) -> TurnRecorder:
        places = self._places(loadout)
        self.pick_up(prompt, cell, places, emit)
        return _Turn(self, self._conversation, prompt, cell, places, emit)

    def recall(
        self, summary: SavedTurn, loadout: Loadout, emit: Callable[[Event], None]
    ) -> SavedTurn | None:
        prompt, places = summary.turn.prompt, self._places(loadout)
        self.pick_up(prompt, summary.cell, places, emit)
        return self.notebook_edit(prompt, summary.cell, places)

    def turns_removed(self, undone: SavedTurn | None = None) -> None:
        if undone:
            self.undone.add(undone.id)
        self.save_removal()


class _Turn(TurnRecorder):
    is_active = True

    def __init__(
        self,
        link: Link,
        conversation: Conversation,
        prompt: str,
        cell: str,
        places: Places,
        emit: Callable[[Event], None],
    ) -> None:
        position = conversation.position(cell)
        notes = [m for m in conversation.before(position) if isinstance(m, Input) and m.is_note]
        self.link, self.places = link, places
        self.tape = link.tape(prompt, cell, position, notes, places, emit)
        self.receipts = link.receipts(prompt, cell, position, places)
        self._take = Take(VERSION, prompt, cell, repeat=conversation.repeat(prompt, cell, position))
        self._completions: dict[str, str] = {}

    @property
    def replaying(self) -> bool:
        return self.tape.replaying

    def peek(self, thread: str, index: int) -> Message | None:
        return self.tape.peek(thread, index)

    def reply(self, thread: str, index: int) -> Reply | None:
        return self.tape.reply(thread, index)

    def check(self, thread: str, index: int, message: Input) -> Input:
        return self.tape.check(thread, index, message)

    def stop_reason(self, thread: str, index: int) -> str | None:
        take = self.tape.takes[0]
        return take.reason if take.status == "stopped" and not self.peek(thread, index) else None

    def completion(self, key: str) -> str | None:
        text = self.tape.takes[0].completions.get(key) if self.replaying else None
        if text is None and self.tape.strict:
            cause = "A hook or a compaction asks the model something that was not recorded."
            raise ReplayError(cause)
        return text

    def going_live(self, error: DshError | None = None) -> None:
        if error is None:
            self.tape.announce()
        elif difference := self.tape.difference:
            either = f"Undo that change, or go live, which needs a model. {error}"
            raise ReplayError(difference.cause, difference.remedy or either) from error

    def note_completion(self, key: str, text: str) -> None:
        self._completions[key] = text

    def note_failure(self, thread: str, error: DshError) -> None:
        self._completions[failure_key(thread)] = str(error)

    def note_skill_commands(self, commands: SkillCommands) -> None:
        self.tape.inlines.append(commands)

    def comparable(self, text: str) -> str:
        return self.places.comparable(text)

    def watch_file(self, check: CallCheck) -> None:
        if not (check.approved and check.content):
            check.content = self.link.approvals.content(check.call)

    def approved_before(self, check: CallCheck) -> bool:
        call, approvals = check.call, self.link.approvals
        if not self.replaying or call not in approvals:
            return False
        if approvals.holds(call, check.content):
            return True
        name = shown(target(call), call.ctx.cwd)
        check.outdated = f"{name} has changed since this call was approved."
        return False

    def begin_call(self, part: Part, place: Spot | None) -> CallRecorder:
        return _Call(self, part, place)

    def end_turn(
        self, saved: SavedTurn, threads: Mapping[str, Sequence[Message]], stop_reason: str
    ) -> None:
        if self.replaying:
            saved.id = self.tape.takes[0].id
        else:
            self.link.unsaved[saved] = replace(
                self._take,
                status=saved.turn.status,
                reason=stop_reason,
                threads={name: tuple(messages) for name, messages in threads.items()},
                completions=self._completions,
            )
        self.link.save(self.places)


class _Call(CallRecorder):
    def __init__(self, turn: _Turn, part: Part, place: Spot | None) -> None:
        self._turn, self._part, tape = turn, part, turn.tape
        self._versions = turn.link.versions(turn.places)
        self._rerun: Rerun | None = None
        self._before: dict[Path, str] = {}
        self._opened: set[Path] = set()
        self._changes: tuple[FileChange, ...] = ()
        self._keeps_result = False
        """Whether a later replay uses this result, and does not run the call."""
        if place and place[2] < len(outcomes := tape.outcomes(place[0])):
            then = self.recorded = outcomes[place[2]]
            if then.recorded:
                self._changes, self._keeps_result = then.changes, True
            elif tape.course and not then.denied:
                self._rerun = Rerun(tape.course, place, then, tape, turn.link.approvals)

    def already_made(self, call: Call) -> Outcome | None:
        made = self._turn.tape.already_made(self._part) if call.tool.acts_remotely else None
        self._keeps_result = bool(made)
        return made

    def is_needless(self, call: Call) -> bool:
        return bool(self._rerun and self._rerun.is_needless(call))

    def substitute(self, call: Call, check: CallCheck | None) -> Outcome | None:
        outcome = self._rerun.in_its_stead(call, check) if self._rerun else None
        if self._rerun and not (outcome or check):
            outcome = replace(self._rerun.then, result=Result(NOT_RUN, is_error=True), changes=())
        if outcome:
            self._changes, self._keeps_result = outcome.changes, outcome.recorded
        return outcome

    @contextmanager
    def running(self, check: CallCheck) -> Iterator[None]:
        call, approvals = check.call, self._turn.link.approvals
        if call.tool.acts_remotely:
            self._turn.made_remote_call = True
            self._write_receipt(call, Result(CUT_SHORT, is_error=True))
        permitted = check.approved or call.tool.effect == "local" or call.ctx.grants
        with approvals.running(call, check.content) if permitted else nullcontext():
            self._before = self._versions.before(call)
            yield

    async def invoke(self, call: Call, run: Callable[[Call], Awaitable[Result]]) -> Result:
        watches = self._before and call.tool.runs_code
        with opened() if watches else nullcontext(set[Path]()) as self._opened:
            return await (self._rerun.run(call, run) if self._rerun else run(call))

    def finish(self, call: Call, result: Result) -> Result:
        result = self._rerun.as_recorded(call, result) if self._rerun else result
        self._changes = self._versions.changes(call, self._before, self._opened)
        self._keeps_result = _keeps_result(call)
        if call.tool.acts_remotely:  # only now, as a hook may take something out of the result
            self._write_receipt(call, result)
        return result

    def settle(
        self, outcome: Outcome, cwd: Path, interrupted: bool
    ) -> tuple[Outcome, Sequence[Passage]]:
        kept = self._keeps_result and not interrupted
        outcome = replace(outcome, changes=self._changes, recorded=kept)
        if self._turn.receipts:
            self._turn.receipts.note(self._part, outcome)
        if not self._rerun:
            return outcome, ()
        self._rerun.course.passed.add(self._rerun.spot)
        return outcome, list(self._rerun.notes(cwd))

    def _write_receipt(self, call: Call, result: Result) -> None:
        part = self._part
        if receipts := self._turn.receipts:
            receipts.write(part, Outcome(part.id, part.tool, result, call.tool.plugin))


def _keeps_result(call: Call) -> bool:
    """A Read of a long result's file is kept too, since another machine does not have that file."""
    tool = call.tool
    reads_output = tool.effect == "read" and any(
        str(value).startswith(str(outputs_folder())) for value in call.arguments.values()
    )
    return tool.effect == "remote" or tool.recorded or reads_output
