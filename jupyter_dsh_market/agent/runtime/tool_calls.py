"""Runs the tool calls of one reply, and gives each an outcome however the turn ends."""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...errors import DshError, NotFoundError
from ...phrases import listed
from ...system.secrets import redact_json
from ..tools.results import presentable
from ..tools.schemas import check_arguments, usage
from ..types.content import Passage, Result
from ..types.events import Step, StepChanged, StepStatus
from ..types.messages import Input, Outcome, Part, Reply
from ..types.recorder import CUT_SHORT, NOT_RUN, CallRecorder, ReplayError
from ..types.tool import HINT, Call, Tool
from .call_checks import Check, check_again, check_call
from .review import review, review_replay
from .run_context import RunContext

log = logging.getLogger(__name__)


@dataclass
class _Job:
    """One call, from the model's request to its outcome."""

    part: Part
    step: Step
    recorder: CallRecorder
    check: Check | None = None
    unchecked: Call[RunContext] | None = None
    """A call that is `checked_late`, or a replayed one that would not run as the files are now."""
    reused: Outcome | None = None
    """The recorded outcome that is used in place of running the call."""
    outcome: Outcome | None = None
    passages: list[Passage] = field(default_factory=list)
    started: float | None = None

    @property
    def call(self) -> Call[RunContext] | None:
        return self.check.call if self.check else self.unchecked


class ToolCallBatch:
    """Checks all calls, asks the user about them at once, and then runs them in order."""

    def __init__(
        self, ctx: RunContext, calls: Sequence[Part], from_model: bool = False, name: str = ""
    ) -> None:
        """With a `name`, its steps are numbered apart from the others."""
        self._ctx = ctx
        self._jobs = [
            _Job(
                part,
                Step(
                    f"{name}.{number}" if name else ctx.next_step_id(),
                    part.tool,
                    part.arguments,
                    parent=ctx.agent_id,
                ),
                ctx.recorder.begin_call(part, (*ctx.place, number) if from_model else None),
            )
            for number, part in enumerate(calls)
        ]
        ctx.turn.steps |= {job.step.id: job.step for job in self._jobs}

    async def run(self) -> None:
        try:
            tools = await self._ctx.tools()
            await review_replay(self._ctx)
            for job in self._jobs:
                await self._prepare(job, tools)
            await self._review(self._jobs, about_to_run=False)
            for index, group in enumerate(self._groups()):
                if not self._ctx.stopped:
                    await self._run_together(group, recheck=index > 0)
        finally:
            for job in self._jobs:
                if job.outcome is None:
                    self._end(job, _failure(CUT_SHORT if job.started else NOT_RUN), "interrupted")

    def message(self) -> Input:
        """Return the outcomes, and the context that follows them, as the model's next input."""
        outcomes = tuple(job.outcome for job in self._jobs if job.outcome)
        return Input(outcomes, tuple(passage for job in self._jobs for passage in job.passages))

    async def _prepare(self, job: _Job, tools: Mapping[str, Tool]) -> None:
        part, recorded = job.part, job.recorder.recorded
        aliased = (tool for tool in tools.values() if part.tool in tool.names)
        can_repeat = part.tool in tools and tools[part.tool].repeatable
        if recorded and recorded.recorded and not (recorded.repeatable and can_repeat):
            job.reused = recorded
        elif (tool := tools.get(part.tool) or next(aliased, None)) is None:
            own = [name for name, each in tools.items() if not each.deferrable]
            hint = f"These tools exist: {listed(own)}."
            self._end(job, _failure(str(NotFoundError("tool", part.tool, tools)), hint))
        elif part.text:
            fault = f"The arguments are not a JSON object: {part.text[:200]}"
            self._end(job, _failure(fault, usage(tool)))
        elif fault := check_arguments(tool, part.arguments):
            self._end(job, _failure(fault, usage(tool)))
        elif made := job.recorder.already_made(
            call := Call(job.step.id, tool, part.arguments, self._ctx)
        ):
            job.reused = made
            again = "It is not called again, unless the session is --live."
            self._ctx.notice(f"{part.tool} has a recorded result for these arguments. {again}")
        elif tool.checked_late:
            job.unchecked = call
        else:
            await self._check(job, call)
        if job.reused:
            job.step = replace(job.step, plugin=job.reused.plugin)

    async def _check(self, job: _Job, call: Call[RunContext]) -> None:
        job.unchecked = call if job.recorder.is_needless(call) else None
        if not job.unchecked:
            job.check = await check_call(call)
            if (recorded := job.recorder.recorded) and recorded.denied:
                job.check.denial = recorded.result.text

    async def _review(self, jobs: Sequence[_Job], *, about_to_run: bool) -> None:
        await review(self._ctx, [job.check for job in jobs if job.check], about_to_run=about_to_run)
        for job in jobs:
            if job.check and job.check.edited:
                self._adopt_edit(job, job.check.call)

    def _adopt_edit(self, job: _Job, call: Call[RunContext]) -> None:
        """Put the user's code in the model's reply, so that a replay runs it too."""
        messages, before = self._ctx.new_messages, job.part
        job.part = replace(before, arguments=redact_json(dict(call.arguments)))
        if messages and isinstance(reply := messages[-1], Reply):
            parts = tuple(job.part if part is before else part for part in reply.parts)
            messages[-1] = replace(reply, parts=parts)

    def _groups(self) -> Iterator[list[_Job]]:
        """Group neighbouring calls that only read. Any other call runs alone."""
        group: list[_Job] = []
        for job in self._jobs:
            if job.call is None or job.call.tool.runs_in_parallel:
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
            if job.unchecked:
                await self._check(job, job.unchecked)
        await self._review(jobs, about_to_run=True)
        try:
            async with asyncio.TaskGroup() as group:
                for job in jobs:
                    if job.outcome is None:
                        group.create_task(self._run(job))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__

    async def _run(self, job: _Job) -> None:
        check = job.check
        job.passages += check.context if check else ()
        if job.call and not (check and check.denial):
            job.reused = job.recorder.substitute(job.call, check)
        if job.reused:
            self._begin(job)
            self._end(job, job.reused.result)
            return
        assert check
        call, arguments = check.call, redact_json(dict(check.call.arguments))
        job.step = replace(
            job.step, tool=call.tool.name, arguments=arguments, plugin=call.tool.plugin
        )
        if check.denial:
            self._end(job, _failure(check.denial), "failed" if check.cannot_apply else "denied")
            return
        self._begin(job)
        result = await job.recorder.invoke(check, _invoke)
        result = presentable(result, comparable=self._ctx.recorder.comparable)
        try:
            result = await self._follow_up(job, call, result)
        finally:
            job.recorder.finish(call, result)
            self._end(job, result)

    async def _follow_up(self, job: _Job, call: Call[RunContext], result: Result) -> Result:
        """Run the hooks and extensions that follow a call. A hook may replace its result."""
        event = "PostToolUseFailure" if result.is_error else "PostToolUse"
        duration = round(_elapsed(job) * 1000)
        hooks = await self._ctx.run_hooks(event, call=call, result=result, duration_ms=duration)
        job.passages += hooks.context
        if hooks.blocked is not None:
            text = f"A hook says of the {call.tool.name} call: {hooks.blocked}"
            job.passages.append(Passage("hooks", text, replay="reuse"))
        job.passages += await self._ctx.gather(lambda each: each.after(call, result))
        if hooks.output is None:
            return result
        return presentable(Result(hooks.output, is_error=result.is_error, hashes=result.hashes))

    def _begin(self, job: _Job) -> None:
        job.started = time.monotonic()
        self._show(job.step)

    def _end(self, job: _Job, result: Result, status: StepStatus | None = None) -> None:
        # If nobody was there to ask, nobody decided, so replay must not repeat the denial.
        denied = status == "denied" and not (job.check and job.check.unattended)
        outcome = Outcome(job.part.id, job.part.tool, result, job.step.plugin, denied)
        job.outcome = job.recorder.settle(outcome, interrupted=status == "interrupted")
        status = status or ("failed" if result.is_error else "done")
        self._show(replace(job.step, status=status, result=result, seconds=_elapsed(job)))

    def _show(self, step: Step) -> None:
        self._ctx.turn.steps[step.id] = step
        self._ctx.emit(StepChanged(step))


async def _invoke(call: Call) -> Result:
    try:
        return await call.tool.run(call)
    except ReplayError:
        raise
    except NotFoundError as error:
        return _failure(str(error), f"These exist: {listed(error.known)}." if error.known else "")
    except DshError as error:
        return _failure(str(error))
    except Exception as error:
        log.debug("The tool %s raised an exception", call.tool.name, exc_info=True)
        return _failure(f"{type(error).__name__}: {error}")


def _failure(text: str, hint: str = "") -> Result:
    return presentable(Result(text + (hint and HINT + hint), is_error=True))


def _elapsed(job: _Job) -> float:
    return 0 if job.started is None else time.monotonic() - job.started
