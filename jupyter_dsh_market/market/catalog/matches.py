"""What a search finds among the plugins on offer. A plugin ranks as its best document."""

from contextlib import suppress

from ...errors import DshError
from ...search import Query, Segment, best
from ..store.store import Store
from .index import offers_of, search_segment

COMPONENTS_SHOWN = 5


class Matches:
    def __init__(self, store: Store, words: str) -> None:
        self._segments: dict[str, Segment] = {}
        for id in store.state.sources:
            with suppress(DshError):  # `faults` reports a source that cannot be read
                if offers_of(store, id).plugins:
                    self._segments[id] = search_segment(store, id)
        scores = Query(list(self._segments.values()), words, prefix=True).scores()
        self._scores = dict(zip(self._segments, scores, strict=True))

    def plugins(self, limit: int | None) -> list[str]:
        """Their ids, best first."""
        segments, found = list(self._segments.items()), dict[str, None]()
        for number, at in best(list(self._scores.values())):
            if len(found) == limit:
                break
            source, segment = segments[number]
            found[f"{segment.keys[at].partition(' ')[0]}@{source}"] = None
        return list(found)

    def components(self, id: str) -> list[str]:
        """The names of one plugin's components that match, best first."""
        name, _, source = id.rpartition("@")
        segment = self._segments.get(source)
        if segment is None or (own := segment.groups.get(name)) is None:
            return []
        keys, scores = segment.keys[own], self._scores[source][own]
        names = (keys[at].partition(" ")[2] for _, at in best([scores]))
        return list(dict.fromkeys(filter(None, names)))[:COMPONENTS_SHOWN]
