"""Splits a request into its texts and labels each, to show what fills the context."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..models.request import ModelRequest
from ..types.messages import Reply
from .passages import size
from .tool_search import definition


class Piece(NamedTuple):
    origin: str
    text: str


def pieces(request: ModelRequest) -> list[Piece]:
    """Return the request's texts in the order in which the model reads them."""
    return [piece for piece in _pieces(request) if piece.text]


def sizes(found: Iterable[Piece]) -> dict[str, int]:
    """Return the total number of bytes for each label."""
    totals: Counter[str] = Counter()
    for piece in found:
        totals[piece.origin] += size(piece.text)
    return dict(totals)


def _pieces(request: ModelRequest) -> Iterator[Piece]:
    yield Piece("system", request.system)
    for tool in request.tools:
        yield Piece("mcp" if tool.name.startswith("mcp__") else "tools", definition(tool))
    for message in request.messages:
        if isinstance(message, Reply):
            for part in message.parts:
                call = f"{part.tool}({json.dumps(dict(part.arguments), ensure_ascii=False)})"
                yield Piece("replies", part.text or (call if part.kind == "call" else ""))
        else:
            yield from (Piece("results", outcome.result.text) for outcome in message.outcomes)
            for passage in message.passages:
                yield Piece("loaded" if passage.origin == "skill" else passage.origin, passage.text)
            yield Piece("prompts", message.prompt)
