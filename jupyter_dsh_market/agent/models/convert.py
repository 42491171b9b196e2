"""Converts our messages to those of pydantic-ai, and its responses to ours."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pydantic_ai import messages as library
from pydantic_core import to_jsonable_python

from ...system.secrets import map_strings, well_formed
from ..types.events import Usage
from ..types.messages import Input, Message, Outcome, Part, Reply
from ..types.tool import NO_OUTPUT, Image

ImageFilter = Callable[[Image], bool]
"""Says whether an image is sent to the model."""

_NATIVE_FIELDS = ("id", "signature", "provider_name", "provider_details")


def to_messages(messages: Sequence[Message], images: ImageFilter) -> list[library.ModelMessage]:
    """Converts a conversation. Empty replies are left out."""
    return [
        _to_response(message) if isinstance(message, Reply) else _to_request(message, images)
        for message in messages
        if isinstance(message, Input) or message.text.strip() or message.calls
    ]


def to_reply(response: library.ModelResponse, model: str) -> Reply:
    parts = tuple(filter(None, map(_from_part, response.parts)))
    return Reply(parts, model, response.provider_name or "", to_usage(response))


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


def _to_request(message: Input, images: ImageFilter) -> library.ModelRequest:
    parts: list[library.ModelRequestPart] = [_to_return(each, images) for each in message.outcomes]
    texts = [*(passage.text for passage in message.passages), message.prompt]
    if text := "\n\n".join(filter(None, texts)):
        pictures = [image for passage in message.passages for image in passage.images]
        parts.append(library.UserPromptPart(_content(text, pictures, images)))
    return library.ModelRequest(parts)


def _to_return(outcome: Outcome, images: ImageFilter) -> library.ToolReturnPart:
    result = outcome.result
    text = result.text or NO_OUTPUT
    content = _content(f"Error: {text}" if result.is_error else text, result.images, images)
    return library.ToolReturnPart(outcome.tool, content, outcome.id)


def _content(text: str, pictures: Sequence[Image], images: ImageFilter) -> Any:
    seen = [library.BinaryContent(p.data, media_type=p.media_type) for p in pictures if images(p)]
    if unseen := len(pictures) - len(seen):
        text = f"{text}\n({unseen} image(s) shown to the user, which you cannot see)"
    return [text, *seen] if seen else text


def _to_response(reply: Reply) -> library.ModelResponse:
    parts = [_to_part(part) for part in reply.parts]
    return library.ModelResponse(parts, provider_name=reply.provider or None)


def _to_part(part: Part) -> library.ModelResponsePart:
    if part.kind == "call":
        return library.ToolCallPart(part.tool, dict(part.arguments), part.id, **part.native)
    if part.kind == "reasoning":
        return library.ThinkingPart(part.text, **part.native)
    return library.TextPart(part.text, **part.native)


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
        if isinstance(arguments := json.loads(text or "{}"), dict):
            arguments = map_strings(arguments, well_formed)
            return Part("call", "", part.tool_call_id, part.tool_name, arguments, native)
    return Part("call", well_formed(text), part.tool_call_id, part.tool_name, native=native)
