"""Looks up the price of a request in the price list."""

from datetime import datetime
from decimal import Decimal

from ..choice import ModelChoice


def price_of(
    choice: ModelChoice, input_tokens: int, output_tokens: int, moment: datetime | None = None
) -> Decimal:
    """Return the price in US dollars, now or at `moment`. Raises LookupError if it is unknown."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    if choice.base_url:
        return calc_price(
            usage, choice.name, provider_api_url=choice.base_url, genai_request_timestamp=moment
        ).total_price
    name = choice.name.partition(":")[2]
    return calc_price(
        usage, name, provider_id=choice.provider, genai_request_timestamp=moment
    ).total_price
