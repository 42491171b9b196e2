"""Chooses the worked examples of pandas that are worded most like a prompt.

A small model leaves out steps, such as selecting rows, unless it has just seen them taken. It also
copies steps that it does not need, so it is shown two examples at most.
"""

import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from math import log, sqrt
from typing import Any, NamedTuple

import snowballstemmer

from ....search.terms import phrases
from ...types.outlines import ColumnOutline, Outline
from .tables import PANDAS, wording

PETS = Outline(
    "pets",
    PANDAS,
    [
        ColumnOutline("owner", ["Ann"]),
        ColumnOutline("kind", ["cat", "dog"]),
        *map(ColumnOutline, ["year", "age", "weight"]),
    ],
)
HEADING = (
    f"Examples, for another table. The {PANDAS} `pets` has the columns "
    f"{[column.label for column in PETS.columns]}."
)
CONDITIONS = frozenset({"VALUE", "NUMBER"})
"""These placeholders mostly stand for a condition on the rows, which a small model drops."""
PAIR_WEIGHT = 0.5
"""Two words in a row weigh this much, beside one word that is as rare."""
LEAST_LIKENESS = 1.5
"""A second example has to be this much like what the first one left of the prompt."""


class Example(NamedTuple):
    question: str
    code: str
    terms: frozenset[str]


def examples_for(prompt: str, tables: Sequence[Outline]) -> str:
    """Return the examples as text. The nearest comes last, where the model heeds it most.

    The nearest has the same kinds of condition as the prompt. Another one is added if it suits
    the words that the nearest lacks.
    """
    asked = _terms(prompt, tables)
    usable = [each for each in _examples() if each.terms & CONDITIONS <= asked]
    nearest = _nearest((each for each in usable if asked & CONDITIONS <= each.terms), asked)
    rest = asked - nearest.terms
    second = _nearest((each for each in usable if each.code != nearest.code), rest)
    chosen = [second, nearest] if _likeness(second, rest) >= LEAST_LIKENESS else [nearest]
    shown = (f"{each.question}\n```python\n{each.code}\n```" for each in chosen)
    return "\n\n".join([HEADING, *shown])


def _nearest(examples: Iterable[Example], terms: frozenset[str]) -> Example:
    return max(examples, key=lambda each: _likeness(each, terms))


def _likeness(example: Example, terms: frozenset[str]) -> float:
    """Add up the weight of the terms that both have. An example with other terms scores less."""
    weights = _weights()
    shared = sum(weights[term] ** 2 for term in sorted(example.terms & terms))
    return shared / sqrt(sum(weights[term] ** 2 for term in sorted(example.terms)))


def _terms(text: str, tables: Sequence[Outline]) -> frozenset[str]:
    """Return the stems of the words that say what to compute, and each two of them in a row."""
    synonyms, fillers = _bank()["synonyms"], _bank()["fillers"].split()
    words = [synonyms.get(word, word) for word in wording(text, tables) if word not in fillers]
    stems = snowballstemmer.stemmer("english").stemWords(words)
    return frozenset([*stems, *phrases(stems)])


@cache
def _bank() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "examples.toml").read_text(encoding="utf-8"))


@cache
def _examples() -> list[Example]:
    return [
        Example(question, each["code"], _terms(question, [PETS]))
        for each in _bank()["example"]
        for question in each["questions"]
    ]


@cache
def _weights() -> dict[str, float]:
    """Weigh each term by how few of the examples have it in any of their wordings."""
    uses = {(term, each.code) for each in _examples() for term in each.terms}
    total = len(_bank()["example"])
    return {
        term: log(1 + total / count) * (PAIR_WEIGHT if " " in term else 1)
        for term, count in Counter(term for term, _ in uses).items()
    }
