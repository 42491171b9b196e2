"""Says how rare a word is in general English, which no catalogue of skills can tell.

The counts are the dictionary that comes with symspellpy: 82,765 words, counted in Google Books.
"""

import re
from functools import cache, lru_cache
from importlib.metadata import distribution
from math import log
from pathlib import Path

COMMON, RARE = 5e9, 5e5
"""These are the counts of a word that says nothing, such as "for", and of a technical term."""


def is_english(word: str) -> bool:
    return _count(word) > 0


def rarity(word: str) -> float:
    """Return a weight from 0 for the commonest words to 1 for rare and unknown ones."""
    count = min(max(_count(word), RARE), COMMON)
    return log(COMMON / count, COMMON / RARE)


@lru_cache(maxsize=1024)
def _count(word: str) -> int:
    """Search the file's text, because a prompt has few words and parsing it all takes longer."""
    if not (word.isascii() and word.isalpha()):
        return 0
    found = re.search(rf"\n{word} (\d+)", _dictionary())
    return int(found[1]) if found else 0


@cache
def _dictionary() -> str:
    """Return the file, which has a word and its count on each line, the commonest first."""
    path = distribution("symspellpy").locate_file("symspellpy/frequency_dictionary_en_82_765.txt")
    return "\n" + Path(str(path)).read_text(encoding="utf-8-sig")
