"""One turn of an outside agent: its updates become events, and its requests go to the gate."""

import asyncio
import time
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from ...agent.runtime.call_checks import apply_rules, review
from ...agent.runtime.run_context import RunContext
from ...agent.tools.results import presentable
from ...agent.types.events import ReplyEnded, Step, StepChanged, TextDelta
from ...agent.types.messages import Input, Outcome, Part, Reply
from ...agent.types.tool import CallCheck, Result
from ...errors import DshError
from ...system.secrets import redact, redact_json, unfinished_secret
from .calls import ForeignCall

T = TypeVar("T")
Json = Mapping[str, Any]


@dataclass
class _Own:
    """A call of one of the agent's own tools."""

    step: str
    call: ForeignCall = field(default_factory=ForeignCall)
    started: float = field(default_factory=time.monotonic)
    approved: object = None
    """What the user has let it do."""
    denial: str = ""


class Exchange:
    def __init__(self, ctx: RunContext, label: str) -> None:
        self.ctx, self._label = ctx, label
        self._said: list[list[str]] = [[]]
        self._is_writing = False
        self._held = TextDelta("")
        """The agent's tools can read a secret, and its text may arrive cut in the middle of one."""
        self._own: dict[str, _Own] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_over = False

    def hear(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._said[-1].append(text)
                self._write(TextDelta(text))
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self._write(TextDelta(text, "reasoning"))
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._change(update)
            case {"sessionUpdate": "plan", "entries": entries}:
                self.end_reply()
                todos = [{key: each[key] for key in ("content", "status")} for each in entries]
                step = Step(self.ctx.next_step_id(), "TodoWrite", redact_json({"todos": todos}))
                self._show(replace(step, status="done", result=Result("The plan is noted.")))

    async def permits(self, request: Json) -> bool:
        own = self._change(request)
        if own.call.is_lent:
            return True
        calls = own.call.for_the_gate(self.ctx, own.step)
        asked = [(call.tool.name, call.arguments) for call in calls]
        if asked == own.approved:  # DSH asks again before it leaves its sandbox
            return True
        checks = [CallCheck(call) for call in calls]
        try:
            for check in checks:
                apply_rules(check)
            if not any(each.denial for each in checks):
                await review(self.ctx, checks)
            own.denial = next((each.denial for each in checks if each.denial), "")
        except DshError as error:
            own.denial = str(error)
        if [each.call for each in checks] != calls:
            own.denial = own.denial or "A hook rewrote this call, which an engine cannot follow."
        if own.denial:
            self._settle(own, "denied", Result(own.denial, is_error=True))
            return False
        own.approved, own.started = asked, time.monotonic()
        return True

    async def within(self, work: Coroutine[Any, Any, T]) -> T:
        """Do what the agent asks as a part of this turn, so that it ends with the turn."""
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
            self._said.append([])
            self._release()
            self.ctx.emit(ReplyEnded())

    async def stop_work(self) -> None:
        self._is_over = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def keep(self) -> None:
        """End what is open, and put the turn in the conversation as our own agent would have."""
        self.end_reply()
        for own in self._own.values():
            self._settle(own, "interrupted", Result("This call did not finish.", is_error=True))
        texts = [text for parts in self._said if (text := redact("".join(parts))).strip()]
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
        if delta.kind != self._held.kind:
            self._release()
        text = redact(self._held.text + delta.text)
        self._held = replace(delta, text=unfinished_secret(text))
        if ready := text.removesuffix(self._held.text):
            self.ctx.emit(replace(delta, text=ready))

    def _release(self) -> None:
        if self._held.text:
            self.ctx.emit(self._held)
        self._held = TextDelta("")

    def _change(self, update: Json) -> _Own:
        if update["toolCallId"] not in self._own:
            self.end_reply()
            self._own[update["toolCallId"]] = _Own(self.ctx.next_step_id())
        own = self._own[update["toolCallId"]]
        own.call.fields |= update
        status = own.call.fields.get("status")
        if status in ("completed", "failed"):
            self._settle(own, "done" if status == "completed" else "failed", own.call.result())
        else:
            self._settle(own, "running", None)
        return own

    def _settle(
        self,
        own: _Own,
        status: Literal["running", "done", "failed", "denied", "interrupted"],
        result: Result | None,
    ) -> None:
        shown = self.ctx.turn.steps.get(own.step)
        if own.call.is_lent or (shown and shown.status != "running"):
            return
        if status == "failed" and self._is_over:
            status = "interrupted"
        step = Step(own.step, own.call.tool, redact_json(own.call.arguments), status=status)
        if result:
            step = replace(step, result=presentable(result), seconds=time.monotonic() - own.started)
        if step != shown:
            self._show(step)

    def _show(self, step: Step) -> None:
        self.ctx.turn.steps[step.id] = step
        self.ctx.emit(StepChanged(step))
