"""Sends one request to a model, shows its reply as it streams, and checks what came back."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2
from pydantic_ai import exceptions as failures
from pydantic_ai import messages as library
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from ...errors import DshError
from ...system.secrets import redact, well_formed
from ..types.events import Event, Notice, ReplyEnded, TextDelta, Usage
from ..types.messages import Reply
from ..types.tool import Tool
from .convert import MessageWriter, to_reply, to_usage, without_calls
from .images import Place, scaled
from .request import ModelRequest
from .streams.call_formats import UnreadableCallError
from .streams.markup import MarkupFilter, fenced_calls, read_markup
from .structured_output import held_to
from .tool_schemas import with_own_names
from .workarounds import Workarounds

_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, AssertionError, httpx2.HTTPError)
"""The libraries trust the shape of a chunk, and raise these when it has another."""
_MAKE_THE_CALL = (
    "Your reply ended in a tool call inside a code block, so it did not run. To run it, make the "
    "call with no other text. If it is an example, give your answer again, and say that it is one."
)
_CUT_BY = {"length": "its limit on output", "content_filter": "its content filter"}


class NoAnswerError(DshError):
    """A reply was complete but of no use. `reminder` tells the model what to do instead."""

    def __init__(self, cause: str, reminder: str, answer: str = "") -> None:
        super().__init__(
            cause, 'Say "Go on". If it happens again, try %dsh compact or another model.'
        )
        self.reminder = reminder
        self.answer = answer
        """The text that the reminder is about, if the model needs to see it."""


class EmptyReplyError(NoAnswerError):
    """A reply had nothing in it, not even reasoning."""


@dataclass
class Attempt:
    """One request to a model. `ModelClient` makes a new one for each try."""

    name: str
    model: Model
    request: ModelRequest
    workarounds: Workarounds
    tools: list[ToolDefinition]
    images: Sequence[Place]
    emit: Callable[[Event], None]
    count: Callable[[Usage], None]
    reminder: str = ""
    """The reminder that the request ends in, if the last reply was of no use."""
    input_tokens: int = 0
    """The size of the request, as the server counted it."""
    has_begun: bool = False
    """Whether any part of the reply has arrived."""
    _filter: MarkupFilter = field(default_factory=MarkupFilter)

    async def run(self, settings: ModelSettings) -> Reply:
        response = await self._stream(settings)
        reply = to_reply(response, self.name)
        self.count(reply.usage)
        self.input_tokens = reply.usage.input_tokens
        details = response.provider_details or {}
        has_reason = response.finish_reason or details.get("finish_reason")
        # From a call that Groq rejects, the library makes a reply that has no reason for its end.
        if not has_reason and self.model.system != "groq":
            raise failures.ModelConnectionError(self.name, "its reply stopped before its end")
        cut_by = _CUT_BY.get(response.finish_reason or "")
        cut = f"The reply was cut by {cut_by}."
        unused = DshError(cut, "It was not used. Try again, or with a lower --effort.")
        try:
            reply = self._understood(reply, response.finish_reason)
        except NoAnswerError as error:
            if refusal := details.get("refusal"):
                raise DshError(f"{self.name} declined: {redact(str(refusal))}") from None
            is_full = isinstance(error, EmptyReplyError) and response.finish_reason == "length"
            if cut_by and (reply.usage.output_tokens > 1 or not is_full):
                raise unused from None
            raise
        if cut_by and self.request.whole:
            raise unused
        self._show_rest(reply)
        reply = replace(reply, warning=cut) if cut_by else reply
        if reply.warning:
            self.emit(Notice(reply.warning, "warning"))
        return reply

    @property
    def output_schema(self) -> Mapping[str, Any] | None:
        schema = self.request.output_schema
        return None if schema in self.workarounds.refused_outputs else schema

    @property
    def _is_first_party(self) -> bool:
        """Whether this is OpenAI's Responses or Anthropic's API.

        Both take images in results, and leave no markup in text.
        """
        return isinstance(self.model, OpenAIResponsesModel) or self.model.system == "anthropic"

    @property
    def _adds_tools(self) -> bool:
        """Whether the API can add a tool in mid-conversation, which keeps its cache valid."""
        return self._is_first_party and self.model.tool_addition_mode is not None

    def _arrivals(self) -> dict[str, int]:
        sent = {tool.name for tool in self.tools} if self._adds_tools else set()
        return {name: index for name, index in self.request.arrivals.items() if name in sent}

    async def _prepare(self) -> tuple[list[library.ModelMessage], ModelRequestParameters]:
        system = redact(self.request.system)
        images = {}
        if self.images:
            images = await asyncio.to_thread(lambda: {p: scaled(p[1]) for p in self.images})
        writer = MessageWriter(self.workarounds, images, self.model.system, self._is_first_party)
        instructions = [] if self.workarounds.system_as_user else [library.InstructionPart(system)]
        arrivals = self._arrivals()
        parameters = ModelRequestParameters(
            function_tools=self.tools,
            instruction_parts=instructions,
            introduced_tool_names=set(arrivals),
            revealed_tool_names=set(arrivals),
            may_add_deferred_tools=self._adds_tools and bool(self.tools),
        )
        parameters = held_to(self.output_schema, self.model, parameters)
        history = self.request.messages
        if self.workarounds.calls_need_tools and not parameters.function_tools:
            history = [without_calls(message) for message in history]
        return writer.write(history, system, arrivals), parameters

    async def _stream(self, settings: ModelSettings) -> library.ModelResponse:
        messages, parameters = await self._prepare()
        stream = None
        try:
            async with model_request_stream(
                self.model,
                messages,
                model_settings=settings,
                model_request_parameters=parameters,
                instrument=False,
            ) as stream:
                async for event in stream:
                    self.has_begun = True
                    self._show(event)
        except BaseException as error:
            # A provider bills a request that breaks off, but not one that it refuses.
            if stream is not None:
                self.count(to_usage(stream.get()))
            elif isinstance(error, asyncio.CancelledError):
                self.count(Usage(requests=1))
            if isinstance(error, failures.ModelEmptyResponseError):
                raise self._no_answer() from error
            if isinstance(error, httpx2.TransportError):  # Not every library knows our client.
                cause = str(error) or type(error).__name__
                raise failures.ModelConnectionError(self.name, cause) from error
            if isinstance(error, _MALFORMED) or type(error) is failures.UnexpectedModelBehavior:
                cause = f"its reply was malformed ({type(error).__name__}: {error})"
                raise failures.ModelInvalidResponseError(self.name, cause) from error
            raise
        return stream.get()

    def _understood(self, reply: Reply, finish_reason: str | None) -> Reply:
        tools = {tool.name: tool for tool in self.request.tools}
        if not self._is_first_party:
            try:
                reply = self._with_fenced_calls(read_markup(reply, tools), tools)
            except UnreadableCallError:
                raise self._unreadable_call() from None
        # A server that cannot parse a call may drop it. Others give this reason for every reply.
        if finish_reason == "tool_call" and tools and not (reply.calls or self.reminder):
            raise self._unreadable_call()
        if finish_reason == "error" and not reply.calls:  # Gemini says so of a malformed call.
            raise self._unreadable_call()
        if not (reply.text.strip() or reply.calls):
            raise self._no_answer()
        return replace(reply, parts=tuple(with_own_names(part, tools) for part in reply.parts))

    def _with_fenced_calls(self, reply: Reply, tools: Mapping[str, Tool]) -> Reply:
        """Take calls out of a code block once the model has confirmed that they are no example."""
        before, calls = fenced_calls(reply.text, tools)
        if reply.calls or not calls:
            return reply
        if self.reminder != _MAKE_THE_CALL:
            cause = f"{self.name} wrote a tool call as text."
            raise NoAnswerError(cause, _MAKE_THE_CALL, reply.text)
        if before:
            return replace(reply, warning="The tool call in this answer did not run.")
        reasoning = (part for part in reply.parts if part.kind == "reasoning")
        return replace(reply, parts=(*reasoning, *calls))

    def _unreadable_call(self) -> NoAnswerError:
        reminder = "Your tool call could not be read, so it did not run. Make it again."
        return NoAnswerError(f"{self.name} wrote a tool call that could not be read.", reminder)

    def _no_answer(self) -> NoAnswerError:
        reminder = "Your reply had no answer and no tool call. Give your answer, or call a tool."
        kind = NoAnswerError if self.has_begun else EmptyReplyError
        return kind(f"{self.name} gave no answer.", reminder)

    def _show(self, event: library.ModelResponseStreamEvent) -> None:
        match event:
            case (
                library.PartStartEvent(part=library.TextPart(content=text))
                | library.PartDeltaEvent(delta=library.TextPartDelta(content_delta=text))
            ) if text:
                if text := self._filter.passable(well_formed(text)):
                    self.emit(TextDelta(text))
            case (
                library.PartStartEvent(part=library.ThinkingPart(content=thought))
                | library.PartDeltaEvent(delta=library.ThinkingPartDelta(content_delta=thought))
            ) if thought:
                self.emit(TextDelta(thought, "reasoning"))

    def _show_rest(self, reply: Reply) -> None:
        """Show what was held back. If what was shown was not the answer, it is replaced."""
        shown = self._filter.shown
        if reply.text.startswith(shown) or reply.text.strip() == shown.strip():
            if rest := reply.text[len(shown) :]:
                self.emit(TextDelta(rest))
            return
        self.emit(ReplyEnded(discarded=True))
        for part in reply.parts:
            if part.kind != "call" and part.text:
                self.emit(TextDelta(part.text, part.kind))
