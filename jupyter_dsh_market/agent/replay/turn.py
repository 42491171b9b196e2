"""Records or replays one turn. This is what the agent loop calls."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import DshError
from ...phrases import listed
from ..permissions.targets import shown
from ..types.events import Event, Notice
from ..types.frontend import Approval
from ..types.messages import Input, Message, Part, SavedTurn
from ..types.recorder import CELL_ABOVE, CallRecorder, Place, ReplayError
from ..types.tool import Call, CallCheck
from . import background, kernel_state, version1
from .approvals import identity
from .call import RecordedCallRun
from .files.history import FileHistory
from .files.snapshots import FOLDER, NO_FILE, UNKNOWN
from .matching import ReplayedTurn, failure_key
from .noise import without_noise
from .records import Take
from .remote_calls import RemoteCalls


class RecordedTurn(ReplayedTurn):
    def __init__(
        self,
        take: Take,
        takes: Sequence[Take],
        files: FileHistory,
        remote: RemoteCalls,
        earlier: Sequence[Message],
        emit: Callable[[Event], None],
        save: Callable[[SavedTurn, Take | None], None],
        *,
        is_strict: bool,
    ) -> None:
        """`take` is the start of what is written if the turn goes live, and `takes` may replay."""
        super().__init__(takes, files, is_strict=is_strict)
        self._take, self._remote, self._marks = take, remote, files.project.marks
        self._earlier, self._emit, self._save = earlier, emit, save
        self._completions: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._background: dict[str, str] = {}
        self._possible_background: dict[str, str] = {}
        self._answers: dict[str, Approval] = {}
        self._runs: list[RecordedCallRun] = []
        self._is_reviewed = self._is_announced = False

    @property
    def made_remote_call(self) -> bool:
        return any(call.acted_remotely for call in self._runs)

    @property
    def needs_local_servers(self) -> bool:
        return any(call.outcome and call.outcome.repeatable for call in self.calls)

    def check(self, thread: str, index: int, message: Input) -> Input:
        if (thread, index) == ("main", 0):
            messages = [*self._earlier, message]
            self._kernel_state |= kernel_state.as_seen(messages, self._comparable_error)
            self._background |= background.given(messages, self._marks)
        return super().check(thread, index, message)

    def stop_reason(self, thread: str, index: int) -> str | None:
        take = self.takes[0]
        return take.reason if take.status == "stopped" and not self.peek(thread, index) else None

    async def complete(
        self, thread: str, prompt: str, topic: str, ask: Callable[[], Awaitable[str]]
    ) -> str:
        key, text = self._numbered(f"{thread}: {topic}"), None
        old_key = self._numbered(version1.completion_key(thread, prompt))
        if self.replaying:
            take = self.takes[0]
            text = take.completions.get(old_key if take.version == 1 else key)
        if text is None and self.is_strict:
            raise ReplayError(
                "A hook or a compaction asks the model something that was not recorded."
            )
        self._completions[key] = await ask() if text is None else text
        return self._completions[key]

    def going_live(self, error: DshError | None = None) -> None:
        cause, remedy = self._cause, self._remedy
        if error and cause:
            either = f"Undo that change, or go live, which needs a model. {error}"
            raise ReplayError(cause, remedy or either) from error
        if error and not self.files.recording.exists:
            cause, remedy = self.files.recording.why_absent()
            raise ReplayError(
                cause, f"{remedy} Recording it needs a model. {error.remedy}"
            ) from error
        if cause and not self._is_announced:
            self._is_announced = True
            text = f"The recording is stale, so this goes live. {cause} {remedy}"
            self._emit(Notice(text.strip(), "warning"))

    def old_reads(self, thread: str) -> list[Place]:
        calls = [] if self.replaying else [call for call in self._runs if call.is_reused]
        found = [call for call in calls if call.place and call.place[0] == thread]
        self._runs = [call for call in self._runs if call not in found]
        return [call.place for call in found if call.place]

    def note_failure(self, thread: str, error: DshError) -> None:
        self._completions[failure_key(thread)] = str(error)

    def note_kernel_state(self, name: str, value: str) -> None:
        self._kernel_state[name] = value

    def note_background(self, name: str, value: str) -> None:
        self._background[name] = value

    def note_possible_background(self, name: str) -> None:
        self._possible_background[name] = ""

    def note_packages(self, versions: Mapping[str, str]) -> None:
        self._packages |= versions

    def comparable(self, text: str) -> str:
        if self.is_version1:
            return version1.without_volatile(text, self._marks)
        return self._marks.comparable(text)

    def hash_file(self, path: Path) -> str:
        version = self.files.project.version(path)
        return "" if version in (NO_FILE, UNKNOWN) else version

    def calls_to_review(self) -> list[Part]:
        is_due, self._is_reviewed = self.replaying and not self._is_reviewed, True
        calls = self.calls if is_due else ()
        return [
            call.part
            for call in calls
            if call.outcome
            and (call.runs_again or call.outcome.repeatable)
            and not self.files.obstacle(call.outcome)
            and not self.files.is_in_place(call.tool, call.outcome)
        ]

    def note_answer(self, call: Call, approval: Approval) -> None:
        self._answers[identity(call)] = approval

    def earlier_answer(self, check: CallCheck) -> Approval | None:
        call = check.call
        if not self.replaying:
            return None
        same = (each.outcome for each in self.calls if each.arguments == call.arguments)
        changes = (change for outcome in same if outcome for change in outcome.changes)
        names = {shown(Path(c.path), call.ctx.cwd): None for c in changes if c.before != FOLDER}
        if call.tool.runs_code and names:
            check.effects = f"When it was recorded, this call changed {listed(list(names))}."
        elif self.files.approvals.is_approved(call):
            return Approval("once")
        return self._answers.get(identity(call))

    def begin_call(self, part: Part, place: Place | None) -> CallRecorder:
        self._runs.append(RecordedCallRun(part, place, self, self._remote))
        return self._runs[-1]

    def end_turn(
        self, saved: SavedTurn, threads: Mapping[str, Sequence[Message]], stop_reason: str
    ) -> None:
        if self.replaying:
            saved.id = self.takes[0].id
            self._say_what_differs(self.takes[0])
            self._save(saved, None)
            return
        take = replace(
            self._take,
            status=saved.turn.status,
            reason=stop_reason,
            threads={name: tuple(messages) for name, messages in threads.items()},
            completions=self._completions,
            glimpses=kernel_state.relied_on(self._kernel_state, saved.messages),
            background=self._background,
            packages=self._packages,
        )
        self._save(saved, take)

    def _comparable_error(self, text: str) -> str:
        return self.comparable(text if self.is_version1 else without_noise(text))

    def _say_what_differs(self, take: Take) -> None:
        changed = [*background.package_changes(take.packages, self._packages)]
        unchecked = list(self._unchecked)
        if take.version == 1:
            unchecked.append(version1.NOT_CHECKED)
        else:
            now = self._possible_background | self._background
            changed += background.changes(take.background, now)
        if CELL_ABOVE in take.glimpses and CELL_ABOVE not in self._kernel_state:
            unchecked.append("the output of the cell above, which has not run")
        if changed:
            again = "`--live` asks the model again."
            self._emit(
                Notice(f"Changed since this was recorded: {'; '.join(changed)}. {again}", "warning")
            )
        if unchecked:
            self._emit(Notice(f"Not checked: {'; '.join(unchecked)}."))

    def _numbered(self, key: str) -> str:
        self._counts[key] += 1
        return f"{key} #{self._counts[key]}"
