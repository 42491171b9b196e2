"""Markdown rules that keep the last cells of a table row that has too many `|` characters."""

import re

from markdown_it.rules_core import StateCore

from .formulas import verbatim_spans

_HIDDEN = "\0"  # The parser has already replaced any null character in the text.
_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:|>\s]+")


def hide_bars(state: StateCore) -> None:
    """Hide the bars in formulas and code. Any bars still left over stay in the last cell."""
    if "|" not in state.src:
        return
    lines, width = state.src.split("\n"), 0
    for index, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        heading = _RULE.fullmatch(following)
        width = len(_dividers(following)) + 1 if heading else width if line.strip() else 0
        if width and "|" in line:
            line = _hide_in_spans(line, crowded=len(_dividers(line)) >= width)
            for at in () if heading else _dividers(line)[width - 1 :]:
                line = line[:at] + _HIDDEN + line[at + 1 :]
            lines[index] = line
    state.src = "\n".join(lines)


def restore_bars(state: StateCore) -> None:
    for token in state.tokens:
        token.content = token.content.replace(_HIDDEN, "|")


def _dividers(row: str) -> list[int]:
    """Return the positions of the bars in a row, except those at its two ends."""
    start, end = len(row) - len(row.lstrip("> \t")), len(row.rstrip())
    return [bar.start() for bar in _BAR.finditer(row, start + 1, end - 1)]


def _hide_in_spans(row: str, *, crowded: bool) -> str:
    for span in verbatim_spans(row):
        text = _BAR.sub(_HIDDEN, span[0]) if crowded else span[0]
        if text[0] != "`" and text.count("\\|") % 2 == 0:  # This is a TeX norm, not an escape.
            text = text.replace("\\|", f"\\{_HIDDEN}")
        row = row[: span.start()] + text + row[span.end() :]
    return row
