"""Notices an answer that gives numbers about a table although no code ran."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from ...agent.types.events import Step
from .columns import headings
from .frames import as_frame, is_table

NOT_COMPUTING = (
    "Inspect",
    "Skill",
    "ToolSearch",
    "TodoWrite",
    "AskUserQuestion",
    "Memory",
    *("TaskCreate", "TaskUpdate", "TaskGet", "TaskList"),
)
SHORTEST_COLUMN = 3
"""A shorter name, such as `a` or `in`, is too likely to be meant as a word."""

_NOT_A_CLAIM = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|^\s*\d+[.)]\s", re.DOTALL | re.MULTILINE)
"""Code, and the numbers of a list."""
_NUMBER = re.compile(r"(?<![A-Za-z_\d])\d")


def uncomputed_table(
    prompt: str, answer: str, steps: Iterable[Step], variables: Mapping[str, Any]
) -> str:
    """Return the table that the prompt names, by itself or by a column, or else nothing."""
    if any(step.status == "done" and step.tool not in NOT_COMPUTING for step in steps):
        return ""
    if not _NUMBER.search(_NOT_A_CLAIM.sub("", answer)):
        return ""
    tables = {name: value for name, value in variables.items() if is_table(value)}
    names = set(re.findall(r"\w+", prompt))
    words = f" {_words(prompt)} "
    by_name = (name for name in tables if name in names)
    by_column = (name for name, table in tables.items() if _names_a_column(words, table))
    return next(by_name, "") or next(by_column, "")


def _names_a_column(words: str, table: Any) -> bool:
    with suppress(Exception):  # A user's subclass of a table can raise anything.
        labels = (_words(str(label)) for label, _ in headings(as_frame(table)))
        return any(len(label) >= SHORTEST_COLUMN and f" {label} " in words for label in labels)
    return False


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
