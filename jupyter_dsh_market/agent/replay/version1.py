"""Compares a take of format version 1, which holds less, only on what it does hold."""

import re

from ..types.tool import HINT, LOGGED
from .noise import ADDRESS, TEMPORARY_FOLDER, TEMPORARY_NAME, without_noise
from .paths.marks import PathMarks

NOT_CHECKED = (
    "figures, logs, the unread parts of attachments, the cell above, the model, instructions, "
    "packages and the files that code writes, which a recording of version 1 does not hold"
)

_UNCOMPARED = re.compile(
    rf"{re.escape(LOGGED)}(?s:.*)|\n\[drawn from \w+, checksum \w+\]|{HINT}.+(?:\n.+)*"
    r"|\n\[(?:only )?the first \d+ (?:of |images ).*\]|\A\d+\t<cell id=.*\n…\n"
)
"""These are logs, figures' checksums, hints, and notes on what a listing or page leaves out."""
_TEMPORARY = rf"(?:{TEMPORARY_FOLDER}[/\\]|<<dsh:store>>[/\\]outputs[/\\]|{TEMPORARY_NAME})"
_VOLATILE = re.compile(
    r"\b(?:CPU times|Wall time): .*|\[[\d:]+<[\d:?]+, [^]\n]{1,40}\]|(?<=/python3)\.\d+t?(?=/)"
    r"|\bDate: +\w{3}, \d\d \w{3} \d{4} +|\bTime: +\d\d:\d\d:\d\d +(?=[A-Z])"
    rf"""|{ADDRESS.pattern}|{_TEMPORARY}(?:<<dsh:session>>)?[^\s'"`)\],;]*"""
)


def without_volatile(text: str, marks: PathMarks) -> str:
    """Remove what version 1 ignored even in a hash: times, and the paths of temporary files."""
    return _VOLATILE.sub("", marks.comparable(text))


def comparable(text: str, marks: PathMarks) -> str:
    """Return a result as version 1 compared it, without noise and without trailing spaces."""
    text = without_volatile(without_noise(_UNCOMPARED.sub("", text)), marks)
    return re.sub(r"(?m)[ \t]+$", "", marks.as_recorded(text))


def completion_key(thread: str, prompt: str) -> str:
    return f"{thread}: {prompt[:60]}"
