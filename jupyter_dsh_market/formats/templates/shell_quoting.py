"""Puts values into an author's shell command so that they arrive as text, never as syntax."""

import re
import shlex
from collections.abc import Sequence

_TOKEN = re.compile(
    r"""\\.|\$\(|[()"'`\n]|(?<!\S)\#|(?<!<)<<-?[ \t]*(?P<literal>["'\\]?)(?P<end>\w+)["']?""",
    re.DOTALL,
)
_READ_AGAIN = re.compile(r"""(?:\b(?:ba|da|z)?sh\s+(?:-\w+\s+)*-\w*c|\beval)\s+$""")
_CLOSERS = {"$(": ")", "(": ")", "`": "`", '"': '"'}

WORD = re.compile(r"""(?:(?<![^\s=])(?:"(?:\\.|[^"\\])*"|'[^']*')|\S)+""")
"""Matches one word of `split_words`, with its quotes."""


def split_words(text: str) -> list[str]:
    """Split as a shell would, but keep backslashes, and let "don't" and "it's" be words."""
    quoted = r"""(?:^|(?<==))(?:"((?:\\.|[^"\\])*)"|'([^']*)')"""

    def unquote(match: re.Match[str]) -> str:
        return match[2] if match[1] is None else match[1].replace('\\"', '"')

    return [re.sub(quoted, unquote, found) for found in WORD.findall(text)]


def join_words(words: Sequence[str]) -> str:
    """Join words as a person would type them, so that `split_words` gives them back."""
    quoted = ('"' + word.replace('"', '\\"') + '"' for word in words)
    return " ".join(w if split_words(w) == [w] else q for w, q in zip(words, quoted, strict=True))


def quote_after(before: str, value: str, words: Sequence[str] | None = None) -> str:
    """Quote `value` for a POSIX shell that has just read `before`.

    Outside quotes the value becomes one word, or several if they are given as `words`.
    """
    opener, start = _enclosing(before)
    if opener in ('"', "'") and _READ_AGAIN.search(before[:start]):
        inner = before[start + 1 :]
        inner = re.sub(r'\\(["\\$`])', r"\1", inner) if opener == '"' else inner
        value = quote_after(inner, value, words)
    match opener:
        case "'":
            return value.replace("'", "'\\''")
        case '"':
            return re.sub(r'["\\$`]', r"\\\g<0>", value)
        case "#":
            return value.replace("\n", " ")
        case "<<" | "<<'":
            # A line of the value must not end the here-document.
            end = re.escape(next(_TOKEN.finditer(before, start))["end"])
            value = re.sub(rf"(?m)^\t*{end}$", r"\g<0> ", value)
            return value if opener == "<<'" else re.sub(r"[\\$`]", r"\\\g<0>", value)
    text = shlex.join([value] if words is None else words)
    return re.sub(r"[\\`]", r"\\\g<0>", text) if opener == "`" else text


def quote_for_powershell(before: str, value: str) -> str:
    """Quote `value` for PowerShell when it has just read `before`."""
    unquoted = re.sub(r"""`.|'[^']*'|"(?:`.|[^"`])*(?:"|$)""", "", before)
    if "'" in unquoted:
        return re.sub("['‘’]", r"\g<0>\g<0>", value)
    return re.sub(r"[^\w\\/:.-]", r"`\g<0>", value)


def _enclosing(line: str) -> tuple[str, int]:
    """Return the quote or bracket that is still open at the end of `line`, and its position."""
    stack = [("", 0)]
    document: re.Match[str] | None = None
    position = 0
    while token := _TOKEN.search(line, position):
        text, position, inside = token[0], token.end(), stack[-1][0]
        if text == _CLOSERS.get(inside):
            stack.pop()
        elif inside == '"' and text not in ("$(", "`"):
            position = token.start() + (2 if text[0] == "\\" else 1)
        elif text in _CLOSERS:
            stack.append((text, token.start()))
        elif text in ("'", "#"):
            end = line.find("'" if text == "'" else "\n", position)
            if end < 0:
                return text, token.start()
            position = end + (text == "'")
        elif token["end"]:
            document = token
        elif text == "\n" and document:
            last = re.compile(rf"(?m)^\t*{document['end']}\n").search(line, position)
            if not last:
                return "<<'" if document["literal"] else "<<", document.start()
            position, document = last.end(), None
    return stack[-1]
