"""Splits a `%dsh` line into words, and rebuilds free text from them as it was typed."""

import io
import os
import re
import shlex
from collections.abc import Sequence

from ...errors import DshError
from ...formats.templates.shell_quoting import join_words

_APOSTROPHE = re.compile(r"(?<=\w)'(?=\w)")
_LETTER = "\ue000"
"""This character stands in for an apostrophe, because the lexer takes it for a letter."""


class Word(str):
    """A word of a `%dsh` line. Words from a terminal are plain strings, without their quotes."""

    typed: str
    """The word as it was typed, with its quotes and the space before it."""


def split(line: str) -> list[str]:
    """Split as a shell would, but expand nothing. An unmatched apostrophe counts as a letter."""
    try:
        return _split(line, line)
    except ValueError:
        try:
            return _split(line, _APOSTROPHE.sub(_LETTER, line))
        except ValueError as error:
            raise DshError(
                f"The line could not be split into words: {str(error).lower()}.",
                "Quote as in a shell: close every quote, and double a last backslash.",
            ) from error


def _split(typed: str, line: str) -> list[str]:
    """Unlike shlex and like a shell, this starts a comment only where a word would start."""
    stream = io.StringIO(line)
    lexer = shlex.shlex(stream, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""  # On Windows, a backslash is part of a path.
    words: list[Word] = []
    start = 0
    while not line[start:].lstrip().startswith("#") and (text := lexer.get_token()) is not None:
        word = Word(text if line == typed else text.replace(_LETTER, "'"))
        word.typed = typed[max(start - 1, 0) : stream.tell()].rstrip()
        words.append(word)
        start = stream.tell()
    if words and re.match(r"\s*#\S", line[start:]):  # In free text, #12 is not a comment.
        words[-1].typed += typed[start - 1 :]
    return list(words)


def verbatim(word: str) -> str:
    """Use this as the `type` of an argument that is free text, so that it stays a `Word`."""
    return word


def as_typed(words: Sequence[str]) -> str:
    """Join the words with their original quotes and spaces."""
    typed = (word.typed if isinstance(word, Word) else f" {join_words([word])}" for word in words)
    return "".join(typed).strip()


def free_text(words: Sequence[str]) -> str:
    """Join the words as they were typed, but drop any quotes around the whole text."""
    if not words or not isinstance(words[0], Word):
        return " ".join(words)
    text = as_typed(words)
    return str(words[0]) if len(words) == 1 and text[0] == text[-1] in "'\"" else text
