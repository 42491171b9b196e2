"""Finds a provider's cheaper hours in the price list, and waits for them."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from ....errors import DshError
from ..choice import ModelChoice
from .prices import price_of

STEP = timedelta(minutes=15)
"""Providers change their rates on the hour or half hour, in any time zone."""
RECHECK_SECONDS = 30


def now() -> datetime:
    return datetime.now(UTC)


async def wait_for_off_peak(choice: ModelChoice, say: Callable[[str], None]) -> None:
    """Return when the model is at its cheapest of the day. `say` tells the user until when."""
    start = now()
    prices = await asyncio.to_thread(_prices_for_a_day, choice, start)
    lowest, current = min(prices.values()), prices[start]
    if lowest == max(prices.values()):
        say(f"{choice.name} costs the same at every hour, so the turn starts now.")
    elif current > lowest:
        until = next(moment for moment, price in prices.items() if price == lowest)
        say(
            f"Waiting until {until.astimezone():%H:%M %Z}, when {choice.name} costs "
            f"{1 - lowest / current:.0%} less. Interrupt to cancel."
        )
        # The clock is read again and again, since a sleep does not count while a laptop is shut.
        while (left := (until - now()).total_seconds()) > 0:
            await asyncio.sleep(min(left, RECHECK_SECONDS))


def _prices_for_a_day(choice: ModelChoice, start: datetime) -> dict[datetime, Decimal]:
    """Return what the same request costs at `start`, and at each quarter hour in the day after."""
    hour = start.replace(minute=0, second=0, microsecond=0)
    later = (hour + STEP * count for count in range(timedelta(hours=25) // STEP))
    try:
        return {
            moment: price_of(choice, 10_000, 1_000, moment)
            for moment in (start, *later)
            if moment >= start
        }
    except LookupError as error:
        raise DshError(
            f"The price list does not know the hours of {choice.name}.", "Leave out --off-peak."
        ) from error
