"""Runs the calls of one reply, and sees that each gets an outcome however the turn ends."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import DshError, NotFoundError
from ...system.secrets import redact_json
from ..replay.course import Course
from ..replay.openings import opened
from ..replay.records import CUT_SHORT, NOT_RUN
from ..replay.reruns import Rerun
from ..replay.tape import ReplayError
from ..replay.versions import is_code
from ..tools.results import outputs_folder, presentable
from ..tools.validation import check_arguments
from ..types.events import Step, StepChanged
from ..types.extension import Passage
from ..types.messages import FileChange, Input, Outcome, Part
from ..types.tool import Call, Result, Tool
from .call_checks import CallCheck, check_again, check_call, review

if TYPE_CHECKING:
    from .run_context import RunContext


@dataclass
class _Job:
    part: Part
    step: Step
    recorded: Outcome | None
    check: CallCheck | None = None
    outcome: Outcome | None = None
    passages: list[Passage] = field(default_factory=list)
    started: float | None = None
    rerun: Rerun | None = None
    waiting: Call | None = None
    """A recorded call that is not cleared, since as the files stand it would not run."""
    changes: tuple[FileChange, ...] = ()


class ToolCallBatch:
    def __init__(
        self,
        ctx: RunContext,
        calls: Sequence[Part],
        recorded: Sequence[Outcome] = (),
        course: Course | None = None,
    ) -> None:
        self._ctx = ctx
        self._jobs = [
            _Job(
                part,
                Step(ctx.next_step_id(), part.tool, part.arguments, parent=ctx.agent_id),
                recorded[index] if index < len(recorded) else None,
            )
            for index, part in enumerate(calls)
        ]
        for index, job in enumerate(self._jobs):
            if course and job.recorded and not (job.recorded.denied or job.recorded.recorded):
                job.rerun = Rerun(course, (ctx.thread, len(ctx.new_messages), index), job.recorded)
        ctx.turn.steps |= {job.step.id: job.step for job in self._jobs}

    async def run(self) -> None:
        try:
            tools = await self._ctx.tools()
            for job in self._jobs:
                await self._prepare(job, tools)
            await review(self._ctx, [job.check for job in self._jobs if job.check])
            for index, group in enumerate(self._groups()):
                if self._ctx.turn.stop is None:
                    await self._run_together(group, recheck=index > 0)
        finally:
            for job in self._jobs:
                if job.outcome is None:
                    self._abandon(job)

    def message(self) -> Input:
        outcomes = tuple(job.outcome for job in self._jobs if job.outcome)
        return Input(outcomes, tuple(passage for job in self._jobs for passage in job.passages))

    async def _prepare(self, job: _Job, tools: Mapping[str, Tool]) -> None:
        part, recorded = job.part, job.recorded
        if recorded and recorded.recorded:
            job.step, job.changes = replace(job.step, plugin=recorded.plugin), recorded.changes
            return
        tool = tools.get(part.tool) or next(
            (t for t in tools.values() if part.tool in t.names), None
        )
        if tool is None:
            self._end(job, _failure(str(NotFoundError("tool", part.tool, tools))))
        elif part.text:
            self._end(job, _failure(f"The arguments are not a JSON object: {part.text[:200]}"))
        elif fault := check_arguments(tool, part.arguments):
            self._end(job, _failure(fault))
        elif tool.acts_remotely and (made := self._ctx.turn.tape.already_made(part)):
            job.recorded, job.step = made, replace(job.step, plugin=made.plugin)
            again = "It is not called again, unless the session is --live."
            self._ctx.notice(f"{part.tool} has a recorded result for these arguments. {again}")
        else:
            await self._check(job, Call(job.step.id, tool, part.arguments, self._ctx))

    async def _check(self, job: _Job, call: Call) -> None:
        job.waiting = call if job.rerun and job.rerun.is_needless(call) else None
        if not job.waiting:
            job.check = await check_call(call)
            job.passages += job.check.context
            if job.recorded and job.recorded.denied:
                job.check.denial = job.recorded.result.text

    def _groups(self) -> Iterator[list[_Job]]:
        """Neighbours that only read run together; anything else runs alone and in order."""
        group: list[_Job] = []
        for job in self._jobs:
            call = job.check.call if job.check else job.waiting
            if call is None or call.tool.effect in ("none", "read") or call.tool.read_only:
                group.append(job)
            else:
                yield from filter(None, [group, [job]])
                group = []
        yield from filter(None, [group])

    async def _run_together(self, jobs: Sequence[_Job], recheck: bool) -> None:
        if recheck:
            for job in jobs:
                job.check = job.check and await check_again(job.check)
        for job in jobs:
            if job.waiting:
                await self._check(job, job.waiting)
        await review(self._ctx, [job.check for job in jobs if job.check])
        try:
            async with asyncio.TaskGroup() as group:
                for job in jobs:
                    if job.outcome is None:
                        group.create_task(self._run(job))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__

    async def _run(self, job: _Job) -> None:
        if self._stand_in(job):
            return
        if job.check is None:
            assert job.recorded
            self._begin(job)
            self._end(job, job.recorded.result, recorded=True)
            return
        call = job.check.call
        arguments = redact_json(dict(call.arguments))
        job.step = replace(
            job.step, tool=call.tool.name, arguments=arguments, plugin=call.tool.plugin
        )
        if job.check.denial:
            self._end(job, _failure(job.check.denial), denied=True)
            return
        permitted = job.check.approved or call.tool.effect == "local" or self._ctx.grants
        link = self._ctx.session.link if permitted else None
        if call.tool.acts_remotely:
            self._ctx.turn.tape.called_out = True
            self._write_receipt(job, _failure(CUT_SHORT))
        with link.approvals.running(call, job.check.content) if link else nullcontext():
            await self._carry_out(job, call)

    def _stand_in(self, job: _Job) -> bool:
        """End a recorded call that must not be made again."""
        call = job.check.call if job.check else job.waiting
        if not (job.rerun and call) or (job.check and job.check.denial):
            return False
        outcome = job.rerun.in_its_stead(call, job.check)
        if outcome or job.waiting:
            outcome = outcome or replace(job.rerun.then, result=_failure(NOT_RUN), changes=())
            job.changes = outcome.changes
            self._begin(job)
            self._end(job, outcome.result, recorded=outcome.recorded)
        return bool(outcome)

    async def _carry_out(self, job: _Job, call: Call) -> None:
        ctx, link = self._ctx, self._ctx.session.link
        versions = link.versions(ctx.session.places(ctx.loadout)) if link else None
        before = versions.before(call) if versions else {}
        started = self._begin(job)
        with opened() if before and is_code(call) else nullcontext(set[Path]()) as used:
            result = await (job.rerun.run(call, _invoke) if job.rerun else _invoke(call))
        result = presentable(result, comparable=ctx.comparable)
        try:
            result = await self._follow_up(job, call, result, time.monotonic() - started)
            result = job.rerun.as_recorded(call, result) if job.rerun else result
        finally:
            job.changes = versions.changes(call, before, used) if versions else ()
            if call.tool.acts_remotely:  # only now, as a hook may take something out of the result
                self._write_receipt(job, result)
            self._end(job, result, recorded=_is_recorded(call))

    def _write_receipt(self, job: _Job, result: Result) -> None:
        if receipts := self._ctx.turn.receipts:
            receipts.write(job.part, Outcome(job.part.id, job.part.tool, result, job.step.plugin))

    async def _follow_up(self, job: _Job, call: Call, result: Result, seconds: float) -> Result:
        event = "PostToolUseFailure" if result.is_error else "PostToolUse"
        duration = round(seconds * 1000)
        hook_result = await self._ctx.run_hooks(
            event, call=call, result=result, duration_ms=duration
        )
        job.passages += hook_result.context
        if hook_result.blocked is not None:
            text = f"A hook says of the {call.tool.name} call: {hook_result.blocked}"
            job.passages.append(Passage("hooks", text, replay="reuse"))
        job.passages += await self._ctx.gather(lambda each: each.after(call, result))
        if hook_result.output is None:
            return result
        return presentable(Result(hook_result.output, is_error=result.is_error))

    def _begin(self, job: _Job) -> float:
        job.started = time.monotonic()
        self._show(job.step)
        return job.started

    def _settle(self, job: _Job, result: Result, **flags: bool) -> None:
        part, plugin = job.part, job.step.plugin
        job.outcome = Outcome(part.id, part.tool, result, plugin, changes=job.changes, **flags)
        if job.rerun:
            job.rerun.course.passed.add(job.rerun.spot)
            job.passages += job.rerun.notes(self._ctx.cwd)
        if receipts := self._ctx.turn.receipts:
            receipts.note(job.part, job.outcome)

    def _end(self, job: _Job, result: Result, denied: bool = False, recorded: bool = False) -> None:
        self._settle(job, result, denied=denied, recorded=recorded)
        step = replace(job.step, result=result, seconds=_elapsed(job))
        self._show(
            replace(step, status="denied" if denied else "failed" if result.is_error else "done")
        )

    def _abandon(self, job: _Job) -> None:
        result = _failure(CUT_SHORT if job.started else NOT_RUN)
        self._settle(job, result)
        self._show(replace(job.step, status="interrupted", result=result, seconds=_elapsed(job)))

    def _show(self, step: Step) -> None:
        self._ctx.turn.steps[step.id] = step
        self._ctx.emit(StepChanged(step))


async def _invoke(call: Call) -> Result:
    try:
        return await call.tool.run(call)
    except ReplayError:
        raise
    except DshError as error:
        return _failure(str(error))
    except Exception as error:
        return _failure(f"{type(error).__name__}: {error}")


def _is_recorded(call: Call) -> bool:
    """The file that holds a long result is not there on another machine."""
    tool = call.tool
    reads_output = tool.effect == "read" and any(
        str(value).startswith(str(outputs_folder())) for value in call.arguments.values()
    )
    return tool.effect == "remote" or tool.recorded or reads_output


def _failure(text: str) -> Result:
    return presentable(Result(text, is_error=True))


def _elapsed(job: _Job) -> float:
    return 0 if job.started is None else time.monotonic() - job.started
