"""Keeps a mask from being written in the place of the secret that it hid.

The model sees only masked text, so whatever it writes may hold a mask. An edit of a file or a cell
goes through `restore_secrets`. Anything else that could store text goes through `refuse_masks`.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

from ...errors import DshError
from .masking import map_strings, redact
from .names import MASK

_CAUSE = f"That would write {MASK}, which stands for a secret that you were not shown."


def restore_secrets(original: str, edited: str) -> str:
    """Put the secrets of `original` back into `edited`, an edit of its masked text.

    A secret returns only to a line that the edit left as it was, apart from its indentation. The
    model therefore cannot move a secret into a line of its own making.

    Raises:
        DshError: A line with a mask was changed or added, or it is unclear which secret it hid.
    """
    if MASK not in edited:
        return edited
    hidden: defaultdict[str, deque[str]] = defaultdict(deque)
    for real, masked in zip(original.split("\n"), redact(original).split("\n"), strict=True):
        if MASK in masked:
            hidden[masked.strip()].append(real.strip())
    lines = edited.split("\n")
    places: defaultdict[str, list[int]] = defaultdict(list)
    for number, line in enumerate(lines):
        if MASK in line:
            places[line.strip()].append(number)
    has_secrets = any(real != masked for masked, reals in hidden.items() for real in reals)
    if not has_secrets and MASK in original:  # the text has that word in its own right
        return edited
    for masked, numbers in places.items():
        reals = hidden[masked]
        if len(set(reals)) != 1 and not _in_same_places(original, lines, numbers, len(reals)):
            raise DshError(_CAUSE, "Change only the text around it, with the smallest edit.")
        for number in numbers:
            lines[number] = lines[number].replace(masked, reals[0])
            reals.rotate(-1)
    return "\n".join(lines)


def _in_same_places(original: str, lines: list[str], numbers: list[int], count: int) -> bool:
    """Whether lines that look alike once masked are still in their places.

    They may hide different secrets, so all that lies between them must be unchanged.
    """
    if len(numbers) != count:
        return False
    before = [line.strip() for line in redact(original).split("\n")]
    after = [line.strip() for line in lines]
    old = [number for number, line in enumerate(before) if line == after[numbers[0]]]
    return before[max(old[0] - 1, 0) : old[-1]] == after[max(numbers[0] - 1, 0) : numbers[-1]]


def refuse_masks(arguments: Mapping[str, Any]) -> None:
    """Raise `DshError` if any string in the `arguments` of a call holds a mask."""

    def check(text: str) -> str:
        if MASK in text:
            raise DshError(
                _CAUSE,
                "Have the code read the secret from its file or variable, or use Edit on the text "
                r"around it. If you mean that very word, escape its bracket, as in \x5b.",
            )
        return text

    map_strings(dict(arguments), check)
