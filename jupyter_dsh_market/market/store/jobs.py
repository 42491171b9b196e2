"""Reports the progress of a slow operation, cancels it, and runs its parts in parallel."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Event
from typing import TypeVar

from ...errors import DshError

Progress = Callable[[str, float | None], None]
Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = 8


class CancelledError(DshError):
    def __init__(self) -> None:
        super().__init__("The operation was cancelled.")


class Job:
    def __init__(self, progress: Progress | None = None, cancel: Event | None = None) -> None:
        self._progress = progress
        self._cancel = cancel
        self._abandoned = False

    def report(self, label: str, fraction: float | None = None) -> None:
        if self._progress:
            self._progress(label, fraction)

    def check(self) -> None:
        """Raise `CancelledError` if the operation was cancelled."""
        if self._abandoned or (self._cancel and self._cancel.is_set()):
            raise CancelledError

    def attempt(self, work: Callable[[Item], Result], item: Item) -> Result | DshError:
        """Return the result of `work(item)`, or its error. Only a cancellation is raised."""
        self.check()
        try:
            return work(item)
        except CancelledError:
            raise
        except DshError as error:
            return error

    def attempt_all(
        self, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result | DshError]:
        """Attempt `work` on every item in parallel, so that they fail separately."""
        if len(items) < 2:
            return [self.attempt(work, item) for item in items]
        context = copy_context()  # Messages are worded for the surface that is asking.

        def attempt(item: Item) -> Result | DshError:
            return context.copy().run(self.attempt, work, item)

        with ThreadPoolExecutor(WORKERS, "dsh-market") as pool:
            try:
                return list(pool.map(attempt, items))
            except BaseException:  # an interrupt must stop the other threads' children too
                self._abandoned = True
                raise


def raise_failures(results: Mapping[str, Result | DshError]) -> dict[str, Result]:
    """Return the results if all succeeded. Otherwise raise one error that lists each cause."""
    failed = {id: error for id, error in results.items() if isinstance(error, DshError)}
    if not failed:
        return {id: one for id, one in results.items() if not isinstance(one, DshError)}
    causes: dict[str, list[str]] = {}
    for id, error in failed.items():
        causes.setdefault(error.cause, []).append(id)
    raise DshError(
        "\n".join(f"{', '.join(ids)}: {cause}" for cause, ids in causes.items()),
        "\n".join(dict.fromkeys(error.remedy for error in failed.values() if error.remedy)),
    )
