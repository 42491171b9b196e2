"""Builds the inverted index of a group of documents, and caches it on disk."""

import re
from array import array
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from math import sqrt
from typing import Any, NamedTuple

from ..config import store_root
from ..system.cache import cache_in
from .terms import Vocabulary, phrases

NAME_WEIGHT = 2.0
BODY_WEIGHT = 0.2
REST_WEIGHT = 0.5
"""This is the weight of the body past its opening, before it is divided by its length."""
HEADING_WEIGHT = 0.3
"""A word gains this for each heading that it is in, or each comment over a code example."""
USUAL_DESCRIPTION = 40
USUAL_BODY = 200
"""Typical lengths, in terms. They are constants so that no segment depends on another."""
OPENING = 2_000
"""A body states its purpose in this many characters, so the rest counts for less."""
STRENGTH_STEPS = 40

_HEADING = re.compile(r"\n#{1,4} (.*)")


class Document(NamedTuple):
    key: str
    name: str
    description: str
    body: str = ""


@dataclass(frozen=True)
class Segment:
    """The index of one group of documents, such as the skills of one source.

    The postings of `terms[i]` are `postings[starts[i]:starts[i + 1]]`. A posting holds a document's
    position in `keys` in its upper bits, and the term's strength there in its lowest byte.
    """

    keys: Sequence[str]
    terms: Sequence[str]
    starts: "array[int]"
    headlines: "array[int]"
    """For each term, how many documents have it in their name or description."""
    late_mentions: "array[int]"
    """For each term, how many have it only past the opening of their body."""
    postings: "array[int]"

    @cached_property
    def groups(self) -> dict[str, slice]:
        """Map the first word of the keys to the range of documents whose keys start with it."""
        sizes = Counter(key.partition(" ")[0] for key in self.keys)
        ends = list(accumulate(sizes.values(), initial=0))
        return dict(zip(sizes, map(slice, ends, ends[1:]), strict=True))


def build_segment(documents: Iterable[Document], *, with_phrases: bool = False) -> Segment:
    """Index documents. `with_phrases` ranks whole sentences better, and takes twice as long."""
    vocabulary = Vocabulary()
    keys: list[str] = []
    postings: defaultdict[str, list[int]] = defaultdict(list)
    headlines: Counter[str] = Counter()
    late_mentions: Counter[str] = Counter()
    for document in documents:
        position = len(keys) << 8
        keys.append(document.key)
        counts: dict[str, float] = {}
        description = vocabulary.terms(document.description)
        weight = 1 / (0.7 + 0.3 * len(description) / USUAL_DESCRIPTION)
        _count(counts, description, weight, with_phrases)
        _count(counts, vocabulary.name_terms(document.name), NAME_WEIGHT, with_phrases)
        headlines.update(counts.keys())
        if opening := vocabulary.terms(document.body[:OPENING]):
            weight = BODY_WEIGHT / (0.25 + 0.75 * len(opening) / USUAL_BODY)
            _count(counts, opening, weight, with_phrases)
        if rest := vocabulary.terms(document.body[OPENING:]):
            late_mentions.update(set(rest) - counts.keys())
            _count(counts, rest, REST_WEIGHT / (1 + len(rest) / USUAL_BODY), with_phrases=False)
        if headings := vocabulary.terms(" ".join(_HEADING.findall(f"\n{document.body}"))):
            _count(counts, headings, HEADING_WEIGHT, with_phrases)
        for term, count in counts.items():
            strength = int(STRENGTH_STEPS * sqrt(count))
            postings[term].append(position | (strength if strength < 255 else 255))
    terms = sorted(postings)
    lists = [postings[term] for term in terms]
    return Segment(
        keys,
        terms,
        array("I", accumulate(map(len, lists), initial=0)),
        array("I", [headlines.get(term, 0) for term in terms]),
        array("I", [late_mentions.get(term, 0) for term in terms]),
        array("I", chain.from_iterable(lists)),
    )


def _count(counts: dict[str, float], terms: list[str], weight: float, with_phrases: bool) -> None:
    for term in terms + phrases(terms) if with_phrases else terms:
        counts[term] = counts.get(term, 0.0) + weight


def cached_segment(
    identity: str,
    revision: str,
    documents: Callable[[], Iterable[Document]],
    *,
    with_phrases: bool = False,
) -> Segment:
    """Return a segment from memory or from the store, and build it if neither has it."""

    def build() -> list[Any]:
        segment = build_segment(documents(), with_phrases=with_phrases)
        arrays = (segment.starts, segment.headlines, segment.late_mentions, segment.postings)
        return [segment.keys, segment.terms, *(b64encode(each).decode() for each in arrays)]

    def load(data: list[Any]) -> Segment:
        keys, terms, *arrays = data
        return Segment(keys, terms, *(array("I", b64decode(each)) for each in arrays))

    return cache_in(store_root()).get(identity, revision, build, load)
