"""Tells the model what it needs for its next try, after its code has failed."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from ...agent.tools.python_functions.libraries import library
from ...errors import listed
from ...system.secrets import redact
from .columns import Column, headings, read_column
from .frames import as_frame, is_table, shape
from .samples import names_secret
from .tables import describe_values

MOST_TABLES = 3
MOST_COLUMNS = 6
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
        yield from (_columns(name, variables[name], missing) for name in used)
    elif isinstance(error, TypeError | ValueError | IndexError | AttributeError):
        for name in used:
            yield from _contents(name, variables[name], code)


def _missing_column(error: BaseException) -> str | None:
    """Returns the name that was looked for, or None if the error is of another kind."""
    if isinstance(error, KeyError) or type(error).__name__ == "ColumnNotFoundError":
        return str(error.args[0]) if error.args else ""
    if isinstance(error, AttributeError) and is_table(error.obj):
        return error.name if len(shape(error.obj)) == 2 else None
    return None


def _columns(name: str, table: Any, missing: str) -> str:
    if len(table.shape) < 2:
        return ""
    labels = [label for label, _ in headings(table)]
    folded = {str(label).strip().casefold(): label for label in labels}
    wanted = missing.strip().casefold()
    near = get_close_matches(wanted, folded, n=1)
    near = near or [each for each in folded if len(each) > 2 and wanted.startswith(each)]
    is_wrong = near and missing not in labels
    guess = f" Did you mean {name}[{folded[near[0]]!r}]?" if is_wrong else ""
    if is_wrong and str(folded[near[0]]) != str(folded[near[0]]).strip():
        guess += " The space inside the quotes is part of the name."
    return f"The columns of {name} are: {listed(map(repr, labels))}.{guess}"


def _contents(name: str, table: Any, code: str) -> Iterator[str]:
    """Describes the columns that the code names. If it names none, it gives each one's type."""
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
        if not secret and library(table, "pandas.DataFrame") and _holds_numbers_as_text(column):
            digits = f"{selected}.astype(str).str.replace(r'[,$%]', '', regex=True)"
            yield f"To get numbers, use: pd.to_numeric({digits}, errors='coerce')"
    if not named:
        kinds = (f"{label!r} ({kind})" for label, kind in columns)
        yield f"The columns of {name} are: {listed(kinds)}."


def _holds_numbers_as_text(column: Column) -> bool:
    texts = (each for each in column.spread if isinstance(each, str))
    return 2 * sum(bool(_NUMBER.fullmatch(each.strip())) for each in texts) > len(column.spread)


def _is_named(label: str, code: str) -> bool:
    return bool(re.search(rf"""["'.]{re.escape(label)}(?![\w(])""", code))
