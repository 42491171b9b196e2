"""Finds Markdown's code spans by position, which the parser's own tokens do not give."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline


def code_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each code span, with its backticks. No span leaves its block."""
    blocks, spans = _parsers()
    line_starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
    edges = {line_starts[line] for token in blocks.parse(text) for line in token.map or ()}
    for start, end in pairwise(sorted({0, len(text), *edges})):
        found: list[tuple[int, int]] = []
        if "`" in text[start:end]:
            spans.inline.parse(text[start:end], spans, {"spans": found}, [])
        yield from ((start + first, start + last) for first, last in found)


@cache
def _parsers() -> "tuple[MarkdownIt, MarkdownIt]":
    """Return a parser of blocks and a parser of code spans."""
    from markdown_it import MarkdownIt  # it is slow to import
    from markdown_it.rules_inline import backtick

    def read_span(state: "StateInline", silent: bool) -> bool:
        start, tokens = state.pos, len(state.tokens)
        matched = backtick(state, silent)
        if len(state.tokens) > tokens:
            state.env["spans"].append((start, state.pos))
        return matched

    spans = MarkdownIt("zero").enable(["escape", "backticks"])
    spans.inline.ruler.at("backticks", read_span)
    return MarkdownIt("js-default").disable(["inline", "normalize"]), spans
