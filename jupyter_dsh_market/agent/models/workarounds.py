"""Learns from a refused request what to change in the next one.

Servers do not announce what they accept, and a model's name says little about its chat template.
A client keeps a workaround once a request with it has succeeded, so each costs one refusal.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..types.messages import Message, Reply
from .images import MOST_IMAGES


@dataclass(frozen=True)
class Workarounds:
    strict_order: bool = False
    """Whether an assistant message must separate a tool result from a user message."""
    short_ids: bool = False
    """Whether the id of a call must be nine letters or digits."""
    system_as_user: bool = False
    without_usage: bool = False
    without_effort: bool = False
    without_reasoning: bool = False
    needs_reasoning: bool = False
    """Whether every message with a call must have reasoning, even if another model made it."""
    calls_need_tools: bool = False
    """Whether a request that offers no tools must have its earlier calls and results as text."""
    plain_schemas: bool = False
    other_api: bool = False
    """Whether to use Responses in place of Chat Completions, or the reverse."""
    most_images: int = MOST_IMAGES
    refused_images: frozenset[int] = frozenset()
    refused_tools: frozenset[str] = frozenset()
    refused_outputs: tuple[Mapping[str, Any], ...] = ()
    """The schemas that the server cannot hold a reply to."""
    refused_signatures: frozenset[str] = frozenset()
    """The signatures and ids of replies that another account or model made, or may have made."""


_UNKNOWN = r"(?is)(?=.*(?:extra|unknown|unrecogni[sz]ed|unsupported|not (?:permitted|support)))"
_FOR_REFUSAL: dict[str, dict[str, Any]] = {
    r"(?i)system (?:role|messages?) (?:is |are )?not supported|developer instruction is not": {
        "system_as_user": True
    },
    r"(?i)unexpected role|roles must alternate|invalid_request_message_order": {
        "strict_order": True
    },
    r"(?i)tool.call.ids? .*(?:length|must be|should be|too long)": {"short_ids": True},
    rf"{_UNKNOWN}.*stream_options": {"without_usage": True},
    rf"{_UNKNOWN}.*reasoning.effort|does not support thinking": {"without_effort": True},
    r"(?i)reasoning_content.{0,40}(?:is missing|must be passed back)|missing .reasoning_content": {
        "needs_reasoning": True
    },
    rf"{_UNKNOWN}.*messages.*\breasoning(?:_content)?\b": {"without_reasoning": True},
    r"(?i)toolConfig field must be defined|without .?tools=.? param": {"calls_need_tools": True},
    r"(?i)schema conversion failed|unrecognized schema|pars\w+ grammar|unmarshal .*\.tools\.": {
        "plain_schemas": True
    },
    r"(?i)unknown variant .image_url|not (?:a )?multi-?modal|support image input"
    r"|(?:not|n't) support (?:images|vision|multi-?modal)"
    r"|image(?: input|s) (?:is|are) not supported"
    r"|image_url is only supported": {"most_images": 0},
}
_OTHER_API = re.compile(r"(?i)v1/responses|responses api|chatCompletion operation does not work")
_FOREIGN_SIGNATURE = re.compile(
    r"(?i)encrypted.content|item with id .* not found|invalid .?signature|thought.signature"
    r"|required (?:.reasoning.|following) item|bound to a different conversation"
)
_TOOL_INDEX = re.compile(r"(?:function_declarations|tools(?!\[0\]\.function_d))[.\[](\d+)")
_IMAGE_LIMIT = re.compile(r"(?i)(?:at most|up to|more than|maximum of) (\d+) image|too many images")
_MISTRAL = re.compile(r"(?i)mi[sx]tral|(?:dev|code|mini|magi)stral|pixtral")


def known_workarounds(model: str) -> Workarounds:
    is_mistral = bool(_MISTRAL.search(model))
    return Workarounds(strict_order=is_mistral, short_ids=is_mistral)


def signatures(message: Message) -> set[str]:
    """Return the values in a reply that only the account which made it can send back."""
    parts = message.parts if isinstance(message, Reply) else ()
    values = [part.native.get(key) for part in parts for key in ("signature", "id")]
    values += [part.native.get("provider_details") for part in parts if part.kind == "call"]
    # The ids that Chat Completions gives to reasoning only name the field that it came in.
    return {str(each) for each in values if each} - {"content", "reasoning", "reasoning_content"}


def after_refusal(
    current: Workarounds,
    refusal: str,
    messages: Sequence[Message],
    tools: Sequence[str],
    images: int,
) -> Workarounds | None:
    """Return what to try next, given the text of the refusal and what was sent."""
    changes = [change for pattern, change in _FOR_REFUSAL.items() if re.search(pattern, refusal)]
    if _OTHER_API.search(refusal):
        changes.insert(0, {"other_api": True})
    if _FOREIGN_SIGNATURE.search(refusal):
        refused = current.refused_signatures.union(*map(signatures, messages))
        changes.append({"refused_signatures": refused})
    if tool := _refused_tool(refusal, tools):
        changes.append({"refused_tools": current.refused_tools | {tool}})
    if images and (limit := _IMAGE_LIMIT.search(refusal)):
        changes.append({"most_images": min(int(limit[1] or images // 2), images - 1)})
    tried = (replace(current, **change) for change in changes)
    return next((each for each in tried if each != current), None)


def _refused_tool(refusal: str, tools: Sequence[str]) -> str:
    if not re.search(r"(?i)schema|parameters", refusal):
        return ""
    named = (name for name in tools if re.search(rf"['\"`]{re.escape(name)}['\"`]", refusal))
    index = _TOOL_INDEX.search(refusal)
    return next(named, tools[int(index[1])] if index and int(index[1]) < len(tools) else "")


def image_suspects(sent: Sequence[int], accepted: set[int], singly: bool) -> Iterator[set[int]]:
    """Yield the sets of images that a refusal may be about, smallest first."""
    new = [each for each in dict.fromkeys(sent) if each not in accepted]
    if singly and len(new) > 1:
        yield from ({each} for each in reversed(new))
    if new:
        yield set(new)
    if set(sent) != set(new):
        yield set(sent)
