"""Measures how much of a prompt one document accounts for.

A score adds up what matched, and is blind to what did not. "Cheap tickets from Chicago" scores as
well with a skill for support tickets as "an Excel workbook" does with one for spreadsheets. The
difference is that the first skill knows nothing of the rest of its prompt.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache

from .english import is_english, rarity
from .stop_words import CHORES
from .terms import CJK, Vocabulary, topic_words, words

FILLER_WEIGHT = 0.5
"""An everyday word, a word for a chore or a name in code takes up this much of a prompt."""
DOUBT = 0.5
"""This is added to every prompt's weight, so that one common word does not cover it all."""


class Coverage:
    """Weighs the words of a text. `known` holds those of its terms that some document has.

    `glosses` are the parts of the text that the glossary gave. Those words are known to name
    subjects, so they weigh as much as the rarest.
    """

    def __init__(self, text: str, known: Collection[str], glosses: Iterable[str] = ()) -> None:
        vocabulary, topics = Vocabulary(), topic_words(text)
        subjects = topic_words(" ".join(glosses))
        spellings = {vocabulary[word]: word for word in words(text) if _is_a_word(word)}
        # A typo, or a word of a language that no document is in, could not have matched.
        reads_cjk = any(map(_is_cjk, known))
        counted = {
            term: word
            for term, word in spellings.items()
            if term and (term in known or is_english(word) or (reads_cjk and _is_cjk(word)))
        }
        self._chores = topics & _chores()
        self._topics = {
            term: 1 if term in subjects else rarity(word)
            for term, word in counted.items()
            if term in topics - self._chores and (term in known or not _is_cjk(word))
        }
        filler = len(counted) - len(self._topics)
        self._total = sum(self._topics.values()) + FILLER_WEIGHT * filler + DOUBT

    def share(self, matched: Collection[str], name: str) -> float:
        """Return the share of the text, from 0 to 1, that a document with these terms covers.

        Any document may mention a chore, so only one with the chore in its `name` covers it.
        """
        chores = self._chores.intersection(Vocabulary().name_terms(name))
        topics = sum(weight for term, weight in self._topics.items() if term in matched)
        return (topics + FILLER_WEIGHT * len(chores)) / self._total


def coverage_by(documents: Iterable[tuple[str, str]], text: str) -> float:
    """Return the largest share of `text` that one of these names and descriptions covers."""
    found = [(set(Vocabulary().terms(f"{name} {about}")), name) for name, about in documents]
    known = set(Vocabulary().terms(text)) & set().union(*(terms for terms, _ in found))
    coverage = Coverage(text, known)
    return max((coverage.share(*each) for each in found), default=0)


@cache
def _chores() -> set[str]:
    return set(Vocabulary().terms(CHORES))


def _is_a_word(word: str) -> bool:
    return len(word) > 1 and not word.isdigit()


def _is_cjk(word: str) -> bool:
    return not word.isascii() and re.match(f"[{CJK}]", word) is not None
