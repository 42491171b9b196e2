"""The methods of `ctx` that call the model, a tool or a subagent, and so need the loop."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ...errors import DshError
from ...remedies import CommandLine
from ..models.connections import connect
from ..types.content import Passage, Result
from ..types.messages import Input, Part
from .loop import converse
from .opening import open_with
from .replies import complete, model_for
from .run_context import RunContext
from .tool_calls import ToolCallBatch


class AgentRun(RunContext):
    """A `RunContext` that can call the model, tools and subagents."""

    async def complete(self, prompt: str, model: str = "", topic: str = "") -> str:
        return await complete(self, prompt, model, topic)

    async def search_web(self, query: str, allowed: Sequence[str], blocked: Sequence[str]) -> str:
        choice = model_for(self)
        client = await connect(choice, self.session.settings)
        count = partial(self.count_usage, choice.name)
        if (found := await client.search_web(query, allowed, blocked, count)) is not None:
            return found
        cause = f"{choice.name} has no web search of its own."
        remedy = (
            "To get one, choose a model of Anthropic, OpenAI, Google, DeepSeek or OpenRouter, or "
            f"install a search server: `{CommandLine('search web search')}` finds some."
        )
        self.notice_once(f"{cause} {remedy}")
        raise DshError(cause, f"Use WebFetch if you know a URL, or else tell the user. {remedy}")

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        """Call a tool as the model would: through hooks and the gate, and shown as a step."""
        batch = ToolCallBatch(self, [Part("call", tool=name, arguments=arguments)])
        await batch.run()
        return batch.message().outcomes[0].result

    async def delegate(self, prompt: str, agent: str = "", model: str = "") -> str:
        arguments = {"description": " ".join(prompt.split()[:8]), "prompt": prompt}
        chosen = {"subagent_type": agent, "model": model}
        result = await self.call("Agent", arguments | {k: v for k, v in chosen.items() if v})
        if result.is_error:
            raise DshError(f"The subagent failed: {result.text}")
        return result.text

    async def run(self, prompt: str, given: Sequence[Passage], max_replies: int | None) -> Result:
        opening = await open_with(self, prompt, given)
        try:
            answer = await converse(self, opening, max_replies)
        except DshError as error:
            self.recorder.note_failure(self.thread, error)
            raise
        if isinstance(self.new_messages[-1], Input):
            text = f"The subagent was stopped before it finished. {answer}"
            return Result(text.strip(), is_error=True)
        return Result(answer or "The subagent ended without an answer.")
