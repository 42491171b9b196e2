"""Turns text into the terms that ranking matches: English stems, and pairs of CJK characters."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import snowballstemmer

from .stop_words import EVERYDAY, FOREIGN, GRAMMAR, NOTEBOOK

EVERYDAY_WEIGHT = 0.7
NOTEBOOK_WEIGHT = 0.3
PHRASE_WEIGHT = 0.6

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SPACED = rf"[^\W_{CJK}]"
_WORD = rf"(?=((?<!{_SPACED}){_SPACED}+|[{CJK}]{{1,2}}))"
"""The pattern looks ahead because CJK pairs overlap. It is compiled on first use, which is slow."""
_ASCII_WORDS = bytes(n if chr(n).isalnum() else ord(" ") for n in range(256)).lower()
"""This table lowers letters and blanks the rest. It splits ASCII ten times as fast as `_WORD`."""
_CAMEL_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CODE_NAME = re.compile(
    r"""
    @\w+                        # a variable that the prompt refers to
    | \b(?=\w*?_)\w+            # snake_case
    | \b\w+(?:Error|Warning)\b
    | \b\w+(?=\.\w{2,4}\b)      # a file's name, though its extension may name a subject
    | \b(?:df|[a-z])\d\b        # df2, x1
    """,
    re.ASCII | re.VERBOSE,
)
_GRAMMAR = frozenset(GRAMMAR.split())
_ENDINGS = ("", "e", "g", "ng", "n", "on", "ion", "tion", "ation", "t", "nt", "y", "ty", "r")


class Vocabulary(dict[str, str]):
    """Maps each word to its stem, or to "" for a stop word. It is not thread-safe."""

    def __init__(self) -> None:
        stemmer = snowballstemmer.stemmer("english")
        stemmer.maxCacheSize = 0
        self._stem = stemmer.stemWord

    def terms(self, text: str) -> list[str]:
        return list(filter(None, map(self.__getitem__, words(text)))) if text else []

    def name_terms(self, name: str) -> list[str]:
        """Return the terms of a name, in which `getPageInfo` also counts as three words."""
        spaced = _CAMEL_HUMP.sub(" ", name)
        return self.terms(name if spaced == name else f"{spaced} {name}")

    def completions(self, word: str) -> set[str]:
        """Return the stems that a half-typed word may have: `visualiz` gives `visual`."""
        return {self._stem(word + ending) for ending in _ENDINGS}

    def __missing__(self, word: str) -> str:
        term = self[word] = "" if word in _GRAMMAR else self._stem(word)
        return term


def words(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return re.findall(_WORD, unicodedata.normalize("NFKC", text).casefold())


def phrases(terms: Sequence[str]) -> list[str]:
    return list(map(" ".join, pairwise(terms)))


def prior(term: str) -> float:
    """Return the weight that a query's term has regardless of the catalogue."""
    if " " in term:
        return PHRASE_WEIGHT
    if len(term) == 1 or term.isdigit():
        return NOTEBOOK_WEIGHT
    return _commonplace().get(term, 1.0)


def topic_words(text: str) -> set[str]:
    """Return the terms that can name a subject, unlike everyday words and names in code."""
    terms = Vocabulary().terms(_CODE_NAME.sub(" ", text))
    return {term for term in terms if prior(term) == 1}


@cache
def _commonplace() -> dict[str, float]:
    terms = Vocabulary().terms
    everyday = dict.fromkeys(terms(EVERYDAY), EVERYDAY_WEIGHT)
    return everyday | dict.fromkeys(terms(NOTEBOOK + FOREIGN), NOTEBOOK_WEIGHT)
