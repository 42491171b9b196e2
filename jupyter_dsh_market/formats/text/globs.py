"""Gitignore patterns, as permission rules and the globs of rules and skills write them."""

import re
from collections.abc import Callable
from functools import lru_cache

from ...errors import DshError


def check_pattern(specifier: str) -> None:
    if "\0" in specifier:
        raise DshError(f"{specifier!r} is not a path.")
    if "\\" in specifier or "[" in specifier:  # any other is valid, and pathspec can stay unloaded
        matcher(specifier)


@lru_cache(maxsize=512)
def matcher(pattern: str) -> Callable[[str], bool]:
    from pathspec import PathSpec

    literal = re.sub(r"^[!#]", r"\\\g<0>", pattern)
    try:
        return PathSpec.from_lines("gitignore", [literal], backend="simple").match_file
    except (ValueError, re.error) as error:
        raise DshError(
            f"{pattern!r} is not a gitignore pattern.", "Separate folders with /, on Windows too."
        ) from error
