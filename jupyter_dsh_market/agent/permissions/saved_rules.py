"""The rules that the user has added, to one kernel or to all, and where each was typed."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...errors import DshError
from ...system.files import preferences
from .anchors import Anchor
from .rules import Behavior, PermissionRule

_RULES, _ANCHORS = "permissions", "permission_anchors"


class AddedRules:
    """A view of plain data, as preferences.json holds it."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data
        self.rules: dict[str, list[str]] = data.get(_RULES, {})
        self._anchors: dict[str, list[list[str]]] = data.get(_ANCHORS, {})
        if not (_lists_of(self.rules, _is_text) and _lists_of(self._anchors, _is_pair)):
            cause = f"The permissions in {preferences().path} are not lists of rules."
            raise DshError(cause, "Mend that file.")

    def anchors(self, behavior: Behavior, rule: PermissionRule) -> tuple[Anchor, ...]:
        pairs = self._anchors.get(f"{behavior} {rule}", ())
        return tuple(Anchor(Path(folder), Path(project)) for folder, project in pairs)

    def add(self, behavior: Behavior, rule: PermissionRule, anchors: Iterable[Anchor]) -> None:
        self._list(behavior, dict.fromkeys([*self.rules.get(behavior, []), str(rule)]))
        if rule.is_relative and (held := dict.fromkeys([*self.anchors(behavior, rule), *anchors])):
            self._anchors[f"{behavior} {rule}"] = [list(map(str, each)) for each in held]
            self._data[_ANCHORS] = self._anchors

    def remove(self, behavior: Behavior, text: str) -> None:
        self._list(behavior, (each for each in self.rules.get(behavior, []) if each != text))
        self._anchors.pop(f"{behavior} {text}", None)

    def _list(self, behavior: Behavior, texts: Iterable[str]) -> None:
        self.rules = self._data[_RULES] = {**self.rules, behavior: list(texts)}


def _lists_of(table: object, is_item: Callable[[object], bool]) -> bool:
    return isinstance(table, dict) and all(
        isinstance(items, list) and all(map(is_item, items)) for items in table.values()
    )


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_pair(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_is_text, value))
