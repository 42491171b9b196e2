"""Follows one turn of an engine: its updates become events, and its requests go to the gate."""

import asyncio
import time
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from ...agent.runtime.call_checks import apply_rules
from ...agent.runtime.review import review
from ...agent.runtime.run_context import RunContext
from ...agent.tools.results import presentable
from ...agent.types.events import ReplyEnded, Step, StepChanged, TextDelta
from ...agent.types.messages import Input, Outcome, Part, Reply
from ...agent.types.tool import CallCheck, Result
from ...errors import DshError
from ...system.secrets import StreamFilter, redact, redact_json
from .tool_calls import EngineToolCall

T = TypeVar("T")
Json = Mapping[str, Any]


@dataclass
class _ToolStep:
    """A step in which the engine calls one of its own tools."""

    step: str
    call: EngineToolCall = field(default_factory=EngineToolCall)
    started: float = field(default_factory=time.monotonic)
    approved: object = None
    """The tool names and arguments that have been approved for this step."""
    denial: str = ""


class EngineTurn:
    def __init__(self, ctx: RunContext, label: str) -> None:
        self.ctx, self._label = ctx, label
        self._replies: list[list[str]] = [[]]
        self._is_writing = False
        self._last_delta = TextDelta("")
        self._secrets = StreamFilter()
        """This end of the text may be the start of a secret, so it waits for the next chunk."""
        self._tool_steps: dict[str, _ToolStep] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_over = False

    def handle_update(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._replies[-1].append(text)
                self._write(TextDelta(text))
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self._write(TextDelta(text, "reasoning"))
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._apply_update(update)
            case {"sessionUpdate": "plan", "entries": entries}:
                self.end_reply()
                todos = [{key: each[key] for key in ("content", "status")} for each in entries]
                step = Step(self.ctx.next_step_id(), "TodoWrite", redact_json({"todos": todos}))
                self._show(replace(step, status="done", result=Result("The plan is noted.")))

    async def check_permission(self, request: Json) -> bool:
        tracked = self._apply_update(request)
        if tracked.call.is_served_by_us:
            return True
        calls = tracked.call.as_gate_calls(self.ctx, tracked.step)
        asked = [(call.tool.name, call.arguments) for call in calls]
        if asked == tracked.approved:  # DSH asks again before it leaves its sandbox.
            return True
        checks = [CallCheck(call) for call in calls]
        try:
            for check in checks:
                apply_rules(check)
            if not any(each.denial for each in checks):
                await review(self.ctx, checks)
            tracked.denial = next((each.denial for each in checks if each.denial), "")
        except DshError as error:
            tracked.denial = str(error)
        rewritten = [each.call.arguments for each in checks] != [call.arguments for call in calls]
        if rewritten and not tracked.denial:
            tracked.denial = "A hook rewrote this call, which an engine cannot follow."
        if tracked.denial:
            self._update_step(tracked, "denied", Result(tracked.denial, is_error=True))
            return False
        tracked.approved, tracked.started = asked, time.monotonic()
        return True

    async def run_until_end(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work` for the engine, and cancel it if the turn ends first."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        if self._is_over:
            task.cancel()
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled():
            raise DshError("The turn has ended.")
        return task.result()

    def end_reply(self) -> None:
        if self._is_writing:
            self._is_writing = False
            self._replies.append([])
            self._release()
            self.ctx.emit(ReplyEnded())

    async def stop_work(self) -> None:
        self._is_over = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def finish(self) -> None:
        """End any open step, and add the turn to the conversation as our own agent would."""
        self.end_reply()
        for tracked in self._tool_steps.values():
            self._update_step(
                tracked, "interrupted", Result("This call did not finish.", is_error=True)
            )
        texts = [text for parts in self._replies if (text := redact("".join(parts))).strip()]
        steps = {f"engine_{each.id}": each for each in self.ctx.turn.steps.values()}
        earlier = [Part("answer", "\n\n".join(texts[:-1]))] if texts[:-1] else []
        if steps:
            calls = (
                Part("call", "", key, each.tool, each.arguments) for key, each in steps.items()
            )
            outcomes = (
                Outcome(key, each.tool, each.result or Result(""), each.plugin)
                for key, each in steps.items()
            )
            self.ctx.new_messages += [
                Reply((*earlier, *calls), self._label),
                Input(tuple(outcomes)),
            ]
        if texts:
            answer = texts[-1] if steps else "\n\n".join(texts)
            self.ctx.new_messages.append(Reply((Part("answer", answer),), self._label))

    def _write(self, delta: TextDelta) -> None:
        self._is_writing = True
        if delta.kind != self._last_delta.kind:
            self._release()
        self._last_delta = delta
        if ready := self._secrets.feed(delta.text):
            self.ctx.emit(replace(delta, text=ready))

    def _release(self) -> None:
        if held := self._secrets.flush():
            self.ctx.emit(replace(self._last_delta, text=held))

    def _apply_update(self, update: Json) -> _ToolStep:
        if update["toolCallId"] not in self._tool_steps:
            self.end_reply()
            self._tool_steps[update["toolCallId"]] = _ToolStep(self.ctx.next_step_id())
        tracked = self._tool_steps[update["toolCallId"]]
        tracked.call.fields |= update
        status = tracked.call.fields.get("status")
        if status in ("completed", "failed"):
            self._update_step(
                tracked, "done" if status == "completed" else "failed", tracked.call.result()
            )
        else:
            self._update_step(tracked, "running", None)
        return tracked

    def _update_step(
        self,
        tracked: _ToolStep,
        status: Literal["running", "done", "failed", "denied", "interrupted"],
        result: Result | None,
    ) -> None:
        shown = self.ctx.turn.steps.get(tracked.step)
        if tracked.call.is_served_by_us or (shown and shown.status != "running"):
            return
        if status == "failed" and self._is_over:
            status = "interrupted"
        step = Step(
            tracked.step, tracked.call.tool, redact_json(tracked.call.arguments), status=status
        )
        if result:
            step = replace(
                step, result=presentable(result), seconds=time.monotonic() - tracked.started
            )
        if step != shown:
            self._show(step)

    def _show(self, step: Step) -> None:
        self.ctx.turn.steps[step.id] = step
        self.ctx.emit(StepChanged(step))
