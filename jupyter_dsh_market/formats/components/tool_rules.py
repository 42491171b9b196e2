"""The syntax of a permission rule, as in a hook's `if` and in a list of tools."""

import re

from ...errors import DshError
from ..text.globs import check_pattern

FAMILIES = {
    "Glob": "Read", "Grep": "Read", "Read": "Read",
    "Edit": "Edit", "NotebookEdit": "Edit", "Write": "Edit",
}  # fmt: skip
"""The rule that speaks for each tool that takes a path."""

_RULE = re.compile(r"([\w*.:-]+)(?:\((.*)\))?", re.DOTALL)


def split_rule(text: str) -> tuple[str, str]:
    """Its tool, and its specifier, which is empty if it means every call."""
    found = _RULE.fullmatch(text.strip())
    if not found or (found[2] is not None and not found[2].strip()):
        raise DshError(
            f"{text!r} is not a permission rule.",
            'A rule is Tool or Tool(specifier), such as Python or "Bash(git status *)". '
            "Put quotes around one that has spaces.",
        )
    specifier = (found[2] or "").strip(" \t\n")
    if found[1] in FAMILIES:
        check_pattern(specifier)
    return found[1], "" if specifier == "*" else specifier
