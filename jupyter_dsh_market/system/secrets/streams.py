"""Masks text that arrives in pieces, where a credential may be split between two of them."""

import re
import string
from collections.abc import Iterable, Iterator

from .known import masking_many, secret_values
from .masking import redact
from .names import MASK
from .patterns import (
    LONGEST_PRIVATE_KEY,
    NAME_END,
    PRIVATE_KEY_END,
    PRIVATE_KEY_LINE,
    PRIVATE_KEY_START,
)

LONGEST_HELD_LINE = 500

_WORD_CHARACTERS = string.ascii_letters + string.digits + "_-."
_CONTEXT = re.compile(r"://|Bearer|curl |IDENTIFIED|login\(")


class StreamFilter:
    """Masks one stream. It holds back an ending that the next piece could make a credential.

    A pipe can cut a word in two, so the last word is held too, unless `whole_words` rules that out.
    """

    def __init__(self, *, whole_words: bool = False) -> None:
        self._whole_words = whole_words
        self._held = ""

    @masking_many()
    def feed(self, text: str) -> str:
        """Add `text`, and return what can be shown now."""
        text = self._held + text
        self._held = _unfinished_secret(text)
        if not (self._held or self._whole_words):
            self._held = text[len(text.rstrip(_WORD_CHARACTERS)) :][-LONGEST_HELD_LINE:]
        return redact(text.removesuffix(self._held))

    def flush(self) -> str:
        """Return what was held back, once no more text will follow."""
        text, self._held = self._held, ""
        return redact(text)


def _unfinished_secret(text: str) -> str:
    """Find the end of `text` that may turn out to be a credential, or the label of one."""
    text = text[-LONGEST_PRIVATE_KEY:]
    endings = [""]
    line = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :][-LONGEST_HELD_LINE:]
    if _CONTEXT.search(line) or NAME_END.search(line.lower()):
        endings.append(line)
    elif line.endswith((":", ":/")):
        endings.append(line.rpartition(" ")[2])
    key = PRIVATE_KEY_START.search(text, max(text.rfind(PRIVATE_KEY_END), 0))
    if key:
        endings.append(text[key.start() :])
    for secret in secret_values() if line.strip() else ():
        start = max(len(text) - len(secret), 0)
        while (start := text.find(secret[0], start)) >= 0 and not secret.startswith(text[start:]):
            start += 1
        if start >= 0:  # the whole line is held, so that no other credential is cut in two
            endings += (text[start:], line)
    return max(endings, key=len)


def without_private_keys(lines: Iterable[str]) -> Iterator[str]:
    """Mask the lines of private keys, for a caller that shows only some lines of a file."""
    room = 0
    for line in lines:
        if room > 0:
            room = 0 if PRIVATE_KEY_END in line else room - len(line)
            line = PRIVATE_KEY_LINE.sub(MASK, line)
        elif "-----BEGIN" in line and PRIVATE_KEY_START.search(line):
            room = 0 if PRIVATE_KEY_END in line else LONGEST_PRIVATE_KEY
        yield line
