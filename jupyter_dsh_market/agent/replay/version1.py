"""What release 0.1.0 did not record, so that its takes are compared only on what they hold."""

import re

from ..types.tool import HINT, LOGGED
from .noise import without_noise
from .paths.marks import PathMarks

NOT_CHECKED = (
    "figures, logs, the unread parts of attachments, the cell above, the model, instructions, "
    "packages and the files that code writes, which a recording of version 1 does not hold"
)

_UNCOMPARED = re.compile(
    rf"{re.escape(LOGGED)}(?s:.*)|\n\[drawn from \w+, checksum \w+\]|{HINT}.+(?:\n.+)*"
)


def comparable(text: str, marks: PathMarks) -> str:
    """Version 1 has the noise in its results, and ignored the whole path of a temporary file."""
    text = marks.as_recorded(without_noise(_UNCOMPARED.sub("", text)))
    return re.sub(rf"""{marks.temporary}[/\\][^\s'"`)\],;]*""", "", text)


def completion_key(thread: str, prompt: str) -> str:
    return f"{thread}: {prompt[:60]}"
