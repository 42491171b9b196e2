"""Finds and fills `${NAME}` and `${NAME:-default}` placeholders."""

import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"\$\{([A-Za-z_][\w.-]*)(?::-((?:[^${}]|\$(?!\{)|\$\{[\w.-]+\})*+))?\}")


def names(text: str) -> tuple[str, ...]:
    """Return each name that `text` could take a value from, once and in order."""
    found: list[str] = []
    for name, default in _PLACEHOLDER.findall(text):
        found += (name, *names(default)) if default else (name,)
    return tuple(dict.fromkeys(found))


def expand(
    text: str, values: Mapping[str, str], *, defaults: bool = False
) -> tuple[str, tuple[str, ...]]:
    """Fill `text` in one pass. Returns the result and the names that had no value.

    A placeholder with no value stays as it is. With `defaults`, a name that is unset or empty takes
    its `:-` default, as in a shell.
    """
    missing: list[str] = []

    def fill(match: re.Match[str]) -> str:
        name, default = match.groups()
        value = values.get(name)
        if defaults and default is not None and not value:
            value, unfilled = expand(default, values)
            missing.extend(unfilled)
        if value is None:
            missing.append(name)
            return match[0]
        return value

    return _PLACEHOLDER.sub(fill, text), tuple(dict.fromkeys(missing))
