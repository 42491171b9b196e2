"""Keeps the context and variables from each SessionStart hook while it is active and trusted."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..types.extension import Passage
from .environment import Export
from .event import Handler

KEY_PREFIX = "start:"


@dataclass
class StartOutput:
    context: Sequence[Passage] = ()
    exports: Sequence[Export] = ()
    finished: bool = False
    """A hook that was interrupted before it finished is run again."""


class SessionStarts:
    """In each method, `handlers` are the SessionStart handlers that are active now."""

    def __init__(self) -> None:
        self._starts: dict[str, StartOutput] = {}

    def __bool__(self) -> bool:
        return bool(self._starts)

    def of(self, handler: Handler) -> StartOutput:
        return self._starts.get(handler.key) or StartOutput()

    def admit(self, handlers: Sequence[Handler]) -> list[Handler]:
        """Forget the handlers that are gone, and return those that have yet to run."""
        self._starts = {handler.key: self.of(handler) for handler in handlers}
        return [handler for handler in handlers if not self.of(handler).finished]

    def finish(self, handlers: Sequence[Handler]) -> None:
        for handler in handlers:
            self.of(handler).finished = True

    def context(self, handlers: Sequence[Handler]) -> list[Passage]:
        """Return each distinct text once, under a key that is the same in every kernel."""
        numbers: Counter[str] = Counter()
        said: dict[str, Passage] = {}
        for handler in _distinct(handlers):
            origin = handler.origin.id
            numbers[origin] += 1
            key = f"{KEY_PREFIX}{origin}:{numbers[origin]}"
            for passage in self.of(handler).context:
                said.setdefault(passage.text, replace(passage, key=key, replay="reuse"))
        return list(said.values())

    def exports(self, handlers: Sequence[Handler]) -> Iterator[Export]:
        for handler in _distinct(handlers):
            yield from self.of(handler).exports


def _distinct(handlers: Sequence[Handler]) -> Iterable[Handler]:
    return {handler.key: handler for handler in handlers}.values()
