"""Reads permission rules, as settings files, a hook's `if` and a list of tools write them."""

import re
from collections.abc import Mapping
from typing import Any

from ...errors import DshError
from ..text.globs import check_pattern

FAMILIES = {
    "Glob": "Read", "Grep": "Read", "Read": "Read",
    "Edit": "Edit", "NotebookEdit": "Edit", "Write": "Edit",
}  # fmt: skip
"""Maps each tool that takes a path to the tool whose permission rules cover it."""

_RULE = re.compile(r"([\w*.:-]+)(?:\((.*)\))?", re.DOTALL)
_FOLDERS_KEY = "additionalDirectories"
_LOOKS_LIKE_RULE = re.compile(r"[A-Z]\w*(\(.*\))?|mcp__.*", re.DOTALL)


def permission_lists(settings: Mapping[str, Any], file: str) -> dict[str, list[str]]:
    """Return the `allow`, `ask` and `deny` lists in a settings file's `permissions`.

    Keys match in any letter case. Raises DshError if the lists are malformed, or if rules stand
    under another key, where they would silently do nothing.
    """
    lists: dict[str, list[str]] = {"allow": [], "ask": [], "deny": []}
    remedy = 'Write them as {"permissions": {"deny": ["Bash(rm *)"]}}.'
    malformed = DshError(f"The permissions in {file} are not lists of rules.", remedy)
    for section, table in settings.items():
        if section.lower() in ("ask", "deny", "permission") and table:
            raise DshError(f'The rules under "{section}" in {file} would do nothing.', remedy)
        if section.lower() != "permissions":
            continue
        if not isinstance(table, dict):
            raise malformed
        for key, rules in table.items():
            is_list = isinstance(rules, list) and all(isinstance(rule, str) for rule in rules)
            if key.lower() in lists:
                if not is_list:
                    raise malformed
                lists[key.lower()] += rules
            elif is_list and key != _FOLDERS_KEY and any(map(_LOOKS_LIKE_RULE.fullmatch, rules)):
                raise DshError(f'The rules under "{key}" in {file} would do nothing.', remedy)
    return lists


def split_rule(text: str) -> tuple[str, str]:
    """Return a rule's tool and its specifier, which is empty if the rule covers every call."""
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
