"""Follows the recorded takes of one turn for as long as what happens agrees with them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...errors import DshError
from ..types.messages import Input, Message, Outcome, Reply
from ..types.recorder import RECORD_AGAIN, Place, ReplayError, TurnRecorder
from . import background, kernel_state
from .evidence import Comparison
from .files.history import FileHistory
from .records import RecordedCall, Take, reply_key


def failure_key(thread: str) -> str:
    """Return where a take's completions keep the error that ended a subagent."""
    return f"{thread}: failure"


class ReplayedTurn(TurnRecorder):
    """Keeps the takes that still agree with the turn, best first. With none left, it is live."""

    is_active = True

    def __init__(self, takes: Sequence[Take], files: FileHistory, *, is_strict: bool) -> None:
        self.takes, self.files, self.is_strict = list(takes), files, is_strict
        self._cause = self._remedy = ""
        """Why the turn went live. A remedy is given only if there is more to do than undo that."""
        self._unchecked: dict[str, None] = {}
        self._kernel_state: dict[str, str] = {}
        self._packages: dict[str, str] = {}
        self._outcomes: dict[tuple[str, int], Sequence[Outcome]] = {}

    @property
    def replaying(self) -> bool:
        return bool(self.takes)

    @property
    def is_stale(self) -> bool:
        return bool(self._cause)

    @property
    def is_version1(self) -> bool:
        return self.replaying and self.takes[0].version == 1

    @property
    def date(self) -> str:
        return self.takes[0].date if self.takes else ""

    @property
    def calls(self) -> list[RecordedCall]:
        """The calls of the take that is being replayed."""
        return self.takes[0].calls if self.takes else []

    def note_unchecked(self, what: str) -> None:
        self._unchecked[what] = None

    def go_live(self, cause: str, remedy: str = "") -> None:
        recorded = self.takes[0].packages if self.takes else {}
        if packages := "; ".join(background.package_changes(recorded, self._packages)):
            cause += f" These packages differ too: {packages}."
        if not self._cause:
            self._cause, self._remedy = cause, remedy
        if self.is_strict:
            raise ReplayError(cause, remedy or RECORD_AGAIN)
        self.takes = []

    def peek(self, thread: str, index: int) -> Message | None:
        return self.takes[0].message(thread, index) if self.takes else None

    def outcome(self, place: Place) -> Outcome | None:
        """Return what became of a call in the recording, if its reply was replayed."""
        outcomes = self._outcomes.get(place[:2], ())
        return outcomes[place[2]] if place[2] < len(outcomes) else None

    def check(self, thread: str, index: int, message: Input) -> Input:
        """Compare a message and the kernel's state, and return the message as it is to be sent.

        While they agree with the recording, hooks say what they said then.
        """
        if not self.takes:
            return message
        found = [next(self._differences(t, thread, index, message), None) for t in self.takes]
        self.files.passed.add((thread, index))
        if found[0] and all(found):
            self.go_live(found[0])
            return message
        self.takes = [take for take, each in zip(self.takes, found, strict=True) if not each]
        recorded = self.peek(thread, index)
        assert isinstance(recorded, Input)
        passages = [each for each in recorded.passages if each.replay == "reuse"]
        passages += [each for each in message.passages if each.replay != "reuse"]
        return replace(message, passages=tuple(passages))

    def reply(self, thread: str, index: int) -> Reply | None:
        if not self.takes:
            return None
        key = reply_key(thread, index)
        if all(key in take.unfit for take in self.takes):
            self.go_live(self.takes[0].unfit[key])
            return None
        self.takes = [take for take in self.takes if key not in take.unfit]
        reply = self.peek(thread, index)
        if not isinstance(reply, Reply):
            if failure := self.takes[0].completions.get(failure_key(thread)):
                raise DshError(failure)
            self.go_live("The recorded turn ends before this reply.")
            return None
        self.takes = [take for take in self.takes if take.message(thread, index) == reply]
        if len(self.takes) > 1:
            self.takes.sort(
                key=lambda t: any(map(self.files.obstacle, _outcomes(t, thread, index + 1)))
            )
        self._outcomes[thread, index + 1] = _outcomes(self.takes[0], thread, index + 1)
        return reply

    def _differences(self, take: Take, thread: str, index: int, message: Input) -> Iterator[str]:
        yield from Comparison(take, self.files, self._unchecked).differences(thread, index, message)
        if (thread, index) == ("main", 0):
            yield from kernel_state.changes(take.glimpses, self._kernel_state)


def _outcomes(take: Take, thread: str, index: int) -> Sequence[Outcome]:
    message = take.message(thread, index)
    return message.outcomes if isinstance(message, Input) else ()
