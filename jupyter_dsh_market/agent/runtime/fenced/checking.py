"""Checks an answer against what the code printed, which a small model can miscopy or ignore."""

import re
from bisect import bisect
from collections.abc import Callable
from decimal import Decimal

from ...types.tool import NO_OUTPUT, Result

MOST_LINES = 3
MOST_CHARACTERS = 200
"""A longer output is a listing, of which an answer may well give only a part."""
MOST_COUNTED = 10
"""An answer may count this far by itself, as in "the 3 shops" or in a numbered list."""

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d{1,3})?")
_BLOCK = re.compile(r"```python\n.*?```", re.DOTALL)
_TWO_DECIMALS = Decimal("0.00501")


def short_output(result: Result) -> str:
    """Return the output, if an answer should give all of it."""
    is_short = len(result.text.splitlines()) <= MOST_LINES and len(result.text) <= MOST_CHARACTERS
    return result.text if is_short and not result.images and result.text != NO_OUTPUT else ""


def states(answer: str, output: str) -> bool:
    """Whether the answer gives the result, with its numbers to two decimals."""
    return _covers(answer, output, lambda printed, stated: abs(printed - stated) <= _TWO_DECIMALS)


def misstates(answer: str, output: str) -> bool:
    """Whether the answer lacks the result, even in a rounded form."""
    return not _covers(answer, output, _rounds_to)


def has_words(answer: str) -> bool:
    """Whether the answer is more than its code again, or a stray fence."""
    return bool(re.search(r"\w", _BLOCK.sub("", answer)))


def invents(answer: str, shown: str) -> bool:
    """Whether the answer has a number that the model was not shown, even allowing for rounding."""
    readings = sorted(_readings(_numbers(shown)))

    def is_known(stated: Decimal) -> bool:
        if stated.as_tuple().exponent == 0 and stated <= MOST_COUNTED:
            return True
        at = bisect(readings, stated)
        return any(_rounds_to(each, stated) for each in readings[max(at - 1, 0) : at + 1])

    return not all(map(is_known, _numbers(answer)))


def _covers(answer: str, output: str, agree: Callable[[Decimal, Decimal], bool]) -> bool:
    """Whether the answer has one of the numbers of each line.

    Of an output without numbers, it has to have the last word, unless that only says yes or no.
    """
    if not _NUMBER.search(output):
        last = re.findall(r"\w+", output.casefold())[-1:]
        return all(word in ("true", "false", "none") or word in answer.casefold() for word in last)
    stated = _numbers(answer)
    for printed in filter(None, map(_numbers, output.splitlines())):
        if not any(agree(reading, each) for reading in _readings(printed) for each in stated):
            return False
    return True


def _readings(printed: list[Decimal]) -> list[Decimal]:
    """An answer may give a share as a percentage."""
    return [*printed, *(100 * each for each in printed if each <= 1)]


def _rounds_to(printed: Decimal, stated: Decimal) -> bool:
    return 2 * abs(printed - stated) <= Decimal(10) ** int(stated.as_tuple().exponent)


def _numbers(text: str) -> list[Decimal]:
    return [Decimal(each.replace(",", "")) for each in _NUMBER.findall(text)]
