"""The one `Market` that a kernel's commands and sessions share."""

from functools import cache

from ..market.api import Market


@cache
def shared_market() -> Market:
    """Return the same `Market` on every call, so that a kernel reads each plugin only once."""
    return Market()
