"""A line of text as the words of a command, and the words that could come next."""

import io
import os
import re
import shlex
from collections.abc import Iterable, Sequence

from ...errors import DshError
from . import grammar
from .context import Context
from .spec import Argument, Command
from .typed import Word

_APOSTROPHE = re.compile(r"(?<=\w)'(?=\w)")
_LETTER = "\ue000"
"""Stands in for an apostrophe, and means nothing to the lexer."""


def split(line: str) -> list[str]:
    """As a shell would, expanding nothing. An apostrophe that closes no quote is a letter."""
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
        lexer.escape = ""  # a backslash is part of a path there
    words: list[Word] = []
    start = 0
    while not line[start:].lstrip().startswith("#") and (text := lexer.get_token()) is not None:
        word = Word(text if line == typed else text.replace(_LETTER, "'"))
        word.typed = typed[max(start - 1, 0) : stream.tell()].rstrip()
        words.append(word)
        start = stream.tell()
    if words and re.match(r"\s*#\S", line[start:]):  # in free text, #12 is no comment
        words[-1].typed += typed[start - 1 :]
    return list(words)


def complete(words: Sequence[str], begun: str, context: Context) -> list[str]:
    """The words that start with `begun` and can follow `words`."""
    try:
        return sorted(
            {word for word in _next_words(words, begun, context) if word.startswith(begun)}
        )
    except DshError:
        return []


def _next_words(words: Sequence[str], begun: str, context: Context) -> Iterable[str]:
    if not words:
        usable = ("", context.surface)
        firsts = (word for word in grammar.MODULES if word.startswith(begun))
        yield from (w for w in firsts if any(each.only in usable for each in grammar.family(w)))
        return
    if len(words) == 1:
        yield from (word for each in grammar.family(words[0]) for word in each.name.split()[1:])
    command = grammar.find_command(words)
    if command and begun.startswith("-"):
        yield from (*grammar.options(command), grammar.JSON.name, grammar.HELP.name)
    elif command and (argument := _expected(command, words[len(command.name.split()) :])):
        yield from argument.complete(context) if argument.complete else argument.choices


def _expected(command: Command, words: Sequence[str]) -> Argument | None:
    valued = {name: each for name, each in grammar.options(command).items() if each.count != "flag"}
    if words and words[-1] in valued:
        return valued[words[-1]]
    given = sum(not word.startswith("-") for word in words) - sum(word in valued for word in words)
    for position, argument in enumerate(grammar.positionals(command)):
        if position == given or argument.count not in ("one", "optional"):
            return argument
    return None
