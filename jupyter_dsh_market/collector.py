"""Python's cycle collector, which finds nothing in what an import makes and takes a fifth of it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

FROZEN_AT_START = 1000
"""Python 3.12 starts with a few hundred objects frozen. More are the user's, and stay so."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """For short work that makes many lasting objects. It pauses collection in every thread."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_freeze_count() < FROZEN_AT_START:
                # Straight to the oldest generation, or all would be scanned twice on the way.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
