"""Fills the arguments, folders, inline commands and `@path` mentions in a skill's body.

Everything is filled in one pass, so an argument or a command's output is never expanded again.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from ..records import Skill
from ..text.code_spans import code_spans
from .shell_quoting import quote_after, quote_for_powershell, split_words

_FENCE = re.compile(r"(?m)^[ \t]*(?P<marks>`{3,}|~{3,})[ \t]*(?P<info>[^`\n]*)$")
_INLINE = re.compile(r"(?<!\S)!`([^`]+)`")
_ANY_COMMAND = re.compile(r"!(?:(?<!\S!)`|(?<=```!))")
_MENTION = re.compile(r"(?<!\S)@([^\s`]*[^\s`.,;:!?)*])")
_ALL_ARGUMENTS = re.compile(r'(?<![\\"\w$])\$@(?![\w\[])')  # "$@" is the shell's own
_POSITION = r"\d{1,3}(?!\w|[.,]\d)"  # not $1.50, $10,000 or $5M
_SHELLS = ("", "!", "bash", "sh", "shell", "zsh", "console", "powershell", "text")
_OWN_POSITIONS = re.compile(
    r"\W*(?:\w*sql\w*|postgres|duckdb|snowflake|awk|perl|php|ruby|[jt]sx?|javascript|typescript"
    r"|go|rust|java|kotlin|scala|swift|csharp|nginx|html)\b"
)
"""In these languages `$1` is a parameter, a field, a captured group or a price."""
_PROGRAM = re.compile(
    r"""\b(?:[gmn]?awk|perl)(?:[ \t]+(?:-[Fv][ \t]*(?:'[^']*'|"[^"]*"|[^\s'"])++|-[\w.]+))*+"""
    r"(?:\s|\\\n)+'([^']*)'"
)
_SCRIPTS_NAME = re.compile(r'(?i)(?:dirname|basename|usage:) +"?\$0')


@dataclass(frozen=True)
class Piece:
    """A part of a body: prose, a fenced code block, or an inline command."""

    kind: Literal["prose", "code", "command"]
    text: str
    language: str = ""


def split_body(body: str) -> list[Piece]:
    """Split a body into pieces, in order. Each inline command is a piece of its own."""
    pieces = []
    for block in _blocks(body):
        # A Markdown fence shows how a command file is written; its commands are not meant to run.
        if block.kind == "command" or block.language in ("markdown", "md"):
            pieces.append(block)
            continue
        start = 0
        for command in _commands_in(block):
            pieces.append(replace(block, text=block.text[start : command.start()]))
            pieces.append(Piece("command", command[1], block.language))
            start = command.end()
        pieces.append(replace(block, text=block.text[start:]))
    return pieces


def _commands_in(block: Piece) -> Iterator[re.Match[str]]:
    """Yield each code span that follows a `!`. A `!` at the end of another span is only text."""
    if not _INLINE.search(block.text):
        return
    # Commands also run inside a fenced block, so its fences are blanked and it is read as prose.
    text = _FENCE.sub(lambda fence: " " * len(fence[0]), block.text)
    for start, end in code_spans(text):
        if start and (command := _INLINE.fullmatch(block.text, start - 1, end)):
            yield command


def inline_commands(body: str) -> tuple[str, ...]:
    """Return the commands that run before the model sees `body`, as their author wrote them."""
    if not _ANY_COMMAND.search(body):
        return ()
    return tuple(piece.text for piece in split_body(body) if piece.kind == "command")


def _blocks(body: str) -> Iterator[Piece]:
    start = 0
    opening: re.Match[str] | None = None
    for fence in _FENCE.finditer(body):
        if opening is None:
            opening = fence
        elif fence["marks"].startswith(opening["marks"]) and not fence["info"]:
            yield Piece("prose", body[start : opening.start("marks")])
            start, language = fence.end(), opening["info"].strip().lower()
            if opening[0].strip() == "```!":
                yield Piece("command", body[opening.end() : fence.start()].strip())
            else:
                yield Piece("code", body[opening.start("marks") : start], language)
            opening = None
    yield Piece("prose", body[start:])


class Substitution:
    """Fills the pieces of one body. A subagent's body has no `arguments`, only `variables`."""

    def __init__(
        self, skill: Skill, body: str, variables: Mapping[str, str], arguments: str | None = None
    ) -> None:
        self.pieces = split_body(body)
        if arguments is not None and (skill.argument_hint or skill.arguments):
            self.pieces = [_spelled_out(piece) for piece in self.pieces]
        self._skill = skill
        self._variables = variables
        self._arguments = arguments
        self._words = split_words(arguments or "")
        self._first = (
            _first_position(self.pieces) if skill.argument_hint or skill.arguments else None
        )
        names = "".join(rf"|{re.escape(name)}(?![\w-])" for name in skill.arguments)
        self._token = re.compile(
            r"\$\{(?P<variable>[\w.-]+)(?::-(?P<default>[^{}\n]*))?\}|(?<!\$)\{baseDir\}"
            rf"|(?P<escape>\\?)\$(?P<argument>ARGUMENTS(?:\[\d{{1,3}}\]|(?!\w))|{_POSITION}{names})"
        )

    def text(self, source: str, language: str = "") -> str:
        def fill(token: re.Match[str]) -> str:
            value = self._value(token, language)
            return self._unfilled(token) if value is None else value

        return self._token.sub(fill, source)

    def commands(self) -> list[str]:
        """Return each inline command as it will run, with its values quoted."""
        return [self._command(piece.text) for piece in self.pieces if piece.kind == "command"]

    def takes_arguments(self, source: str) -> bool:
        """Return whether any of the caller's arguments would be put into `source`."""
        return any(
            self._value(token)
            for token in self._token.finditer(source)
            if token["argument"] or (token["variable"] or "").isdigit()
        )

    def mentions(self) -> list[str]:
        """Return each path that is mentioned with `@`, once, with its placeholders filled."""
        prose = (piece.text for piece in self.pieces if piece.kind == "prose")
        return list(dict.fromkeys(self.text(m) for text in prose for m in _MENTION.findall(text)))

    def trailer(self) -> str:
        """Return a line that gives the arguments, if the body has no `$ARGUMENTS` for them."""
        placed = any(re.search(r"(?<!\\)\$ARGUMENTS(?![\w\[])", p.text) for p in self.pieces)
        return f"\n\nARGUMENTS: {self._arguments}" if self._arguments and not placed else ""

    def _command(self, source: str) -> str:
        line, start = "", 0
        for token in self._token.finditer(source):
            line += source[start : token.start()]
            start, value = token.end(), self._value(token)
            if value is None:
                line += self._unfilled(token)
            elif self._skill.shell == "powershell":
                line += quote_for_powershell(line, value)
            else:
                whole = token["argument"] == "ARGUMENTS" or not value
                line += quote_after(line, value, split_words(value) if whole else None)
        return line + source[start:]

    def _value(self, token: re.Match[str], language: str = "") -> str | None:
        variable, argument = token["variable"], token["argument"]
        if (argument or variable or "").isdigit() and _belongs_to_code(token, language):
            return None
        if argument:
            return None if token["escape"] else self._argument(argument)
        if variable and variable.isdigit() and token["default"] is not None:
            return self._argument(variable)
        return self._variables.get(variable or "CLAUDE_SKILL_DIR")

    def _argument(self, name: str) -> str | None:
        if self._arguments is None or name == "ARGUMENTS":
            return self._arguments
        if name in self._skill.arguments:
            return self._word(self._skill.arguments.index(name)) or ""
        if name.isdigit():
            return None if self._first is None else self._word(int(name) - self._first)
        return self._word(int(name.removeprefix("ARGUMENTS")[1:-1]))

    def _word(self, index: int) -> str | None:
        return self._words[index] if 0 <= index < len(self._words) else None

    def _unfilled(self, token: re.Match[str]) -> str:
        """Return the token as it was written, without the backslash that escaped it."""
        argument = token["argument"]
        if not argument or self._arguments is None or (argument.isdigit() and self._first is None):
            return token[0]
        return "$" + argument


def _spelled_out(piece: Piece) -> Piece:
    """Rewrite `$@` as `$ARGUMENTS` in prose. In code it may mean a script's own arguments."""
    if piece.kind != "prose":
        return piece
    return replace(piece, text=_ALL_ARGUMENTS.sub("$ARGUMENTS", piece.text))


def _belongs_to_code(position: re.Match[str], language: str) -> bool:
    inside = (start <= position.start() < end for start, end in _programs(position.string))
    return bool(_OWN_POSITIONS.match(language)) or any(inside)


@lru_cache(maxsize=4)
def _programs(text: str) -> tuple[tuple[int, int], ...]:
    """Return the start and end of each awk or perl program in `text`."""
    return tuple(found.span(1) for found in _PROGRAM.finditer(text))


def _first_position(pieces: Sequence[Piece]) -> int | None:
    """Return whether the author counts arguments from 0 or 1, or None if they use neither.

    A `$0` or `$1` that may mean something else, as in SQL, awk or `dirname "$0"`, does not count.
    """
    texts = (piece.text for piece in pieces if piece.language in _SHELLS)
    text = _SCRIPTS_NAME.sub("", "\n".join(_PROGRAM.sub(_before_program, each) for each in texts))
    used = re.findall(rf"(?<!\\)\$(?:({_POSITION})|\{{(\d):-)", text)
    return next((first for first in (0, 1) if any(str(first) in found for found in used)), None)


def _before_program(found: re.Match[str]) -> str:
    return found.string[found.start() : found.start(1)]
