"""Measures how much of a prompt one document accounts for.

A score adds up what matched, and is blind to what did not. "Cheap tickets from Chicago" scores as
well with a skill for support tickets as "an Excel workbook" does with one for spreadsheets. The
difference is that the first skill knows nothing of the rest of its prompt.
"""

import re
from collections.abc import Collection, Iterable

from .english import is_english, rarity
from .terms import CJK, Vocabulary, topic_words, words

FILLER_WEIGHT = 0.3
"""An everyday word, or a name in code, takes up this much of a prompt. Nothing covers it."""
DOUBT = 0.5
"""This is added to every prompt's weight, so that one common word does not cover it all."""


class Coverage:
    """Weighs the words of a text. `known` holds those of its terms that some document has."""

    def __init__(self, text: str, known: Collection[str]) -> None:
        vocabulary, topics = Vocabulary(), topic_words(text)
        spellings = {vocabulary[word]: word for word in words(text) if _is_a_word(word)}
        # A typo, or a word of a language that no document is in, could not have matched.
        reads_cjk = any(map(_is_cjk, known))
        counted = {
            term: word
            for term, word in spellings.items()
            if term and (term in known or is_english(word) or (reads_cjk and _is_cjk(word)))
        }
        self._topics = {
            term: rarity(word)
            for term, word in counted.items()
            if term in topics and (term in known or not _is_cjk(word))
        }
        filler = len(counted) - len(self._topics)
        self._total = sum(self._topics.values()) + FILLER_WEIGHT * filler + DOUBT

    def share(self, matched: Collection[str]) -> float:
        """Return the share of the text, from 0 to 1, that a document with these terms covers."""
        return sum(weight for term, weight in self._topics.items() if term in matched) / self._total


def coverage_by(descriptions: Iterable[str], text: str) -> float:
    """Return the largest share of `text` that one of these descriptions covers."""
    terms = [set(Vocabulary().terms(description)) for description in descriptions]
    coverage = Coverage(text, set(Vocabulary().terms(text)) & set().union(*terms))
    return max(map(coverage.share, terms), default=0)


def _is_a_word(word: str) -> bool:
    return len(word) > 1 and not word.isdigit()


def _is_cjk(word: str) -> bool:
    return not word.isascii() and re.match(f"[{CJK}]", word) is not None
