"""Holds the permission rules that the user has added, and the folders where they were typed."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...errors import DshError
from ...formats.components.tool_rules import permission_lists
from ...system.files import preferences
from ..types.permissions import Anchor
from .rules import Behavior, PermissionRule, parse_rule

_RULES, _ANCHORS = "permissions", "permission_anchors"


class AddedRules:
    """Reads and changes the rules in `data`, which has the format of preferences.json."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data
        file = str(preferences().path)
        self.rules = permission_lists(data, file)
        self._anchors: dict[str, list[list[str]]] = data.get(_ANCHORS, {})
        if not (isinstance(self._anchors, dict) and all(map(_are_pairs, self._anchors.values()))):
            raise DshError(f"`{_ANCHORS}` in {file} does not list folders.", "Fix that file.")

    def anchors(self, behavior: Behavior, rule: PermissionRule) -> tuple[Anchor, ...]:
        pairs = self._anchors.get(f"{behavior} {rule}", ())
        return tuple(Anchor(Path(folder), Path(project)) for folder, project in pairs)

    def add(self, behavior: Behavior, rule: PermissionRule, anchors: Iterable[Anchor]) -> None:
        self._store(behavior, dict.fromkeys([*self.rules[behavior], str(rule)]))
        anchors = dict.fromkeys([*self.anchors(behavior, rule), *anchors])
        if rule.is_relative and anchors:
            self._anchors[f"{behavior} {rule}"] = [list(map(str, each)) for each in anchors]
            self._data[_ANCHORS] = self._anchors

    def remove(self, behavior: Behavior, text: str) -> None:
        self._store(behavior, (each for each in self.rules[behavior] if each != text))
        self._anchors.pop(f"{behavior} {parse_rule(text)}", None)

    def _store(self, behavior: Behavior, texts: Iterable[str]) -> None:
        self.rules = {**self.rules, behavior: list(texts)}
        self._data[_RULES] = {key: rules for key, rules in self.rules.items() if rules}
        for key in [key for key in self._data if key != _RULES and key.lower() == _RULES]:
            del self._data[key]


def _are_pairs(pairs: object) -> bool:
    return isinstance(pairs, list) and all(
        isinstance(pair, list) and [type(each) for each in pair] == [str, str] for pair in pairs
    )
