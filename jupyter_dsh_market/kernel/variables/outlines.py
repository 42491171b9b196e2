"""Outlines the user's tables for a small model."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

from ...agent.tools.python_functions.libraries import library
from ...agent.types.outlines import ColumnOutline, Outline
from .columns import headings, read_column
from .frames import is_table, shape
from .hints import conversion_to_numbers
from .samples import brief, names_secret

MOST_TABLES = 3
MOST_COLUMNS = 40
"""Only this many columns of a table have their values read."""
MOST_TEXTS = 1_000
LONGEST_TEXT = 80
TEXT_TYPES = ("str", "object", "categor", "large_string", "enum", "dictionary")


def newest_outlines(variables: Mapping[str, Any]) -> list[Outline]:
    """Outline the newest tables by the names of their columns, without reading any data."""
    found = (outline(*each, with_values=False) for each in reversed([*variables.items()]))
    return list(islice(filter(None, found), MOST_TABLES))


def outline(name: str, value: Any, *, with_values: bool = True) -> Outline | None:
    """Return the outline of a table that has columns, and None for any other value."""
    try:
        if not is_table(value) or len(shape(value)) != 2:
            return None
        read = MOST_COLUMNS if with_values and not names_secret(name) else 0
        columns = [
            _text_column(name, value, at, label)
            if at < read and kind.lower().startswith(TEXT_TYPES) and not names_secret(label)
            else ColumnOutline(label)
            for at, (label, kind) in enumerate(headings(value))
        ]
        return Outline(name, brief(value).partition(" ")[0].replace(".", " "), columns)
    except Exception:  # A user's subclass of a table can raise anything.
        return None


def _text_column(name: str, table: Any, at: int, label: object) -> ColumnOutline:
    column = read_column(table, at)
    counts = Counter(each for each in column.spread if isinstance(each, str))
    texts = [text for text, _ in counts.most_common(MOST_TEXTS)]
    is_pandas = library(table, "pandas.DataFrame")
    conversion = conversion_to_numbers(f"{name}[{label!r}]", column) if is_pandas else ""
    is_prose = any(len(text) > LONGEST_TEXT for text in texts[:1])
    return ColumnOutline(label, () if is_prose else texts, conversion)
