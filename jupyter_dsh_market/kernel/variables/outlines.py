"""Describes an attached table to a small model, by its columns and with no statistics."""

from collections.abc import Iterator
from typing import Any

from ...agent.types.content import AttachedVariable
from ...errors import listed
from ...system.secrets import redact
from .columns import headings, read_column
from .frames import is_table, shape
from .samples import brief, cell_text, names_secret

MOST_CATEGORIES = 8
MOST_COLUMNS = 40
TEXT_TYPES = ("str", "object", "categor", "large_string", "enum", "dictionary")


def with_outline(origin: str, summary: str, name: str, value: Any) -> AttachedVariable:
    """Anything but a table with columns is its own outline."""
    try:
        if is_table(value) and len(shape(value)) == 2:
            kind = brief(value).partition(" ")[0].replace(".", " ")
            labels = listed(repr(label) for label, _ in headings(value))
            outline = redact(f"The {kind} `{name}` has the columns [{labels}].")
            categories = {} if names_secret(name) else dict(_categories(value))
            return AttachedVariable(
                origin, summary, name=name, brief=outline, categories=categories
            )
    except Exception:  # A user's subclass of a table can raise anything.
        pass
    return AttachedVariable(origin, summary, name=name, brief=summary)


def _categories(table: Any) -> Iterator[tuple[str, list[str]]]:
    for at, (label, kind) in enumerate(headings(table)[:MOST_COLUMNS]):
        if kind.lower().startswith(TEXT_TYPES) and not names_secret(label):
            values = {each for each in read_column(table, at).spread if isinstance(each, str)}
            if 0 < len(values) <= MOST_CATEGORIES:
                yield redact(str(label)), [redact(cell_text(each)) for each in sorted(values)]
