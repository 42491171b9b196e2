"""Records one tool call, or makes a recorded one again."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..permissions.targets import outputs_folder, shown, target
from ..tools.results import OUTPUT_LIMIT
from ..types.content import Result
from ..types.messages import FileChange, Outcome, Part
from ..types.recorder import CUT_SHORT, NOT_RUN, CallRecorder, Place
from ..types.tool import Call, CallCheck
from .files.guard import FileGuard
from .files.history import is_open
from .files.snapshots import SMALL
from .matching import ReplayedTurn
from .noise import without_noise
from .remote_calls import RemoteCalls


class RecordedCallRun(CallRecorder):
    def __init__(
        self, part: Part, place: Place | None, turn: ReplayedTurn, remote: RemoteCalls
    ) -> None:
        self.place, self.recorded = place, place and turn.outcome(place)
        self.acted_remotely = False
        self._part, self._turn, self._files, self._remote = part, turn, turn.files, remote
        self._stand_in = self.recorded if self.recorded and self.recorded.recorded else None
        """The outcome that is used if the call does not run."""
        self._check: CallCheck | None = None
        self._guard: FileGuard | None = None
        self._changes: tuple[FileChange, ...] = ()

    @property
    def is_reused(self) -> bool:
        """Whether its result came from the recording, and so may be out of date."""
        return bool(self.recorded and self.recorded.recorded and not self._check)

    def already_made(self, call: Call) -> Outcome | None:
        if call.tool.acts_remotely:
            self._stand_in = self._remote.already_made(self._part)
            return self._stand_in
        return None

    def is_needless(self, call: Call) -> bool:
        then, files = self.recorded, self._files
        if not then or then.denied or not (call.tool.edits_file or call.tool.runs_code):
            return False
        return files.is_in_place(call.tool.name, then) or bool(files.obstacle(then))

    def substitute(self, call: Call, check: CallCheck | None) -> Outcome | None:
        then = self.recorded
        if then and self.is_needless(call):
            path = self._files.obstacle(then)
            self._stand_in = self._refusal(call, then, path) if path else then
            return self._stand_in
        if then and not check:  # The file changed between the two looks at it.
            return replace(then, result=Result(NOT_RUN, is_error=True))
        return None

    async def invoke(self, check: CallCheck, run: Callable[[Call], Awaitable[Result]]) -> Result:
        self._check, call = check, check.call
        if call.tool.acts_remotely:
            self.acted_remotely = True
            self._write_receipt(call, Result(CUT_SHORT, is_error=True))
        run = partial(self._run_without_noise, run)
        if call.tool.effect != "local":
            return await run(call)
        take = next(iter(self._turn.takes), None)
        self._guard = FileGuard(call, self._files, self.recorded, take)
        return await self._guard.run(run)

    def finish(self, call: Call, result: Result) -> None:
        if self._guard:
            self._changes = self._guard.changes()
        elif call.tool.name == "Read" and _is_small(path := target(call)):
            self._changes = self._as_seen(path)
        if call.tool.acts_remotely:  # Only now, as a hook may take something out of the result.
            self._write_receipt(call, result)
        tool, check = call.tool, self._check
        is_harmless = tool.runs_in_parallel or not (self._changes or tool.command_argument)
        was_permitted = tool.runs_code or (check and check.approved) or call.ctx.grants
        if is_harmless and was_permitted and not (tool.edits_file or tool.acts_remotely):
            self._files.approvals.note_approved(call)

    def settle(self, outcome: Outcome, *, interrupted: bool) -> Outcome:
        if self._check:
            call = self._check.call
            outcome = replace(
                outcome,
                changes=self._guard.changes() if self._guard else self._changes,
                recorded=_keeps_result(call) and not interrupted,
                repeatable=call.tool.repeatable,
            )
        elif (used := self._stand_in) and not (interrupted or outcome.denied):
            outcome = replace(used, id=outcome.id, result=outcome.result)
            if used is self.recorded and used.tool.startswith(_OUTSIDE_DATA):
                self._turn.note_unchecked(f"the result of {used.tool}, which is as recorded")
        self._remote.note(self._part, outcome)
        return outcome

    async def _run_without_noise(
        self, run: Callable[[Call], Awaitable[Result]], call: Call
    ) -> Result:
        """Clean what code printed. Version 1 holds a hash of a long result with its noise."""
        tool, result = call.tool, await run(call)
        is_data = tool.path_argument or tool.effect == "remote" or tool.name in ("Skill", "Agent")
        if is_data or (self._turn.is_version1 and len(result.text) > OUTPUT_LIMIT):
            return result
        return replace(result, text=without_noise(result.text))

    def _refusal(self, call: Call, then: Outcome, path: Path) -> Outcome:
        """Make the turn live, and return an outcome that says which file has changed."""
        name, recorded = shown(path, call.ctx.cwd), f"this {call.tool.name} call was recorded"
        why = f"{name} has changed since {recorded}{', and is still open' * is_open(path)}."
        self._turn.go_live(why)
        result = Result(f"{NOT_RUN} {why} Read the file first, and keep that work.", is_error=True)
        return replace(then, result=result, recorded=True, changes=self._as_seen(path))

    def _as_seen(self, path: Path) -> tuple[FileChange]:
        version = self._files.project.version(path)
        return (FileChange(str(path), version, version),)

    def _write_receipt(self, call: Call, result: Result) -> None:
        part = self._part
        self._remote.write_receipt(part, Outcome(part.id, part.tool, result, call.tool.plugin))


_OUTSIDE_DATA = ("mcp", "WebFetch", "ReadMcpResourceTool")


def _is_small(path: Path) -> bool:
    try:
        return path.stat().st_size <= SMALL
    except (OSError, ValueError):
        return False


def _keeps_result(call: Call) -> bool:
    """Whether replay uses the recorded result, and does not make the call again.

    That includes a Read of a long result's file, since another machine does not have that file.
    """
    tool = call.tool
    reads_output = tool.effect == "read" and any(
        str(value).startswith(str(outputs_folder())) for value in call.arguments.values()
    )
    return tool.effect == "remote" or tool.recorded or reads_output
