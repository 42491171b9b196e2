"""What a small model is told of the user's tables, in place of their summaries.

An outline has no statistics, which such a model would take for the answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .content import Passage

FEW_VALUES = 8
"""A column with at most this many different texts is described by all of them."""


@dataclass(frozen=True)
class ColumnOutline:
    label: object
    texts: Sequence[str] = ()
    """The different texts in a sample of the column, commonest first."""
    as_numbers: str = ""
    """The code that converts the column, if it holds numbers as text."""


@dataclass(frozen=True)
class Outline:
    name: str
    kind: str
    """The type of the table, such as `pandas DataFrame`."""
    columns: Sequence[ColumnOutline]


@dataclass(frozen=True)
class OutlinedPassage(Passage):
    """A passage about variables, with the outlines of its tables. A recording keeps no outline."""

    outlines: Sequence[Outline] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class AttachedVariable(OutlinedPassage):
    """The summary of a variable that a prompt attaches."""

    name: str = ""
