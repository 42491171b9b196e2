"""Guesses what a word that no document holds was meant to be."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from .english import is_english
from .index import Segment
from .terms import Vocabulary, words

SHORTEST_WORD = 5
LIKENESS = 0.85
"""This allows about one wrong letter in seven."""


def corrections(segments: Sequence[Segment], text: str) -> Iterator[str]:
    """Yield the nearest term in the names and descriptions for each misspelt word."""
    vocabulary = Vocabulary()
    for term, word in {vocabulary[word]: word for word in words(text)}.items():
        if len(term) < SHORTEST_WORD or not term.isalpha() or is_english(word):
            continue
        if not any(_between(segment, term, f"{term} ") for segment in segments):
            known = {
                segment.terms[at]
                for segment in segments
                for at in _between(segment, term[:2], f"{term[:2]}\U0010ffff")
                if segment.headlines[at] and " " not in segment.terms[at]
            }
            yield from get_close_matches(term, known, 1, LIKENESS)


def _between(segment: Segment, first: str, end: str) -> range:
    return range(bisect_left(segment.terms, first), bisect_left(segment.terms, end))
