"""Summarises pandas, polars and Arrow tables. No table is ever copied whole."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...agent.tools.python_functions.libraries import library
from ...errors import NotFoundError
from ...system.secrets import MASK
from .columns import SAMPLE_ROWS, Column, headings, read_column
from .frames import as_frame
from .samples import cell_text, holds_text, names_secret, sample

PROFILED = (30, 10)
"""The first and the last columns get statistics. The last are the ones most recently added."""
MOST_NAMED = 500
MOST_COMMON = 4
NAME_LENGTH = 60


def describe_table(table: Any, wanted: Sequence[str], *, secret: bool) -> str:
    """Describe a table and its columns. With `secret`, all of its text is withheld."""
    frame = as_frame(table)
    columns = headings(frame)
    named = [(str(label), kind) for label, kind in columns]
    chosen = _choose([name for name, _ in named], wanted)
    lines = [_index(frame.index)] if library(table, "pandas.DataFrame", "pandas.Series") else []
    lines.append(f"column: type; nulls; range or commonest values; first {SAMPLE_ROWS} rows")
    for at in chosen:
        label, kind = columns[at]
        facts = _facts(read_column(frame, at), len(frame), secret or names_secret(label))
        lines.append(f"{str(label)[:NAME_LENGTH]}: {kind[:80]}; {facts}")
    others = sorted(set(range(len(named))) - set(chosen))
    if others and not wanted:
        lines.append("Other columns, which Inspect describes when given `columns`:")
        lines += _by_type([named[at] for at in others])
    return "\n".join(lines)


def _choose(names: list[str], wanted: Sequence[str]) -> list[int]:
    for name in wanted:
        if name not in names:
            raise NotFoundError("column", name, names)
    places = [at for at, name in enumerate(names) if not wanted or name in wanted]
    first, last = PROFILED
    return places if len(places) <= first + last else places[:first] + places[-last:]


def _by_type(columns: Sequence[tuple[str, str]]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name, kind in columns[:MOST_NAMED]:
        groups.setdefault(kind, []).append(name[:NAME_LENGTH])
    more = [f"… and {len(columns) - MOST_NAMED:,} more"] if len(columns) > MOST_NAMED else []
    return [f"{kind}: {', '.join(names)}" for kind, names in groups.items()] + more


def _index(index: Any) -> str:
    names = ", ".join(str(name) for name in index.names if name is not None)
    first = list(index[:SAMPLE_ROWS])
    withheld = names_secret(tuple(index.names)) and any(map(holds_text, first))
    facts = [
        f"index: {type(index).__name__} {names}",
        f"starts {MASK if withheld else sample(first)}",
    ]
    for level in map(index.get_level_values, range(index.nlevels)):
        ordered = level.dtype.kind in "iufmM" or library(level, "pandas.PeriodIndex")
        if ordered and len(level) > SAMPLE_ROWS and not library(level, "pandas.RangeIndex"):
            facts.append(f"{cell_text(level.min())} to {cell_text(level.max())}")
    return "; ".join(facts)


def _facts(column: Column, length: int, secret: bool) -> str:
    if secret and any(map(holds_text, (*column.first, *column.spread))):
        return f"{column.nulls:,} null; {MASK}"
    first = ", ".join(map(cell_text, column.first))
    return f"{column.nulls:,} null; {_values(column, length)}; {first}"


def describe_values(column: Column, length: int, secret: bool) -> str:
    return MASK if secret else f"{column.nulls:,} null; {_values(column, length)}"


def _values(column: Column, length: int) -> str:
    if column.span:
        return " to ".join(map(cell_text, column.span))
    return _commonest(column.spread, length - column.nulls)


def _commonest(values: list[Any], among: int) -> str:
    """Describe the commonest values.

    The values are counted, and not their text, which is cut short or only names a type.
    """
    sampled = f" in a sample of {len(values):,}" if len(values) < among else ""
    try:
        counts = Counter(values)
    except TypeError:  # lists, dicts and arrays
        kinds = Counter(type(value).__name__ for value in values).most_common(MOST_COMMON)
        return f"types{sampled}: {', '.join(f'{kind} ({count:,})' for kind, count in kinds)}"
    common = (f"{cell_text(value)} ({count:,})" for value, count in counts.most_common(MOST_COMMON))
    return ", ".join([f"{len(counts):,} distinct{sampled}", *common])
