"""Shows the model the lines that it needs for its next try, after an Edit has failed."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice

from ...system.secrets import redact, without_private_keys

MOST_LINES = 20
LINE_WIDTH = 300
_WORD = re.compile(r"\w+")


def hint_for_edit(text: str, old: str, new: str) -> str:
    """Say where `old` occurs in a file's `text` or, if it does not, what comes closest."""
    text = text.replace("\r\n", "\n")
    lines = text.split("\n")
    if old in text:
        return f"It starts in these lines:\n{_numbered(lines, _starts(text, old))}"
    if not (closest := _closest(lines, old)):
        return "Nothing in the file is like it. Grep finds the file that holds a text."
    if all(re.match(r"\s*\d+\t", line) for line in old.splitlines()):
        advice = "Leave out the line numbers. "
    elif new.strip() and new not in old and new in text:
        advice = "The file holds new_string, so this edit may have been made already. "
    else:
        advice = ""
    return f"{advice}These lines come closest:\n{_numbered(lines, closest)}"


def _starts(text: str, part: str) -> list[int]:
    """Return the index of each line in which one of the first occurrences of `part` starts."""
    first = islice(re.finditer(re.escape(part), text), MOST_LINES)
    return sorted({text.count("\n", 0, found.start()) for found in first})


def _closest(lines: Sequence[str], wanted: str) -> range:
    """Return the run of lines that shares most words with `wanted`, unless it has under half."""
    words = set(_WORD.findall(wanted))

    def likeness(line: str) -> float:
        own = set(_WORD.findall(line))
        return len(own & words) ** 2 / (len(own) or 1)

    length = min(len(wanted.splitlines()), len(lines))
    sums = [0, *accumulate(map(likeness, lines))]
    start = max(range(len(sums) - length), key=lambda at: sums[at + length] - sums[at])
    shared = words.intersection(_WORD.findall("\n".join(lines[start : start + length])))
    return range(start, start + length) if shared and 2 * len(shared) >= len(words) else range(0)


def _numbered(lines: Sequence[str], chosen: Iterable[int]) -> str:
    """Number the lines.

    Secrets are masked first, because one that is cut in two could not be masked later.
    """
    masked = list(without_private_keys(lines))
    rows = (f"{at + 1}\t{redact(masked[at])}" for at in islice(chosen, MOST_LINES))
    return "\n".join(row if len(row) <= LINE_WIDTH else f"{row[:LINE_WIDTH]}…" for row in rows)
