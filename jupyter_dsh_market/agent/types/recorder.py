"""All that the agent loop knows of recording and replay.

A `Recorder` belongs to a session. It gives each turn a `TurnRecorder`, which gives each tool call a
`CallRecorder`. The classes here record nothing, and serve a session that has no recording. The
`replay` package has the subclasses that do the work.

A message's place in a turn is its `thread` (`main` or a subagent's id) and its `index` there.
"""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from ...errors import DshError
from ...market.loadout.loadout import Loadout
from .content import Passage, Result
from .events import Event
from .messages import Input, Message, Outcome, Part, Reply, SavedTurn
from .tool import Call, CallCheck

RECORD_AGAIN = "Undo that change, or record the turn again: run it without --replay and DSH_REPLAY."
NOT_RUN = "This call did not run."
CUT_SHORT = "This call was interrupted, and may have had an effect."
GAP = "\0"


class ReplayError(DshError):
    """The turn has to be replayed and cannot be. This ends the whole turn, even from a subagent."""

    def __init__(self, cause: str, remedy: str = RECORD_AGAIN) -> None:
        super().__init__(f"This turn cannot be replayed. {cause}", remedy)


def replay_is_forced() -> bool:
    return os.environ.get("DSH_REPLAY", "").lower() not in ("", "0", "false", "no", "off")


@dataclass(frozen=True)
class SkillCommands:
    """The commands whose output went into a skill's text, so that replay can name what changed."""

    skill: str
    frame: str
    """The skill's text, with a `GAP` in place of each output."""
    commands: Sequence[str]
    trust: str
    """The command that would trust them, if they did not run."""


class CallRecorder:
    """Wraps one tool call. The methods are listed in the order in which the loop calls them."""

    recorded: Outcome | None = None
    """What became of this call in the recording, if its reply was replayed."""

    def already_made(self, call: Call) -> Outcome | None:
        """Return the result that an earlier attempt at this turn got for the same remote call."""
        return None

    def is_needless(self, call: Call) -> bool:
        """Return whether the call would not run as the files are, so nobody has to be asked."""
        return False

    def substitute(self, call: Call, check: CallCheck | None) -> Outcome | None:
        """Return the outcome of a call that must not run again, or None to let it run."""
        return None

    def running(self, check: CallCheck) -> AbstractContextManager[None]:
        """Surround the call and the hooks that follow it."""
        return nullcontext()

    async def invoke(self, call: Call, run: Callable[[Call], Awaitable[Result]]) -> Result:
        return await run(call)

    def finish(self, call: Call, result: Result) -> Result:
        """Take note of the result as hooks left it, and return the one that the model gets."""
        return result

    def settle(
        self, outcome: Outcome, cwd: Path, interrupted: bool
    ) -> tuple[Outcome, Sequence[Passage]]:
        """Complete the outcome, however the call ended. Also returns notes for the model."""
        return outcome, ()


class TurnRecorder:
    """Follows one turn. It replays for as long as what happens agrees with the recording."""

    is_active = False
    made_remote_call = False
    """Whether a call changed something elsewhere, so that even a failed turn has to be kept."""

    @property
    def replaying(self) -> bool:
        return False

    def peek(self, thread: str, index: int) -> Message | None:
        """Return the recorded message at this place."""
        return None

    def reply(self, thread: str, index: int) -> Reply | None:
        """Return the recorded reply, or None if the model has to be asked."""
        return None

    def check(self, thread: str, index: int, message: Input) -> Input:
        """Compare a message with the recording, and return it as it is to be sent."""
        return message

    def stop_reason(self, thread: str, index: int) -> str | None:
        """Return why the recorded turn was stopped, if it was stopped here."""
        return None

    def completion(self, key: str) -> str | None:
        """Return what the model answered a hook or a compaction, or None if it has to be asked."""
        return None

    def going_live(self, error: DshError | None = None) -> None:
        """Say why the model is asked. With `error`, there is no model, and this may raise."""

    def note_completion(self, key: str, text: str) -> None: ...

    def note_failure(self, thread: str, error: DshError) -> None: ...

    def note_skill_commands(self, commands: SkillCommands) -> None: ...

    def comparable(self, text: str) -> str:
        """Return `text` without what differs between machines, such as the project's path."""
        return text

    def watch_file(self, check: CallCheck) -> None:
        """Set `check.content`, so that an approval holds only for the file as it is now."""

    def approved_before(self, check: CallCheck) -> bool:
        """Return whether an approval from an earlier run holds. May set `check.outdated`."""
        return False

    def begin_call(self, part: Part, place: tuple[str, int, int] | None) -> CallRecorder:
        """`place` is the thread, index and number of its outcome, if the model made the call."""
        return CallRecorder()

    def end_turn(
        self, saved: SavedTurn, threads: Mapping[str, Sequence[Message]], stop_reason: str
    ) -> None:
        """Record a turn that has just been put in the conversation."""


class Recorder:
    def begin_turn(
        self, prompt: str, cell: str, loadout: Loadout, emit: Callable[[Event], None]
    ) -> TurnRecorder:
        """Find the turn in the recording. This may restore earlier turns to the conversation."""
        if replay_is_forced():
            remedy = "Name its recording first: %dsh session NAME"
            raise ReplayError("DSH_REPLAY is set, and the session has no recording.", remedy)
        return TurnRecorder()

    def recall(
        self, summary: SavedTurn, loadout: Loadout, emit: Callable[[Event], None]
    ) -> SavedTurn | None:
        """Return what stands in the conversation for a turn that must not run again.

        That is its recorded take. Without a recording it is `summary`.
        """
        return summary

    def turns_removed(self, undone: SavedTurn | None = None) -> None:
        """Record that turns have left the conversation. One that was `undone` is not replayed."""
