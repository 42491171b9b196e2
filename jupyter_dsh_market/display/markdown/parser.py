"""Builds a parser for CommonMark with tables and formulas, as models write them."""

import re
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

from .formulas import read_formula, read_formula_lines
from .table_rows import hide_bars, restore_bars

_SAFE_LINK = re.compile(r"https?://|mailto:|[^:]*$", re.IGNORECASE)


def new_parser() -> MarkdownIt:
    parser = MarkdownIt("js-default")  # This preset treats HTML as text.
    parser.validateLink = lambda url: bool(_SAFE_LINK.match(url))  # type: ignore[method-assign]
    parser.core.ruler.before("block", "hide_bars", hide_bars)
    parser.core.ruler.after("block", "restore_bars", restore_bars)
    parser.block.ruler.before("lheading", "formula", read_formula_lines, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", read_formula)
    parser.inline.ruler.at("emphasis", _read_emphasis)
    return parser


def _read_emphasis(state: StateInline, silent: bool) -> bool:
    """Accept bold in Chinese text, which lacks the space that CommonMark needs by punctuation."""
    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    marks = state.src[start : state.pos]
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if marks.startswith("**") and {east_asian_width(before), east_asian_width(after)} & {"W", "F"}:
        for delimiter in state.delimiters[-len(marks) :]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True
