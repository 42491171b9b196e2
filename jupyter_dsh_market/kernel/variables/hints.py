"""Tells the model what it needs for its next try, after its code has failed."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from ...agent.tools.python_functions.libraries import library
from ...phrases import listed
from ...system.secrets import redact
from .columns import Column, headings, read_column
from .frames import as_frame, is_table, shape
from .samples import names_secret
from .tables import describe_values

MOST_TABLES = 3
MOST_COLUMNS = 6
MOST_CORRECTED = 3
USUAL_IMPORTS = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "pl": "import polars as pl",
    "plt": "import matplotlib.pyplot as plt",
    "sns": "import seaborn as sns",
    "stats": "from scipy import stats",
}
_NUMBER = re.compile(r"-?\$?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?%?")
"""It does not match `1,5`, in which the comma is a decimal point."""
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T].+)?")
"""It does not match `1/5/2024`, whose day and month pandas might swap."""


def hint_for(error: BaseException, code: str, variables: Mapping[str, Any]) -> str:
    try:
        return redact("\n".join(filter(None, _hints(error, code, variables))))
    except Exception:  # A user's subclass of a table can raise anything.
        return ""


def _hints(error: BaseException, code: str, variables: Mapping[str, Any]) -> Iterator[str]:
    words = dict.fromkeys(re.findall(r"\w+", code))
    used = [word for word in words if is_table(variables.get(word))][:MOST_TABLES]
    if isinstance(error, ModuleNotFoundError):
        own = f", for example with the methods of {used[0]}" if used else ""
        yield f"{error.name} is not installed. Do without it if you can{own}."
    elif isinstance(error, NameError) and error.name in USUAL_IMPORTS:
        yield f"Start with: {USUAL_IMPORTS[error.name]}"
    elif isinstance(error, NameError | FileNotFoundError):
        tables = [name for name, value in variables.items() if is_table(value)]
        yield f"These tables are already loaded: {listed(tables)}." if tables else ""
    elif (missing := _missing_column(error)) is not None:
        for name in used:
            yield _row(name, variables[name], error)
            yield _columns(name, variables[name], missing, code)
    elif isinstance(error, TypeError | ValueError | IndexError | AttributeError):
        for name in used:
            yield from _contents(name, variables[name], code)


def _missing_column(error: BaseException) -> str | None:
    """Return the name that was looked for, or None if the error is of another kind."""
    if isinstance(error, KeyError) or type(error).__name__ == "ColumnNotFoundError":
        return str(error.args[0]) if error.args else ""
    if isinstance(error, AttributeError) and is_table(error.obj):
        return error.name if len(shape(error.obj)) == 2 else None
    return None


def _row(name: str, table: Any, error: BaseException) -> str:
    """Point out a row that was selected as if it were a column."""
    key = error.args[0] if isinstance(error, KeyError) and error.args else None
    if library(table, "pandas.DataFrame") and key in table.index and key not in table.columns:
        return f"{key} labels a row of {name}. To select a row, use {name}.loc[label]."
    return ""


def _columns(name: str, table: Any, missing: str, code: str) -> str:
    if len(table.shape) < 2:
        return ""
    labels = [label for label, _ in headings(table)]
    folded = {str(label).strip().casefold(): label for label in labels}
    wanted = missing.strip().casefold()
    near = get_close_matches(wanted, folded, n=1)
    near = near or [each for each in folded if len(each) > 2 and wanted.startswith(each)]
    columns = f"The columns of {name} are: {listed(map(repr, labels))}."
    if not near or missing in labels:
        return columns
    meant = folded[near[0]]
    guess = f"Did you mean {name}[{meant!r}]?"
    if str(meant) != str(meant).strip():
        guess += " The space inside the quotes is part of the name."
    return f"{columns} {guess} {_corrected(code, _selection(missing), f'[{meant!r}]')}".rstrip()


def _contents(name: str, table: Any, code: str) -> Iterator[str]:
    """Describe the columns that the code names. If it names none, it gives each one's type."""
    if len(table.shape) < 2:
        return
    frame = as_frame(table)
    columns = headings(frame)
    named = [at for at, (label, _) in enumerate(columns) if _is_named(str(label), code)]
    for at in named[:MOST_COLUMNS]:
        label, kind = columns[at]
        secret = names_secret(name) or names_secret(label)
        column, selected = read_column(frame, at), f"{name}[{label!r}]"
        yield f"{selected} is {kind}: {describe_values(column, len(frame), secret)}."
        if secret or not library(table, "pandas.DataFrame"):
            continue
        for goal, convert in (("numbers", conversion_to_numbers), ("dates", _conversion_to_dates)):
            if converted := convert(selected, column):
                corrected = _corrected(code, _selection(label, re.escape(name)), converted)
                yield corrected or f"To get {goal}, use: {converted}"
    if not named:
        kinds = (f"{label!r} ({kind})" for label, kind in columns)
        yield f"The columns of {name} are: {listed(kinds)}."


def conversion_to_numbers(selected: str, column: Column) -> str:
    """Return pandas code that converts the `selected` column, if it holds numbers as text."""
    texts = (each.strip() for each in column.spread if isinstance(each, str))
    numbers = [each for each in texts if _NUMBER.fullmatch(each)]
    if 2 * len(numbers) <= len(column.spread):
        return ""
    signs = [sign for sign in ",$%" if any(sign in each for each in numbers)]
    stripped = "".join(f".str.replace({sign!r}, '')" for sign in signs)
    is_mixed = signs and not all(isinstance(each, str) for each in column.spread)
    return (
        f"pd.to_numeric({selected}{'.astype(str)' if is_mixed else ''}{stripped}, errors='coerce')"
    )


def _conversion_to_dates(selected: str, column: Column) -> str:
    are_dates = [isinstance(each, str) and _DATE.fullmatch(each) for each in column.spread]
    return f"pd.to_datetime({selected})" if are_dates and all(are_dates) else ""


def _selection(label: object, table: str = "") -> str:
    """Return a pattern for code that reads a column, as opposed to assigning it."""
    return rf"""{table}\[(["']){re.escape(str(label))}\1\](?!\s*=[^=]|\.str\b)"""


def _corrected(code: str, wrong: str, right: str) -> str:
    """Return the first lines that hold the pattern `wrong`, with `right` in its place."""
    lines = (line.strip() for line in code.splitlines() if re.search(wrong, line))
    changed = [re.sub(wrong, lambda _: right, line) for line in lines][:MOST_CORRECTED]
    return "\n".join(["Write this instead:", *changed]) if changed else ""


def _is_named(label: str, code: str) -> bool:
    return bool(re.search(rf"""["'.]{re.escape(label)}(?![\w(])""", code))
