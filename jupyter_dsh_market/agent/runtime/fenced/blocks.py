"""Finds the block of Python in a reply, and makes a call of it."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from uuid import uuid4

from ...types.events import Event, ReplyEnded, TextDelta
from ...types.messages import Part, Reply

ID_PREFIX = "fenced_"
LANGUAGES = ("python", "python3", "py")

_FENCE = re.compile(r"^[ \t]*(?:```|`{1,2}\Z)", re.MULTILINE)
_STATEMENT = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)


def with_call(reply: Reply, correct: Callable[[str], str]) -> Reply:
    """Turn the first block of Python into a call. What follows it is dropped, as it is a guess.

    A block is not a call if it is quoted, marked as an example, was cut off before its end, or
    holds only comments.
    """
    from markdown_it import MarkdownIt  # It is slow to import.

    lines = reply.text.split("\n")
    for token in MarkdownIt().parse(reply.text):
        if token.type != "fence" or token.info.strip().lower() not in LANGUAGES or not token.map:
            continue
        start, end = token.map
        is_closed = re.fullmatch(rf"{token.markup}+", lines[end - 1].strip())
        has_code = _STATEMENT.search(token.content) and not token.content.startswith(token.markup)
        if is_closed and has_code:
            arguments = {"code": _printing_results(correct(token.content.rstrip()))}
            call = Part("call", "", ID_PREFIX + uuid4().hex[:12], "Python", arguments)
            others = (part for part in reply.parts if part.kind == "reasoning")
            before = Part("answer", "\n".join(lines[:start]).rstrip())
            return replace(reply, parts=(*others, *([before] if before.text else []), call))
    return reply


def parse(code: str) -> ast.Module:
    """Return an empty module for code that is not plain Python."""
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _printing_results(code: str) -> str:
    """Code that only assigns gives no output, so a line is added to print each of its results."""
    tree = parse(code)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    if not tree.body or not isinstance(tree.body[-1], ast.Assign) or read & {"print", "plt"}:
        return code
    assignments = (node for node in tree.body if isinstance(node, ast.Assign))
    targets = (target for node in assignments for target in node.targets)
    assigned = (node for target in targets for node in ast.walk(target))
    results = dict.fromkeys(
        node.id for node in assigned if isinstance(node, ast.Name) and node.id not in read
    )
    return "\n".join([code, *(f'print("{name}:", {name})' for name in results)])


class TextBeforeFence:
    """Streams a reply as far as its first fence, since a block that runs is shown as a step."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._text = ""
        self._shown = 0

    def __call__(self, event: Event) -> None:
        if isinstance(event, TextDelta) and event.kind == "answer":
            self._text += event.text
            fence = _FENCE.search(self._text, self._shown)
            self.show(self._text[: fence.start()] if fence else self._text)
            return
        if isinstance(event, ReplyEnded):
            self._text, self._shown = "", 0
        self._emit(event)

    def show(self, text: str) -> None:
        """Show the part of `text` that has not been shown yet."""
        if rest := text[self._shown :]:
            self._shown = len(text)
            self._emit(TextDelta(rest))
