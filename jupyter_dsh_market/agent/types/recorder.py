"""All that the agent loop knows of recording and replay.

A `Recorder` belongs to a session. It gives each turn a `TurnRecorder`, which gives each tool call a
`CallRecorder`. The classes here record nothing, and serve a session that has no recording. The
`replay` package has the subclasses that do the work.

A message's place in a turn is its `thread` (`main` or a subagent's id) and its `index` there.
"""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from ...errors import DshError
from ...market.loadout.loadout import Loadout
from .content import Result
from .events import Event
from .frontend import Approval
from .messages import Input, Message, Outcome, Part, Reply, SavedTurn
from .tool import Call, CallCheck

RECORD_AGAIN = "Undo that change, or record the turn again: run it without --replay and DSH_REPLAY."
NOT_RUN = "This call did not run."
CUT_SHORT = "This call was interrupted, and may have had an effect."
CELL_ABOVE, WARNINGS_ABOVE = "The output of the cell above", "A warning of the cell above"
"""These name parts of the kernel's state."""
MODEL, CELL = "model", "cell:"
"""`MODEL`, and names that start with `CELL`, name parts of the background."""

Place = tuple[str, int, int]
"""Where a call's outcome is: its thread, the index of its message, and its number in that."""


class ReplayError(DshError):
    """The turn has to be replayed and cannot be. This ends the whole turn, even from a subagent."""

    def __init__(self, cause: str, remedy: str = RECORD_AGAIN) -> None:
        super().__init__(f"This turn cannot be replayed. {cause}", remedy)


def replay_is_forced() -> bool:
    return os.environ.get("DSH_REPLAY", "").lower() not in ("", "0", "false", "no", "off")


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

    async def invoke(self, check: CallCheck, run: Callable[[Call], Awaitable[Result]]) -> Result:
        return await run(check.call)

    def finish(self, call: Call, result: Result) -> None:
        """Take note of the result as hooks left it."""

    def settle(self, outcome: Outcome, *, interrupted: bool) -> Outcome:
        """Return the outcome as the model and the recording get it, however the call ended."""
        return outcome


class TurnRecorder:
    """Follows one turn. It replays for as long as what happens agrees with the recording."""

    is_active = False

    @property
    def replaying(self) -> bool:
        return False

    @property
    def is_stale(self) -> bool:
        return False

    @property
    def made_remote_call(self) -> bool:
        """Whether a call changed something elsewhere, so that even a failed turn has to be kept."""
        return False

    @property
    def date(self) -> str:
        """When the take that is being replayed was recorded, if that is known."""
        return ""

    @property
    def needs_local_servers(self) -> bool:
        """Whether replay makes a call to a local MCP server again."""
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

    async def complete(
        self, thread: str, prompt: str, topic: str, ask: Callable[[], Awaitable[str]]
    ) -> str:
        """Return what the model answered a hook or a compaction, or else `ask` it.

        The answer is found by its `topic`, since the prompt has times and paths in it.
        """
        return await ask()

    def going_live(self, error: DshError | None = None) -> None:
        """Say why the model is asked. With `error`, there is no model, and this may raise."""

    def old_reads(self, thread: str) -> list[Place]:
        """Once the turn is live, return the calls whose results came from the recording."""
        return []

    def note_kernel_state(self, name: str, value: str) -> None:
        """Note something that the model is shown unasked, and that its answer may rest on."""

    def note_background(self, name: str, value: str) -> None:
        """Note something whose change is named when the turn is replayed."""

    def note_possible_background(self, name: str) -> None:
        """Note something that counts as unchanged if a take has it, and that is not recorded."""

    def note_packages(self, versions: Mapping[str, str]) -> None: ...

    def note_failure(self, thread: str, error: DshError) -> None: ...

    def note_unchecked(self, what: str) -> None:
        """Note evidence that this front end cannot compare, which a replayed turn then names."""

    def comparable(self, text: str) -> str:
        """Return `text` without what differs between machines, such as the project's path."""
        return text

    def hash_file(self, path: Path) -> str:
        """Return a hash of the whole file that is the same on every machine, or "" if it fails."""
        return ""

    def calls_to_review(self) -> list[Part]:
        """Return the calls that replay is going to make. Only the first request gets any."""
        return []

    def note_answer(self, call: Call, approval: Approval) -> None:
        """Remember the user's answer about one of those calls, for this turn."""

    def earlier_answer(self, check: CallCheck) -> Approval | None:
        """Return an answer that the user gave before and that holds. May set `check.effects`."""
        return None

    def begin_call(self, part: Part, place: Place | None) -> CallRecorder:
        """`place` is None unless the model made the call."""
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
