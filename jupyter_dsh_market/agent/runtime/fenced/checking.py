"""Checks an answer against what the code printed, which a small model can miscopy or ignore."""

import re
from collections.abc import Callable
from decimal import Decimal

from ...types.messages import Input, Message
from ...types.tool import NO_OUTPUT

MOST_LINES = 3
MOST_CHARACTERS = 200
"""A longer output is a listing, from which an answer may well work something out."""

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d{1,3})?")
_TWO_DECIMALS = Decimal("0.00501")


def short_output(message: Message) -> str:
    """Return the output that the message brings, if an answer should give all of it."""
    if not isinstance(message, Input) or not message.outcomes:
        return ""
    result = message.outcomes[-1].result
    is_short = len(result.text.splitlines()) <= MOST_LINES and len(result.text) <= MOST_CHARACTERS
    is_text = not (result.is_error or result.images or result.text == NO_OUTPUT)
    return result.text if is_short and is_text else ""


def states(answer: str, output: str) -> bool:
    """Whether the answer gives the result, with its numbers to two decimals."""
    return _covers(answer, output, lambda printed, stated: abs(printed - stated) <= _TWO_DECIMALS)


def misstates(answer: str, output: str) -> bool:
    """Whether the answer lacks the result, even in a rounded form."""
    return not _covers(answer, output, _rounds_to)


def _covers(answer: str, output: str, agree: Callable[[Decimal, Decimal], bool]) -> bool:
    """Whether the answer has one of the numbers of each line. A share may be a percentage.

    Of an output without numbers, it has to have the last word, unless that only says yes or no.
    """
    if not _NUMBER.search(output):
        last = re.findall(r"\w+", output.casefold())[-1:]
        return all(word in ("true", "false", "none") or word in answer.casefold() for word in last)
    stated = _numbers(answer)
    for printed in filter(None, map(_numbers, output.splitlines())):
        readings = [*printed, *(100 * each for each in printed if each <= 1)]
        if not any(agree(reading, each) for reading in readings for each in stated):
            return False
    return True


def _rounds_to(printed: Decimal, stated: Decimal) -> bool:
    return 2 * abs(printed - stated) <= Decimal(10) ** int(stated.as_tuple().exponent)


def _numbers(text: str) -> list[Decimal]:
    return [Decimal(each.replace(",", "")) for each in _NUMBER.findall(text)]
