"""Reads the fields of a form from its JSON Schema, and checks what the user types."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

from ..agent.types.frontend import Form
from ..formats.validation import validator

_BOOLEANS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_LIMITS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "minLength": "needs {} or more characters",
    "maxLength": "takes {} or fewer characters",
    "format": "is not a valid {}",
    "pattern": "has to match {}",
    "minItems": "needs {} or more items",
    "maxItems": "takes {} or fewer items",
}


@dataclass(frozen=True)
class Field:
    """One question of a form."""

    name: str
    schema: Mapping[str, Any]
    required: bool

    @property
    def title(self) -> str:
        return str(self.schema.get("title") or self.name)

    @property
    def description(self) -> str:
        return str(self.schema.get("description", ""))

    @property
    def kind(self) -> str:
        return str(self.schema.get("type", "string"))

    @property
    def hidden(self) -> bool:
        return bool(self.schema.get("writeOnly"))

    @property
    def default(self) -> Any:
        return self.schema.get("default")

    @property
    def defaults(self) -> list[Any]:
        """Return the values that are selected when the form opens."""
        if self.default is None:
            return []
        return list(self.default) if isinstance(self.default, list | tuple) else [self.default]

    @property
    def default_text(self) -> str:
        return "" if self.hidden else ", ".join(map(str, self.defaults))

    @property
    def choices(self) -> dict[Any, str]:
        """Map each value that can be chosen to its label."""
        schema = self._item
        titled = schema.get("oneOf") or schema.get("anyOf") or ()
        values = schema.get("enum") or schema.get("examples") or ()
        return dict(zip(values, map(str, schema.get("enumNames") or values), strict=False)) | {
            each["const"]: str(each.get("title", each["const"]))
            for each in titled
            if "const" in each
        }

    @property
    def is_open(self) -> bool:
        """Return whether an answer may be something other than the choices."""
        alternatives = self._item.get("oneOf") or self._item.get("anyOf")
        if alternatives:
            return any("const" not in each for each in alternatives)
        return "enum" not in self._item

    @property
    def keys(self) -> dict[str, Any]:
        """Give each choice a number or letter to type, which cannot be mistaken for a value."""
        choices = self.choices
        if not any(re.search(r"\d", f"{value} {label[:1]}") for value, label in choices.items()):
            return {str(n): value for n, value in enumerate(choices, 1)}
        letters = dict(zip(ascii_lowercase, choices, strict=False))
        return {} if letters.keys() & self._names.keys() else letters

    @property
    def prompt(self) -> str:
        hints = {"boolean": " (y/n)", "array": " (separate with commas)"}
        default = f" [{self.default_text}]" if self.default_text else ""
        return f"{self.title}{hints.get(self.kind, '')}{default}: "

    def parse(self, text: str, keys: Mapping[str, Any] = {}) -> Any:
        """Return the value that `text` stands for, or raise a ValueError that says what is wrong.

        Empty text gives the default, or None. `keys` are the short names that the user was shown.
        """
        text = text.strip()
        if not text:
            return self.check(None) if self.default is None else self.default
        return self.check(
            self.items(text, keys) if self.kind == "array" else self._value(text, keys)
        )

    def items(self, text: str, keys: Mapping[str, Any] = {}) -> list[Any]:
        """Split `text` at its commas, except for those that are part of a choice's name."""
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        parts = re.findall(rf"\s*({names}|[^,]*)\s*(?:,|$)", text, re.IGNORECASE)
        return [self._value(part.strip(), keys) for part in parts if part.strip()]

    def check(self, value: Any) -> Any:
        """Return `value` if it is valid, and raise a ValueError otherwise."""
        if value is None and self.required:
            raise ValueError(f"{self.title} needs an answer.")
        if problem := _broken_limit(self.schema, value):
            raise ValueError(f"{self.title} {problem}.")
        for item in value if isinstance(value, list) else ():
            if problem := _broken_limit(self._item, item):
                raise ValueError(f"Each of {self.title} {problem}.")
        return value

    @property
    def _item(self) -> Mapping[str, Any]:
        item: Mapping[str, Any] = self.schema.get("items", self.schema)
        return item

    @property
    def _names(self) -> dict[str, Any]:
        """Map each choice's label and value to the value. Case matters only to break a tie."""
        choices = self.choices
        exact = {label: value for value, label in choices.items()} | {str(v): v for v in choices}
        return {name.lower(): value for name, value in exact.items()} | exact

    def _value(self, text: str, keys: Mapping[str, Any]) -> Any:
        known = {**keys, **self._names}
        for spelling in (text, text.lower()):
            if spelling in known:
                return known[spelling]
        if not self.is_open:
            raise ValueError(f"{self.title} must be one of the choices.")
        kind = self._item.get("type")
        if kind == "boolean":
            if text.lower() not in _BOOLEANS:
                raise ValueError(f"{self.title} must be yes or no.")
            return _BOOLEANS[text.lower()]
        return self._number(text, kind == "integer") if kind in ("integer", "number") else text

    def _number(self, text: str, whole: bool) -> float:
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := int(text) if whole else float(text)):
                return number
        raise ValueError(f"{self.title} must be a {'whole ' * whole}number.")


def fields(form: Form) -> list[Field]:
    required = form.schema.get("required", ())
    properties = form.schema.get("properties", {})
    return [Field(name, schema, name in required) for name, schema in properties.items()]


def _broken_limit(schema: Mapping[str, Any], value: Any) -> str:
    """Describe the limit that `value` breaks. The value is left out, since it may be a secret."""
    for keyword, wording in _LIMITS.items():
        if keyword in schema and not _satisfies(keyword, schema[keyword], value):
            return wording.format(schema[keyword])
    return ""


def _satisfies(keyword: str, limit: Any, value: Any) -> bool:
    try:
        return bool(validator({keyword: limit}, check_formats=True).is_valid(value))
    except (TypeError, re.error):  # The form's sender checks a limit that Python cannot read.
        return True
