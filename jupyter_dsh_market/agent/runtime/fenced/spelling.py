"""Corrects a column or a value that a block spells differently from the table.

A small model writes `'Japan'` for `'japan'`, and writes it again after it has been told. The
correction is made before the block becomes a call, so hooks and the user see the code that runs.
"""

import ast
import re
from collections.abc import Iterable, Sequence

from ...types.content import Result
from ...types.outlines import Outline
from .blocks import parse

_MISSING = re.compile(r"^KeyError: '(.+)'$", re.MULTILINE)
_COMPARISON = re.compile(
    r"""(?P<start>\[["'](?P<label>[^"'\n]+)["']\] *[=!]= *)["'](?P<value>[^"'\n]+)["']"""
)


def respelled(code: str, tables: Sequence[Outline], results: Sequence[Result]) -> str:
    """`results` are those of the turn's earlier blocks. One that ran may have changed a table."""
    if not all(each.is_error for each in results):
        return code
    columns = {str(column.label): column.texts for table in tables for column in table.columns}
    for missing in (name for each in results for name in _MISSING.findall(each.text)):
        if meant := _only(each for each in columns if _letters(each) == _letters(missing)):
            for quoted in (f"'{missing}'", f'"{missing}"'):
                code = code.replace(quoted, repr(meant))

    def correct_value(found: re.Match[str]) -> str:
        texts, value = columns.get(found["label"], ()), found["value"].strip().casefold()
        meant = _only(each for each in texts if each.strip().casefold() == value)
        return f"{found['start']}{meant!r}" if meant and meant != found["value"] else found[0]

    return code if _may_change_text(code) else _COMPARISON.sub(correct_value, code)


def _may_change_text(code: str) -> bool:
    """Code that cleans a column first is right to compare it with the clean value."""
    return any(
        (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store))
        or (isinstance(node, ast.Attribute) and node.attr in ("str", "replace", "map", "apply"))
        for node in ast.walk(parse(code))
    )


def _only(candidates: Iterable[str]) -> str:
    found = list(candidates)
    return found[0] if len(found) == 1 else ""


def _letters(label: str) -> str:
    return re.sub(r"[\s_.-]", "", label).casefold()
