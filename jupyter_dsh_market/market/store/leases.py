"""Records which checkouts the running turns use, so that `gc` in any process keeps them."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .store import Store

log = logging.getLogger(__name__)


@contextmanager
def lease(store: Store, roots: Iterable[Path]) -> Iterator[None]:
    """Keep these checkouts until the block or the process ends.

    If the store is full or read-only, the block runs without a lease.
    """
    names = [
        root.relative_to(folder).parts[0]
        for root in roots
        for folder in (store.checkouts, store.prepared)
        if root.is_relative_to(folder)
    ]
    with ExitStack() as stack:
        if names:
            record = store.root / "leases" / f"{os.urandom(8).hex()}.json"
            try:
                record.parent.mkdir(exist_ok=True)
                stack.enter_context(_owning(record))
                record.write_text(json.dumps(names), "ascii")
            except OSError as error:
                log.warning("The turn runs without a lease on its plugins: %s", error)
        yield


def leased(store: Store) -> set[str]:
    """Return the names of the checkouts in use, and delete the leases of killed processes."""
    from filelock import Timeout  # filelock is slow to import

    names: set[str] = set()
    for record in store.root.glob("leases/*.json"):
        try:
            with _owning(record):
                continue
        except Timeout:
            with suppress(FileNotFoundError, ValueError):  # its turn is just ending or beginning
                names.update(json.loads(record.read_bytes()))
    return names


@contextmanager
def _owning(record: Path) -> Iterator[None]:
    """Hold a lease's lock, and then delete the lease."""
    from filelock import FileLock  # filelock is slow to import

    path = record.with_suffix(".lock")
    lock = FileLock(path, thread_local=False)
    lock.acquire(timeout=0)
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):  # `gc` clears what is left
            record.unlink(missing_ok=True)
            path.unlink(missing_ok=True)
