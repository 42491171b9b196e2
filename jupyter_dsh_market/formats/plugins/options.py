"""Reads the options that a plugin asks its user for, and the plugins that it depends on."""

from collections.abc import Iterator
from typing import Any

from ...system.secrets import is_secret_name
from ..records import Dependency, Option
from ..text.values import flag, keyword, listed, number, slug, table, text, texts

_TYPES: dict[str, Any] = {
    **{name: name for name in ("string", "number", "boolean", "directory", "file")},
    "integer": "number",
}
_KEYS = (
    *("type", "title", "description", "sensitive", "required", "default", "multiple"),
    *("min", "max"),
)
_SECRET_TYPES = ("secret", "password")


def user_config(declared: Any) -> Iterator[Option]:
    """Read the options in Claude's `userConfig`."""
    for name, value in table(declared).items():
        keys = table(value)
        yield Option(
            name,
            _TYPES.get(keyword(keys.get("type")), "string"),
            title=text(keys.get("title")),
            description=text(keys.get("description")),
            sensitive=flag(keys.get("sensitive"), keyword(keys.get("type")) in _SECRET_TYPES),
            required=flag(keys.get("required")),
            default=keys.get("default"),
            multiple=flag(keys.get("multiple")),
            minimum=number(keys.get("min")),
            maximum=number(keys.get("max")),
        )


def user_config_faults(declared: Any) -> Iterator[tuple[str, str]]:
    """Yield a message and a remedy for each part of a `userConfig` that is not understood."""
    if declared and not isinstance(declared, dict):
        yield "`userConfig` is not an object.", "Map each option's name to its keys."
    for name, keys in table(declared).items():
        if not isinstance(keys, dict):
            yield f"The option {name} is not an object.", 'Write {"type": "string"}.'
            continue
        if "type" in keys and keyword(keys["type"]) not in _TYPES:
            remedy = f"Write one of {', '.join(_TYPES)}. A secret is marked `sensitive`."
            yield f"The option {name} has the unknown type {keys['type']!r}.", remedy
        for key in keys:
            if key not in _KEYS:
                remedy = f"Its keys are {', '.join(_KEYS)}."
                yield f"The key `{key}` of the option {name} has no effect here.", remedy


def variables(schema: Any) -> Iterator[Option]:
    """Read Cursor's `variables`. That is a JSON Schema, which has no agreed mark for secrets."""
    required = set(texts(table(schema).get("required")))
    for name, value in table(table(schema).get("properties")).items():
        keys = table(value)
        is_marked = flag(keys.get("writeOnly")) or keys.get("format") == "password"
        translated = {
            **keys,
            "sensitive": is_marked or is_secret_name(name),
            "required": name in required,
            "multiple": keys.get("type") == "array",
            "min": keys.get("minimum"),
            "max": keys.get("maximum"),
        }
        yield from user_config({name: translated})


def dependencies(declared: Any) -> Iterator[Dependency]:
    for item in listed(declared):
        keys = item if isinstance(item, dict) else {"name": item}
        name, _, source = text(keys.get("name")).partition("@")
        if slug(name):
            source = slug(keys.get("marketplace") or source)
            yield Dependency(slug(name), text(keys.get("version")), source)
