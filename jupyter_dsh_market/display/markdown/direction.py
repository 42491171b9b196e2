"""Marks the blocks of an answer that are written from right to left, as Arabic and Hebrew are."""

import re
from collections.abc import Iterable
from unicodedata import bidirectional

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_WORD_START = re.compile(r"(?<!\S)[\W\d_]*([^\W\d_])")


def mark_direction(state: StateCore) -> None:
    """Give `dir="rtl"` to each outermost block in which most words outside code run that way.

    HTML's `dir="auto"` looks only at the first letter, and sentences often start with a name such
    as `pandas`.
    """
    if state.src.isascii():
        return
    start = 0
    for index, token in enumerate(state.tokens):
        if token.level == 0 and token.nesting == 1:
            start = index
        elif token.level == 0 and token.nesting == -1 and _runs_leftward(state.tokens[start:index]):
            state.tokens[start].attrSet("dir", "rtl")


def _runs_leftward(tokens: Iterable[Token]) -> bool:
    children = (child for token in tokens for child in token.children or ())
    text = " ".join(child.content for child in children if child.type == "text")
    letters = _WORD_START.findall(text)
    leftward = sum(bidirectional(letter) in ("R", "AL") for letter in letters)
    return leftward > 0 and 2 * leftward >= len(letters)
