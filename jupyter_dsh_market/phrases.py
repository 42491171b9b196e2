"""Lists, counts and shortens things for a message, in the same way in every layer."""

from collections.abc import Iterable

LISTING_LENGTH = 1_500


def listed(names: Iterable[str]) -> str:
    """Join as many names as a message has room for, and count the rest."""
    names, room = list(names), LISTING_LENGTH
    shown = [name for name in names if (room := room - len(name) - 2) >= 0]
    rest = len(names) - len(shown)
    return ", ".join([*shown, f"and {rest:,} more"] if rest else shown)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def without_middle(text: str, length: int) -> str:
    """Keep only the start and the end of a text that is longer than `length`."""
    half = length // 2
    return text if len(text) <= length else f"{text[:half]}\n[…]\n{text[-half:]}"
