"""Puts a prompt into the words that skills are described in, by the two lists in this folder.

A line of either list is `meaning = phrase, phrase`, and a `*` stands for any ending. A phrase
matches whole words, with or without a final "s". Case, accents and punctuation are ignored.
"""

import re
import unicodedata
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ..terms import CJK


class _Entry(NamedTuple):
    start: str
    """The phrase up to its first `*`. Looking for this spares compiling thousands of patterns."""
    phrase: str
    meaning: str


def translations(text: str) -> list[str]:
    """Return the English for the foreign words of `text`: "pronóstico" gives "forecast"."""
    return _meanings(text, "translations.txt")


def subjects(text: str) -> list[str]:
    """Return the subjects that an English text implies: "log-rank" gives "survival analysis"."""
    return _meanings(text, "subjects.txt")


def _meanings(text: str, filename: str) -> list[str]:
    """Return the meanings of the phrases in `text`. In an overlap, the first or longer one wins."""
    text = " ".join(["", *re.findall(r"[\w&]+", _plain(text)), ""])
    found = [
        (match, entry.meaning)
        for entry in _entries(filename)
        if entry.start in text
        for match in re.finditer(f" {entry.phrase}s?(?= )".replace("*", r"\w*"), text)
    ]
    meanings, reached = [], 0
    for match, meaning in sorted(found, key=lambda each: (each[0].start(), -each[0].end())):
        if match.start() >= reached:
            meanings.append(meaning)
            reached = match.end()
    return meanings


@cache
def _entries(filename: str) -> list[_Entry]:
    text = _plain((files(__name__) / filename).read_text(encoding="utf-8"))
    lines = (line.partition(" = ") for line in text.splitlines() if not line.startswith("#"))
    return [
        _Entry(f" {phrase.partition('*')[0]}", phrase, meaning)
        for meaning, _, phrases in lines
        for each in phrases.split(",")
        if (phrase := " ".join(re.findall(r"[\w&*]+", each)))
    ]


def _plain(text: str) -> str:
    """Drop case and accents, and make a word of each Chinese, Japanese or Korean character."""
    if text.isascii():
        return text.lower()
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return " ".join(re.split(f"([{CJK}])", unicodedata.normalize("NFC", text).casefold()))
