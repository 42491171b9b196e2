"""Notices changes to the store, but only while a client has asked to hear of them."""

import logging
from collections.abc import Callable
from threading import Condition, Thread
from time import monotonic

from ..errors import DshError
from ..market.api import Market

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
"""The store is polled, because NFS sends no notice when another machine writes to it."""


class StoreWatcher:
    """Calls `on_change` when the store changes, or the lock of a project that a client watches.

    Its thread exists only while some client is watching. Each client watches for a limited time
    and asks again, so a browser that crashes does not keep the thread alive.
    """

    def __init__(self, market: Market, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._revisions = {market.project: market.revision()}
        self._markets: dict[str, Market] = {}
        self._deadlines: dict[str, float] = {}
        self._deadlines_changed = Condition()
        self._polling = False

    def watch(self, client: str, seconds: float, market: Market) -> None:
        """Watch on behalf of `client` for the next `seconds`. Zero ends its watch."""
        with self._deadlines_changed:
            self._deadlines[client] = monotonic() + seconds
            self._markets[client] = market
            self._deadlines_changed.notify()
            if not self._polling and self._is_watched():
                self._polling = True
                Thread(target=self._poll, name="dsh-watch", daemon=True).start()

    @property
    def has_clients(self) -> bool:
        """Whether any client is watching now."""
        with self._deadlines_changed:
            return self._is_watched()

    def close(self) -> None:
        """End the watch of every client."""
        with self._deadlines_changed:
            self._deadlines.clear()
            self._deadlines_changed.notify()

    def _is_watched(self) -> bool:
        now = monotonic()
        self._deadlines = {client: end for client, end in self._deadlines.items() if end > now}
        self._markets = {client: self._markets[client] for client in self._deadlines}
        return bool(self._deadlines)

    def _wait_for_next_poll(self) -> bool:
        with self._deadlines_changed:
            self._deadlines_changed.wait_for(lambda: not self._is_watched(), POLL_SECONDS)
            self._polling = self._is_watched()
            return self._polling

    def _poll(self) -> None:
        while self._wait_for_next_poll():
            try:
                projects = {market.project: market for market in list(self._markets.values())}
                revisions = {project: market.revision() for project, market in projects.items()}
            except (DshError, OSError) as error:
                # The next request meets the same error and reports it to the user.
                log.debug("The store's revision could not be read: %s", error)
                continue
            if revisions.items() - self._revisions.items():
                self._revisions |= revisions
                self._on_change()
