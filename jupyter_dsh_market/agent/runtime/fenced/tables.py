"""Tells a small model what a prompt needs of a table: its columns, and the values that it names."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ....phrases import listed
from ....system.secrets import redact
from ...types.outlines import FEW_VALUES, ColumnOutline, Outline

PANDAS = "pandas DataFrame"
MOST_NOTES = 4
LONGEST_VALUE = 80
AFFIRMATIVE = ("yes", "y", "true")
ASKING = (
    " the and are all any for has how not was who many what which other none null missing data"
    " dataset table column row value number count total sum mean average median mode minimum"
    " maximum min max range standard deviation normal high low check find calculate "
)
"""The words of which questions are made, whatever they are about."""
_LIST_MARKER = re.compile(r"\A(@\w+ )?\d+[.)] ")
_NEGATION = re.compile(r"\b(not?|non|without|except|excluding|other than)\b|n't\b", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")
"""Splits `LoanAmount`, `loan_amount` and `Loan amount` alike."""


def describe(table: Outline, prompt: str) -> str:
    labels = listed(repr(column.label) for column in table.columns)
    notes = [note for column in table.columns for note in _notes(table, column, prompt)]
    opening = f"The {table.kind} `{table.name}` has the columns [{labels}]."
    named = (f"{table.name}[{each.label!r}]" for each in table.columns if _is_named(each, prompt))
    others = [f"`{each}`" for each in named if not any(each in note for note in notes)]
    if 0 < len(others) <= MOST_NOTES:
        opening += f" The question mentions {' and '.join(others)}."
    return redact(" ".join([opening, *notes[:MOST_NOTES]]))


def is_mentioned(table: Outline, prompt: str) -> bool:
    """Whether the prompt names the table or one of its columns, or speaks of the data."""
    if re.search(rf"\b({re.escape(table.name)}|data(set|frame)?|table|rows|columns?)\b", prompt):
        return True
    return any(_is_named(column, prompt) for column in table.columns)


def wording(prompt: str, tables: Sequence[Outline]) -> list[str]:
    """Return the words of a prompt, with a placeholder for each value, column and number.

    "Mean price by shop" and "Mean weight by kind" then have the same words.
    """
    said = _phrase(_LIST_MARKER.sub("", prompt))
    partial_names: dict[str, str] = {}
    for table in tables:
        for column in table.columns:
            for value in _named_values(table, column, prompt):
                said = said.replace(_phrase(value), " VALUE ")
            if _is_named(column, prompt) and (name := _phrase(str(column.label))) not in ASKING:
                kind = "CATEGORY" if column.texts and not column.as_numbers else "COLUMN"
                said = said.replace(name, f" {kind} ")
                partial_names |= {word: kind for word in name.split() if f" {word} " not in ASKING}
    words = ("NUMBER" if word.isdigit() else partial_names.get(word, word) for word in said.split())
    return [word for word, _ in groupby(words)]


def _notes(table: Outline, column: ColumnOutline, prompt: str) -> Iterator[str]:
    selected = f"{table.name}[{column.label!r}]"
    values = _named_values(table, column, prompt)
    if len(values) == 1 and table.kind == PANDAS and not _NEGATION.search(prompt):
        subject = column.label if values[0].casefold() in AFFIRMATIVE else values[0].strip()
        yield f"The rows for {subject} are `{table.name}[{selected} == {values[0]!r}]`."
    elif column.as_numbers and _is_named(column, prompt):
        yield f"`{selected}` holds text. Its numbers are `{column.as_numbers}`."
    elif 0 < len(column.texts) <= FEW_VALUES and (values or _is_named(column, prompt)):
        short = sorted(each for each in column.texts if len(each) <= LONGEST_VALUE)
        yield f"`{selected}` has the values {short}."
    elif values:
        yield f"`{selected}` has values such as {values[:FEW_VALUES]}."


def _named_values(table: Outline, column: ColumnOutline, prompt: str) -> list[str]:
    """A prompt that names a column of yes and no, as in "the smokers", means its yes.

    Words that name a column, belong to a longer value or only ask the question are no value.
    """
    if column.as_numbers:
        return []
    if len(column.texts) == 2 and _is_named(column, prompt):
        yes = [each for each in column.texts if each.strip().casefold() in AFFIRMATIVE]
        if yes and not re.search(r"\b(not?|non|without|by|each|per)\b", prompt, re.IGNORECASE):
            return yes
    said, capitals = _phrase(prompt), re.findall(r"\b[A-Z]{2}\b", prompt)
    named = {
        phrase: text
        for text in reversed(column.texts)
        if (phrase := _phrase(text)) in said and (len(phrase.strip()) > 2 or text in capitals)
    }
    taken = [ASKING, *(_phrase(str(each.label)) for each in table.columns)] if named else []
    return [
        text
        for phrase, text in named.items()
        if not any(phrase in other for other in (*taken, *named.keys() - {phrase}))
    ]


def _is_named(column: ColumnOutline, prompt: str) -> bool:
    """Whether the prompt has more than half of the words in the column's name."""
    words, said = _phrase(str(column.label)).split(), _phrase(prompt).split()
    return 2 * sum(word in said for word in words) > len(words)


def _phrase(text: str) -> str:
    """Return the words in lower case and without a plural's s, with a space around each."""
    words = (word.casefold() for word in _WORD.findall(text))
    return f" {' '.join(word.removesuffix('s') if len(word) > 3 else word for word in words)} "
