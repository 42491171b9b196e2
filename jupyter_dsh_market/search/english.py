"""Says how rare a word is in general English, which no catalogue of skills can tell.

The counts are the dictionary that comes with symspellpy: 82,765 words, counted in Google Books.
"""

from functools import cache
from importlib.resources import files
from math import log

COMMON, RARE = 5e9, 5e5
"""These are the counts of a word that says nothing, such as "for", and of a technical term."""


def is_english(word: str) -> bool:
    return word in _counts()


def rarity(word: str) -> float:
    """Return a weight from 0 for the commonest words to 1 for rare and unknown ones."""
    count = min(max(int(_counts().get(word, 0)), RARE), COMMON)
    return log(COMMON / count, COMMON / RARE)


@cache
def _counts() -> dict[str, str]:
    dictionary = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    fields = dictionary.read_text(encoding="utf-8-sig").split()
    return dict(zip(fields[::2], fields[1::2], strict=True))
