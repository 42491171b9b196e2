"""Converts our messages to those of pydantic-ai, and its responses to ours."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from pydantic_ai import messages as library
from pydantic_core import to_jsonable_python

from ...system.secrets import map_strings, well_formed
from ..types.content import Passage
from ..types.events import Usage
from ..types.messages import Input, Message, Outcome, Part, Reply
from ..types.tool import NO_OUTPUT, Image
from .images import Place
from .tool_schemas import portable_name
from .workarounds import Workarounds, signatures

_NATIVE_FIELDS = ("id", "signature", "provider_name", "provider_details")
_KEPT_DETAILS = ("input_transformations", "container_id")
"""The details of a response that the library needs in later requests. The rest only describe it."""


@dataclass
class MessageWriter:
    """Converts one conversation into messages that strict servers accept.

    Two user messages never follow each other, no text is blank, and no two calls share an id.
    """

    workarounds: Workarounds
    images: Mapping[Place, Image]
    """What is sent for each image. The model is told of the others."""
    provider: str
    images_in_results: bool
    """Whether a tool result can hold images. If not, they follow it in a user message."""
    _written: list[library.ModelMessage] = field(default_factory=list)
    _results: list[library.ModelRequestPart] = field(default_factory=list)
    _said: list[str | library.BinaryContent] = field(default_factory=list)
    _new_tools: list[str] = field(default_factory=list)
    _ids: set[str] = field(default_factory=set)
    _unanswered: list[tuple[str, str]] = field(default_factory=list)
    """The calls that have no result yet, each as its own id and the id that was sent."""

    def write(
        self, messages: Sequence[Message], system: str, arrivals: Mapping[str, int]
    ) -> list[library.ModelMessage]:
        """Convert the messages. Each tool in `arrivals` is announced after the one at its index."""
        if self.workarounds.system_as_user:
            self._say(system)
        for index, message in enumerate(messages):
            if isinstance(message, Input):
                self._add_input(index, message)
                self._new_tools += (name for name, at in arrivals.items() if at == index)
            elif message.text.strip() or message.calls:
                self._end_request()
                self._add_reply(message)
        self._end_request()
        return self._written

    def _add_input(self, index: int, message: Input) -> None:
        for outcome in message.outcomes:
            self._add_result(index, outcome)
        texts = [*(passage.text for passage in message.passages), message.prompt]
        attached = [image for passage in message.passages for image in passage.images]
        text, images = self._with_images(index, "\n\n".join(filter(None, texts)), attached)
        self._say(text, *images)

    def _add_result(self, index: int, outcome: Outcome) -> None:
        result = outcome.result
        text = result.text if result.text.strip() else NO_OUTPUT
        text = f"Error: {text}" if result.is_error else text
        text, images = self._with_images(index, text, result.images)
        own = (pair for pair in self._unanswered if pair[0] == outcome.id)
        if pair := next(own, None):
            self._unanswered.remove(pair)
        if images and not self.images_in_results:
            self._say(f"The result of {outcome.tool} shows this:", *images)
        content = [text, *images] if images and self.images_in_results else text
        sent_id = pair[1] if pair else outcome.id
        self._results.append(library.ToolReturnPart(outcome.tool, content, sent_id))

    def _with_images(
        self, index: int, text: str, images: Sequence[Image]
    ) -> tuple[str, list[library.BinaryContent]]:
        sent = [self.images[index, each] for each in images if (index, each) in self.images]
        if unseen := len(images) - len(sent):
            text = f"{text}\n({unseen} image(s) shown to the user, which you cannot see)"
        return text, [library.BinaryContent(each.data, media_type=each.media_type) for each in sent]

    def _say(self, text: str, *images: library.BinaryContent) -> None:
        if text.strip() and self._said and isinstance(self._said[-1], str):
            self._said[-1] += f"\n\n{text}"
        elif text.strip():
            self._said.append(text)
        self._said += images

    def _end_request(self) -> None:
        parts, said = self._results, self._said
        self._results, self._said = [], []
        if parts and said and self.workarounds.strict_order:
            bridge = library.ModelResponse([library.TextPart("(I have the results.)")])
            self._written += [library.ModelRequest(parts), bridge]
            parts = []
        if not (parts or said):
            said = ["Go on."]
        if said:
            is_text = len(said) == 1 and isinstance(said[0], str)
            parts.append(library.UserPromptPart(str(said[0]) if is_text else said))
        if self._new_tools:
            parts.append(library.ToolAvailabilityDeltaPart(tools_added=self._new_tools))
            self._new_tools = []
        self._written.append(library.ModelRequest(parts))

    def _add_reply(self, reply: Reply) -> None:
        refused = self.workarounds.refused_signatures
        is_own = not (refused and refused & signatures(reply))
        # Another provider's reasoning would go as text, and the model would imitate its tags.
        reasons = is_own and reply.provider == self.provider
        parts: list[library.ModelResponsePart] = []
        for part in reply.parts:
            native = part.native if is_own else {}
            if part.kind == "call":
                arguments = {portable_name(name): each for name, each in part.arguments.items()}
                parts.append(library.ToolCallPart(part.tool, arguments, self._id(part), **native))
            elif part.kind == "answer" and part.text.strip():
                parts.append(library.TextPart(part.text, **native))
            elif part.kind == "reasoning" and reasons and not self.workarounds.without_reasoning:
                parts.append(library.ThinkingPart(part.text, **native))
        has_reasoning = any(isinstance(part, library.ThinkingPart) for part in parts)
        if self.workarounds.needs_reasoning and reply.calls and not has_reasoning:
            blank = library.ThinkingPart(" ", id="reasoning_content", provider_name=self.provider)
            parts.insert(0, blank)
        self._written.append(
            library.ModelResponse(
                parts, provider_name=reply.provider or None, provider_details=dict(reply.native)
            )
        )

    def _id(self, call: Part) -> str:
        """Keep a call's id if the server can take it. Kimi needs its own, `functions.Name:0`."""
        if self.workarounds.short_ids:
            usable = r"[a-zA-Z0-9]{9}"
        else:
            usable = r"[\w-]{1,64}" if self.provider in ("anthropic", "bedrock") else r".+"
        sent = call.id
        if sent in self._ids or not re.fullmatch(usable, sent, re.ASCII):
            sent = sha256(f"{sent} {len(self._ids)}".encode()).hexdigest()[:9]
        self._ids.add(sent)
        self._unanswered.append((call.id, sent))
        return sent


def without_calls(message: Message) -> Message:
    """Return a message with its calls or their results as text."""
    if isinstance(message, Reply):
        calls = [f"(I called {call.tool} with {dict(call.arguments)}.)" for call in message.calls]
        return Reply((Part("answer", "\n\n".join([message.text, *calls]).strip()),))
    results = [
        Passage("results", f"Result of {each.tool}: {each.result.text}", images=each.result.images)
        for each in message.outcomes
    ]
    return replace(message, outcomes=(), passages=(*results, *message.passages))


def to_reply(response: library.ModelResponse, model: str) -> Reply:
    parts = tuple(filter(None, map(_from_part, response.parts)))
    details = response.provider_details or {}
    native = to_jsonable_python({key: details[key] for key in _KEPT_DETAILS if details.get(key)})
    return Reply(parts, model, response.provider_name or "", to_usage(response), native=native)


def to_usage(response: library.ModelResponse) -> Usage:
    counted = response.usage
    cost = counted.cost
    if cost is None:
        with suppress(LookupError, ValueError):  # The price list may lack this model.
            cost = response.cost().total_price
    return Usage(
        requests=1,
        input_tokens=counted.input_tokens,
        cached_tokens=counted.cache_read_tokens
        or counted.details.get("prompt_cache_hit_tokens", 0),
        output_tokens=counted.output_tokens,
        cost=None if cost is None else float(cost),
    )


def _from_part(part: library.ModelResponsePart) -> Part | None:
    present = {name: value for name in _NATIVE_FIELDS if (value := getattr(part, name, None))}
    native = to_jsonable_python(present)
    if isinstance(part, library.TextPart):
        return Part("answer", well_formed(part.content), native=native)
    if isinstance(part, library.ThinkingPart):
        return Part("reasoning", well_formed(part.content), native=native)
    if not isinstance(part, library.ToolCallPart):
        return None
    text = part.args if isinstance(part.args, str) else json.dumps(part.args or {})
    with suppress(ValueError):  # The model is told of invalid JSON, and tries again.
        if isinstance(arguments := _arguments(text), dict):
            arguments = map_strings(arguments, well_formed)
            return Part("call", "", part.tool_call_id, part.tool_name, arguments, native)
    return Part("call", well_formed(text), part.tool_call_id, part.tool_name, native=native)


def _arguments(text: str) -> Any:
    """Read a call's JSON. Some servers put `{}` before it, and some encode it twice."""
    decode = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite).decode
    value = decode(text.strip().removeprefix("{}") or "{}")
    return decode(value or "{}") if isinstance(value, str) else {} if value is None else value


def _finite(text: str) -> float:
    """Refuse `Infinity` and `NaN`, which neither a recording nor the next request could hold."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a number in JSON.")
    return number
