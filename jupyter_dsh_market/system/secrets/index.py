"""Finds any of very many secrets in a text, such as the values of a table's `password` column.

A search for each in turn would take their number times the text's length, and a copy of them would
take more memory than the table. So only their hashes are kept, and the text's words are looked up.
"""

import re
from collections.abc import Iterable, Iterator
from struct import Struct

from .spellings import (
    LONGEST_VALUE,
    NEEDS_ESCAPING,
    SHORTEST_INSIDE_A_WORD,
    SHORTEST_SECRET,
    escapes,
    is_distinctive,
)
from .token_formats import Span

CUT_OFF = 24
"""A longer secret is also known by this much of its start, since a table cuts long cells short."""
BUCKETS = 2**16
STARTS = 2**22

_packed = Struct("q").pack
_WORD_START = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|\dm))\S")
"""An escape such as `\\n` and a colour code end in a letter, and a word may follow them."""
_REST_OF_CELL = re.compile(r"""[^\s"',<]*""")


class SecretIndex:
    """It never forgets a secret. Only one thread at a time may add to it."""

    def __init__(self) -> None:
        self._buckets: list[bytes] = []
        """Each holds hashes end to end, which takes an eighth of the memory of a `set`."""
        self._starts = bytearray()
        """It marks the hashes of the secrets' first characters, which rules out most words."""
        self._lengths: list[int] = []

    def add(self, values: Iterable[object]) -> None:
        """Add the texts among `values`."""
        if not self._buckets:
            self._buckets, self._starts = [b""] * BUCKETS, bytearray(STARTS)
        secrets = _spelled(values)
        for secret in secrets:
            self._starts[hash(secret[:SHORTEST_SECRET]) % STARTS] = True
            if _packed(code := hash(secret)) not in self._buckets[code % BUCKETS]:
                self._buckets[code % BUCKETS] += _packed(code)
        self._lengths = sorted({*self._lengths, *map(len, secrets)}, reverse=True)

    def find(self, text: str) -> Iterator[Span]:
        """Find each secret that starts a word, or that directly follows another."""
        position = 0
        while self._lengths and (word := _WORD_START.search(text, position)):
            start = word.start()
            while end := self._end_of_secret(text, start):
                yield start, end
                start = end
            position = max(start, word.end())

    def _end_of_secret(self, text: str, start: int) -> int:
        """Return where the longest secret at `start` ends, or 0 if there is none."""
        if not self._starts[hash(text[start : start + SHORTEST_SECRET]) % STARTS]:
            return 0
        is_long = self._has(text[start : start + CUT_OFF])
        for length in self._lengths:
            if (length > CUT_OFF and not is_long) or (end := start + length) > len(text):
                continue
            if length < SHORTEST_INSIDE_A_WORD and text[end : end + 1].isalnum():
                continue
            if self._has(secret := text[start:end]) and is_distinctive(secret):
                rest = _REST_OF_CELL.match(text, end) if length == CUT_OFF else None
                return rest.end() if rest else end
        return 0

    def _has(self, secret: str) -> bool:
        return _packed(code := hash(secret)) in self._buckets[code % BUCKETS]


def _spelled(values: Iterable[object]) -> set[str]:
    """Return the texts among `values`, with the forms in which they may be printed."""
    decoded = (each.decode("latin-1") if type(each) is bytes else each for each in values)
    texts = {each.strip() for each in decoded if isinstance(each, str)}
    texts = {each for each in texts if SHORTEST_SECRET <= len(each) <= LONGEST_VALUE}
    texts.update(*map(escapes, filter(NEEDS_ESCAPING.search, texts)))
    return texts | {each[:CUT_OFF] for each in texts}
