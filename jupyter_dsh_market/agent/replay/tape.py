"""Follows the recorded takes of one turn for as long as what happens agrees with them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...errors import DshError
from ..types.events import Event, Notice
from ..types.messages import Input, Message, Outcome, Part, Reply
from ..types.recorder import RECORD_AGAIN, ReplayError, SkillCommands
from .course import Course
from .differences import Comparison, Difference
from .effects import Effects
from .glimpses import changes, glimpsed
from .places import Places
from .records import Take, reply_key


def failure_key(thread: str) -> str:
    """Where a take's completions keep the error that ended a subagent."""
    return f"{thread}: failure"


class Tape:
    """With no takes, the turn is live."""

    def __init__(
        self,
        takes: Sequence[Take] = (),
        places: Places | None = None,
        emit: Callable[[Event], None] | None = None,
        strict: bool = False,
        earlier: Sequence[Message] = (),
        effects: Effects | None = None,
        courses: Mapping[str, Course] | None = None,
    ) -> None:
        self.takes = list(takes)
        self.strict = strict
        self.difference: Difference | None = None
        self.inlines: list[SkillCommands] = []
        self._places = places
        self._emit = emit
        self._earlier = earlier
        self._outcomes: dict[str, Sequence[Outcome]] = {}
        self._effects = effects
        self._courses = courses or {}

    @property
    def replaying(self) -> bool:
        return bool(self.takes)

    @property
    def course(self) -> Course | None:
        return self._courses[self.takes[0].id] if self.takes else None

    def go_live(self, cause: str, remedy: str = "") -> None:
        if self.strict:
            raise ReplayError(cause, remedy or RECORD_AGAIN)
        self.takes = []
        self.difference = self.difference or Difference(cause, remedy)

    def announce(self) -> None:
        """Say why the turn goes live, once it is known that it can."""
        if self.difference and self._emit:
            text = " ".join(["The recording is stale, so this goes live.", *self.difference])
            self._emit(Notice(text.strip(), "warning"))
            self._emit = None

    def peek(self, thread: str, index: int) -> Message | None:
        return _at(self.takes[0], thread, index) if self.takes else None

    def check(self, thread: str, index: int, message: Input) -> Input:
        """Hold `message` against the recording. While they agree, hooks say what they said then."""
        if not self.takes:
            return message
        differences = [
            next(self._differences(take, thread, index, message), None) for take in self.takes
        ]
        if differences[0] and all(differences):
            self.go_live(*differences[0])
            return message
        self.takes = [
            take for take, found in zip(self.takes, differences, strict=True) if not found
        ]
        recorded = self.peek(thread, index)
        assert isinstance(recorded, Input)
        passages = [each for each in recorded.passages if each.replay == "reuse"]
        passages += [each for each in message.passages if each.replay != "reuse"]
        return replace(message, passages=tuple(passages))

    def reply(self, thread: str, index: int) -> Reply | None:
        self._outcomes.pop(thread, None)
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
        self.takes = [take for take in self.takes if _at(take, thread, index) == reply]
        if len(self.takes) > 1:
            self.takes.sort(key=lambda take: not self._fits(take, _at(take, thread, index + 1)))
        if isinstance(answer := self.peek(thread, index + 1), Input):
            self._outcomes[thread] = answer.outcomes
            if self._effects:
                for call, outcome in zip(reply.calls, answer.outcomes, strict=False):
                    self._effects.replayed(call, outcome)
        return reply

    def outcomes(self, thread: str) -> Sequence[Outcome]:
        """What the calls of the thread's last reply came to, if that reply was replayed."""
        return self._outcomes.get(thread, ())

    def already_made(self, call: Part) -> Outcome | None:
        """The outcome of the same call in an earlier take of this turn. Each serves once."""
        return self._effects.take(call) if self._effects else None

    def _fits(self, take: Take, answer: Message | None) -> bool:
        return not isinstance(answer, Input) or self._courses[take.id].fits(answer.outcomes)

    def _differences(
        self, take: Take, thread: str, index: int, message: Input
    ) -> Iterator[Difference]:
        assert self._places
        recorded = _at(take, thread, index)
        if not isinstance(recorded, Input) or len(recorded.outcomes) != len(message.outcomes):
            yield Difference("The recorded turn took other steps.")
            return
        ahead = self._courses[take.id].ahead() if message.prompt else set()
        yield from Comparison(self._places, self.inlines).of(recorded, message, ahead)
        if take.glimpses and (thread, index) == ("main", 0):
            now = glimpsed([*self._earlier, message], self._places)
            yield from map(Difference, changes(take.glimpses, now))


def _at(take: Take, thread: str, index: int) -> Message | None:
    messages = take.threads.get(thread, ())
    return messages[index] if index < len(messages) else None
