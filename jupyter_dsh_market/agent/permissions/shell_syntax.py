"""Parses a line of shell into the commands that it runs and the files that it redirects.

tree-sitter-bash is made for editors, and parses some lines differently from bash. Its tree is
therefore trusted only for the constructs named here, and only where bash would agree on the text
between the nodes and inside the words. Any other line is marked as not `certain`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LONGEST_LINE = 100_000

_GROUPS = {
    "program", "list", "pipeline", "subshell", "compound_statement", "negated_command",
    "redirected_statement", "command_substitution", "process_substitution", "if_statement",
    "elif_clause", "else_clause", "while_statement", "do_group", "for_statement",
}  # fmt: skip
_RESERVED = {
    "!", "{", "}", "[[", "]]", "case", "coproc", "do", "done", "elif", "else", "esac", "fi",
    "for", "function", "if", "in", "select", "then", "until", "while",
}  # fmt: skip
_PUNCTUATION = {"&&", "||", ";", "&", "|", "|&", "(", ")", "$(", "<(", ">("}
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_MISREAD = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufeff\ud800-\udfff]|[^\S \t\n]|\}[<>]")
_BETWEEN_WORDS = re.compile(rb"[ \t]+(?:\\\n[ \t]*)*")
_BETWEEN_COMMANDS = re.compile(rb"(?:[ \t]+(?:\\\n[ \t]*)*)?[ \t\n]*")
_REDIRECT = re.compile(r"(?:\d(?!&))?(<<<|>&|>\||&?>>?|<)[ \t]*(.+)", re.DOTALL | re.ASCII)
_HEREDOC = re.compile(r"""<<[ \t]*(['"]?)(\w+)\1([ \t][^\n]*)?\n(.*)""", re.DOTALL)

_HOLE = "\x01"
"""Marks the place of a command substitution in a word. Its commands are parsed separately."""
_EXPANSION = rf"\$\w+|\$\{{\w+\}}|\$[?$!#@*]|{_HOLE}"
_PIECE = re.compile(
    r"'(?P<single>[^']*)'"
    rf'|"(?P<double>(?:[^"\\`${_HOLE}]|\\[^\n{_HOLE}]|\$(?=[" ])|{_EXPANSION})*+)"'
    rf"|\\(?P<escaped>[^\s{_HOLE}]| )"
    rf"|(?P<expanded>{_EXPANSION}|[*?\[~]|\{{(?!\}}))"
    r"""|(?P<plain>[^\s\\'"`$;&|<>()])""",
    re.ASCII,
)
_DOUBLE_QUOTED = re.compile(rf'\\([\\"`$])|({_EXPANSION})|(.)', re.DOTALL | re.ASCII)


@dataclass(frozen=True)
class Word:
    text: str
    """The word without its quotes. Expansions stay as they were written."""
    known: str | None = None
    """The text before the word's first expansion, or None if the shell does not expand the word."""


Command = tuple[Word, ...]


@dataclass
class Script:
    """The commands and redirections of one line."""

    commands: list[Command] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    has_input: bool = False
    """Whether some command gets its input from a file or a here-document."""
    certain: bool = True
    """Whether bash is sure to parse the line in the same way."""


@lru_cache(maxsize=32)
def parse_script(line: str) -> Script:
    from tree_sitter import Parser

    if len(line) > LONGEST_LINE:
        return Script(certain=False)
    reader = _TreeReader(line.encode("utf-8", "replace"))
    root = Parser(bash_language()).parse(reader.source).root_node
    outside = reader.source[: root.start_byte] + reader.source[root.end_byte :]
    reader.expect(not root.has_error and not outside.strip() and not _MISREAD.search(line))
    try:
        reader.statement(root)
    except RecursionError:
        reader.expect(False)
    return reader.script


@cache
def bash_language() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


class _TreeReader:
    """Walks the syntax tree and fills in a `Script`."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.script = Script()

    def expect(self, condition: object) -> None:
        """Mark the script as not certain unless `condition` holds."""
        if not condition:
            self.script.certain = False

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace")

    def statement(self, node: Node) -> None:
        if node.type in ("command", "declaration_command", "unset_command"):
            self.command(node)
        elif node.type == "variable_assignment":
            self.script.commands.append((self.word(node),))
        elif node.type.endswith("_redirect"):
            self.redirect(node)
        elif node.type == "comment":
            self.expect(self.source[: node.start_byte][-1:] in (b"", b" ", b"\t", b"\n"))
        elif node.type in _GROUPS:
            self.group(node)
        else:
            self.expect(node.type in _RESERVED | _PUNCTUATION and self.text(node) == node.type)
            if node.type in _RESERVED:
                self.expect(self.source[node.end_byte : node.end_byte + 1] in b" \t\n;&|)")
            for child in node.children:
                self.statement(child)

    def group(self, node: Node) -> None:
        edges = [node.start_byte]
        for index, child in enumerate(node.children):
            edges += [child.start_byte, child.end_byte]
            role = node.field_name_for_child(index)
            if role == "variable":
                self.expect(self.text(child).islower())  # `for PATH in …` changes what runs.
            elif role == "value":
                self.word(child)
            else:
                self.statement(child)
            if role in ("value", "redirect"):
                self.expect(b"\n" not in self.source[edges[-3] : edges[-2]].replace(b"\\\n", b""))
        for start, end in zip(edges[::2], [*edges[1::2], node.end_byte], strict=True):
            self.expect(_BETWEEN_COMMANDS.fullmatch(self.source, start, end))

    def command(self, node: Node) -> None:
        words = []
        for child in node.children:
            if child.type.endswith("_redirect"):
                self.redirect(child)
            else:
                words.append(self.word(child))
        for left, right in pairwise(node.children):
            self.expect(_BETWEEN_WORDS.fullmatch(self.source, left.end_byte, right.start_byte))
        self.expect(words and words[0].text not in _RESERVED)
        self.script.commands.append(tuple(words))

    def word(self, node: Node) -> Word:
        source, position = b"", node.start_byte
        for inner in _substitutions(node):
            self.statement(inner)
            source += self.source[position : inner.start_byte] + _HOLE.encode()
            position = inner.end_byte
        written = (source + self.source[position : node.end_byte]).decode("utf-8", "replace")
        pieces = list(_PIECE.finditer(written))
        self.expect(written[:1] not in "#" and "".join(piece[0] for piece in pieces) == written)
        self.expect(not any(_HOLE in (piece["single"] or "") for piece in pieces))
        parts = [part for piece in pieces for part in _unquoted(piece)]
        texts = [text.replace(_HOLE, "$(…)") for text, _ in parts]
        first = next((index for index, (_, expands) in enumerate(parts) if expands), None)
        return Word("".join(texts), None if first is None else "".join(texts[:first]))

    def redirect(self, node: Node) -> None:
        if node.type == "heredoc_redirect":
            self.heredoc(node)
            return
        targets = [child for child in node.named_children if child.type != "file_descriptor"]
        words = [self.word(child) for child in targets]
        found = _REDIRECT.fullmatch(self.text(node))
        if not found or list(map(self.text, targets)) != [found[2]]:
            self.expect(False)
            return
        operator, (target,) = found[1], words
        self.script.has_input |= operator.startswith("<")
        if operator == ">&":
            self.expect(target.text in ("1", "2"))
        elif operator != "<<<" and target.text != "/dev/null":
            self.expect(target.known is None and not target.text.startswith("~"))
            (self.script.reads if operator == "<" else self.script.writes).append(target.text)

    def heredoc(self, node: Node) -> None:
        self.script.has_input = True
        for inner in (each for child in node.children for each in _heredoc_statements(child)):
            self.statement(inner)
        found = _HEREDOC.fullmatch(self.text(node))
        if not found or self.source[node.end_byte : node.end_byte + 1] not in b"\n":
            self.expect(False)
            return
        quote, end, head, body = found.groups("")
        *lines, last = body.split("\n")
        redirects = [self.text(child) for child in node.children if child.type == "file_redirect"]
        self.expect(head.split() == " ".join(redirects).split())
        self.expect(last == end and not any(line.startswith(end) for line in lines))
        self.expect(quote or not re.search(r"[$`\\]", body))


def _heredoc_statements(part: Node) -> Iterator[Node]:
    if part.type == "heredoc_body":
        yield from _substitutions(part)
    elif part.is_named and not part.type.startswith("heredoc_"):
        yield part


def _substitutions(node: Node) -> Iterator[Node]:
    if node.type in _SUBSTITUTIONS:
        yield node
    else:
        for child in node.children:
            yield from _substitutions(child)


def _unquoted(piece: re.Match[str]) -> Iterator[tuple[str, bool]]:
    """Yield the parts of one piece of a word, each with whether the shell expands it."""
    if piece["double"] is None:
        yield piece[piece.lastgroup or 0], piece.lastgroup == "expanded"
    else:
        for escaped, expansion, plain in _DOUBLE_QUOTED.findall(piece["double"]):
            yield escaped or expansion or plain, bool(expansion)
