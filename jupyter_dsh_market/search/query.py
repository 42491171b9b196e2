"""Scores documents against a text.

A document scores the sum, over the query's terms, of the term's weight times its strength in the
document. Strength is the square root of a count in which the name outweighs the description, and
the description the body. Weight is the term's rarity in the catalogue, on a scale of 0 to 1 at any
size, so one threshold serves fifty documents and fifty thousand.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, compress
from math import log, sqrt
from typing import NamedTuple

from .coverage import Coverage
from .index import STRENGTH_STEPS, Segment
from .terms import Vocabulary, phrases, prior, words

RELATED = 0.66
"""A document with at least this score counts as relevant to a prompt."""
SMALLEST_CATALOGUE = 50
"""Rarity means nothing among three documents, so fewer are counted as this many."""
QUERY_CHARACTERS = 3_000
LATE_SHARE = 0.4
"""Long bodies mention everything, so one that has a term in passing hardly makes it common."""
COMPLETION_WEIGHT = 0.6
SHORT_QUERY = 5
"""This is added to a query's length, so that one chance word does not make a strong match."""
LONG_QUERY = 40
"""Each term past this many adds 1.5 to the length, because long texts match more by chance."""


class Hit(NamedTuple):
    key: str
    score: float


class Query:
    """A text to score documents against. With `prefix`, its words may be half typed.

    `glosses` are what the glossary made of the text. They are matched as if it ended with them.
    """

    def __init__(
        self,
        segments: Sequence[Segment],
        text: str,
        *,
        prefix: bool = False,
        glosses: Sequence[str] = (),
    ) -> None:
        self._segments = segments
        self._size = max(SMALLEST_CATALOGUE, sum(len(segment.keys) for segment in segments))
        text, vocabulary = " ".join((abridge(text), *glosses)), Vocabulary()
        self._text, self._glosses = text, glosses
        terms = vocabulary.terms(text)
        self._spellings = {vocabulary[word]: word for word in words(text)}
        self.length = sum(not term.isdigit() for term in set(terms))
        self._matches = {term: self._match(term) for term in (*terms, *phrases(terms))}
        typed = words(text) if prefix else []
        self._completions = [
            self._complete(word, vocabulary)
            for word in dict.fromkeys(typed)
            if vocabulary[word] or word == typed[-1]  # "the" may be the start of "theme"
        ]

    def scores(self) -> list[list[float]]:
        """Return the score of every document, in one list for each segment."""
        totals = [[0.0] * len(segment.keys) for segment in self._segments]
        scale = self._scale()
        for matches in (*self._matches.values(), *self._completions):
            for number, postings, weight in matches:
                total, step = totals[number], weight * scale
                for posting in postings:
                    total[posting >> 8] += step * (posting & 255)
        return totals

    def explain(self, number: int, position: int) -> dict[str, float]:
        """Return what each word or pair of words adds to one document's score, largest first."""
        shares = {
            " ".join(self._spellings.get(part, part) for part in term.split()): share
            for term, share in self._shares(number, position).items()
        }
        return dict(sorted(shares.items(), key=lambda share: -share[1]))

    def coverage(self, names: Mapping[tuple[int, int], str]) -> float:
        """Return the largest share of the text that one document covers, given names by place."""
        known = {term for term, found in self._matches.items() if found}
        share = Coverage(self._text, known, self._glosses).share
        return max((share(self._shares(*place), name) for place, name in names.items()), default=0)

    @property
    def damping(self) -> float:
        """Scores are divided by this, because a long text matches more by chance."""
        return sqrt(SHORT_QUERY + self.length + max(0, self.length - LONG_QUERY) / 2)

    def _shares(self, number: int, position: int) -> dict[str, float]:
        shares = {}
        for term, matches in self._matches.items():
            for _, postings, weight in (match for match in matches if match[0] == number):
                at = bisect_left(postings, position << 8)
                if at < len(postings) and postings[at] >> 8 == position:
                    shares[term] = weight * self._scale() * (postings[at] & 255)
        return shares

    def _scale(self) -> float:
        return 1 / (STRENGTH_STEPS * self.damping)

    def _match(self, term: str) -> list["_Match"]:
        found = []
        holders = headlines = 0.0
        for number, segment in enumerate(self._segments):
            at = bisect_left(segment.terms, term)
            if at < len(segment.terms) and segment.terms[at] == term:
                postings = segment.postings[segment.starts[at] : segment.starts[at + 1]]
                found.append((number, postings))
                holders += len(postings) - (1 - LATE_SHARE) * segment.late_mentions[at]
                headlines += segment.headlines[at]
        weight = prior(term) * self._rarity(holders) * _topicality(headlines, holders)
        return [(number, postings, weight) for number, postings in found]

    def _complete(self, word: str, vocabulary: Vocabulary) -> list["_Match"]:
        """Match a word's completions as one term, so that having many gives no advantage."""
        stems = vocabulary.completions(word)
        found = [
            (number, _strongest(segment, _ranges(segment.terms, word, stems)))
            for number, segment in enumerate(self._segments)
        ]
        holders = sum(len(postings) for _, postings in found)
        weight = COMPLETION_WEIGHT * self._rarity(holders)
        return [(number, postings, weight) for number, postings in found]

    def _rarity(self, holders: float) -> float:
        return log((self._size + 1) / (holders + 0.5)) / log(self._size + 1)


_Match = tuple[int, Sequence[int], float]
"""A segment's number, a term's postings in it, and the term's weight."""


def rank(
    segments: Sequence[Segment], text: str, limit: int | None = None, *, prefix: bool = False
) -> list[Hit]:
    """Return the documents that match, best first. Equal scores keep the documents' order."""
    scores = Query(segments, text, prefix=prefix).scores()
    return [Hit(segments[n].keys[at], scores[n][at]) for n, at in best(scores, limit)]


def abridge(text: str) -> str:
    """Keep the start and the end of a long text, because the request is seldom in the middle."""
    if len(text) <= QUERY_CHARACTERS:
        return text
    return f"{text[: QUERY_CHARACTERS // 2 - 1]}\n{text[-QUERY_CHARACTERS // 2 :]}"


def best(scores: Sequence[Sequence[float]], limit: int | None = None) -> Iterator[tuple[int, int]]:
    """Yield the segment and position of each score above zero, highest first."""
    flat = list(chain.from_iterable(scores))
    starts = list(accumulate(map(len, scores), initial=0))
    ordered = sorted(compress(range(len(flat)), flat), key=flat.__getitem__, reverse=True)
    return ((n := bisect_right(starts, at) - 1, at - starts[n]) for at in ordered[:limit])


def _topicality(headlines: float, holders: float) -> float:
    """Return a factor above 1 for a term that is common in names and descriptions.

    It is below 1 for a term that mostly appears in bodies.
    """
    usual = 0.3
    return sqrt(sqrt((headlines + usual) / (holders + 1) / usual))


def _ranges(terms: Sequence[str], word: str, stems: Iterable[str]) -> Iterator[tuple[int, int]]:
    yield bisect_left(terms, word), bisect_left(terms, word + "\U0010ffff")
    for stem in stems:
        if not stem.startswith(word):
            yield bisect_left(terms, stem), bisect_left(terms, stem + " ")


def _strongest(segment: Segment, ranges: Iterable[tuple[int, int]]) -> list[int]:
    """Return each document's strongest posting among those ranges of terms."""
    postings: list[int] = []
    for first, last in ranges:
        postings += segment.postings[segment.starts[first] : segment.starts[last]]
    return list({posting >> 8: posting for posting in sorted(postings)}.values())
