"""Finds the skills that fit a prompt: locally, the same way every time, and with no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from ...errors import DshError
from ...formats.records import Skill
from ...formats.text.markdown import read_body
from ...market.loadout.loadout import Active, Loadout
from ...search import RELATED, Document, Query, Segment, abridge, best, cached_segment
from ...system.hashing import hash_values
from ..types.extension import Extension

BODY_CHARACTERS = 20_000
LONG_PROMPT = 60
"""In words. Past it, the first and the last paragraph are each tried alone too."""
CUT_WEIGHT = 0.85
"""For the ends of a prompt that has no short paragraph there: where to cut was a guess."""
KIN_WEIGHTS = (1.5, 0.5)
"""How much a skill gains of the mean score in its plugin, and among names that start alike."""
KIN_PRIOR = 5
"""Added to a family's size, so that a skill with few relatives gains little from its own score."""
FAR_AHEAD = 1.5
"""A winner has this many times the runner-up's score, and this many times the threshold."""

_COMPOUND = re.compile(r"\b\w++(?:[-:]\w+)+")


@dataclass(frozen=True)
class Match:
    name: str
    score: float
    description: str = field(default="", repr=False)
    words: Mapping[str, float] = field(default_factory=dict, repr=False)
    """What the prompt's words added to the score. The rest came from related skills."""
    named: bool = field(default=False, repr=False)
    """Whether the prompt spells its name."""


class SkillRouter(Extension):
    """Holds the index of the loadout that it last saw."""

    def __init__(self) -> None:
        self._latest: _Index | None = None

    def route(
        self, loadout: Loadout, prompt: str, limit: int = 5, gate: bool = True
    ) -> list[Match]:
        """The best matches. With `gate`, there are none unless the first is related."""
        index = self._index(loadout)
        matches = max(
            (index.search(text, limit, weight) for text, weight in _readings(prompt)),
            key=lambda found: found[0].score if found else 0,
        )
        return [] if gate and not is_related(matches) else matches

    def offerable(self, loadout: Loadout) -> Sequence[Active[Skill]]:
        """The skills that the model may be told of. Asking does not index them."""
        return self._index(loadout).offerable

    def _index(self, loadout: Loadout) -> "_Index":
        index = self._latest
        if index is None or index.loadout is not loadout:
            index = self._latest = _Index(loadout)
        return index


def is_related(matches: Sequence[Match]) -> bool:
    return bool(matches) and matches[0].score >= RELATED


def clear_winner(matches: Sequence[Match]) -> Match | None:
    if not matches:
        return None
    rival = max([RELATED, *(match.score for match in matches[1:])])
    return matches[0] if matches[0].score >= FAR_AHEAD * rival else None


def _readings(prompt: str) -> list[tuple[str, float]]:
    """Texts to try, each with its weight. In a long prompt the request comes first or last."""
    prompt = abridge(prompt.strip())
    words = prompt.split()
    if len(words) <= LONG_PROMPT:
        return [(prompt, 1)]
    paragraphs = re.split(r"\n\s*\n|\n(?=```)|(?<=```)\n|(?<=:)\n", prompt)
    if ends := [end for end in (paragraphs[0], paragraphs[-1]) if len(end.split()) <= LONG_PROMPT]:
        return [(text, 1) for text in (prompt, *ends)]
    cuts = (words[: LONG_PROMPT // 2], words[-LONG_PROMPT // 2 :])
    return [(prompt, 1), *((" ".join(cut), CUT_WEIGHT) for cut in cuts)]


class _Index:
    """One segment for each source, so that a change to one leaves the others' caches good."""

    def __init__(self, loadout: Loadout) -> None:
        self.loadout = loadout
        shadowed = {id(active) for active in loadout.shadowed}
        self.offerable = [
            active
            for active in loadout.skills.values()
            if active.component.model_invocable
            and not active.component.paths  # offered once a tool touches such a file
            and id(active) not in shadowed
        ]
        sources: defaultdict[str, list[Active[Skill]]] = defaultdict(list)
        for active in self.offerable:
            origin = active.origin
            source = origin.id.rpartition("@")[2] if origin.kind == "plugin" else str(origin.root)
            sources[source].append(active)
        self._sources = dict(sources)
        self._skills = list(sources.values())
        self._kin = [[_families(active) for active in own] for own in self._skills]
        self._sizes = Counter(family for own in self._kin for pair in own for family in pair)
        self._places: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, own in enumerate(self._skills):
            for position, active in enumerate(own):
                for name in {active.name.lower(), active.component.name.lower()}:
                    self._places[name].append((number, position))

    @cached_property
    def _segments(self) -> list[Segment]:
        return [
            cached_segment(
                f"router {source}", _revision(own), partial(_documents, own), with_phrases=True
            )
            for source, own in self._sources.items()
        ]

    def search(self, text: str, limit: int, weight: float) -> list[Match]:
        query = Query(self._segments, text)
        scores = self._with_kin(query.scores())
        names = dict.fromkeys((*_COMPOUND.findall(text.lower()), text.lower()))
        named = {place for name in names for place in self._places.get(name, ())}
        for number, position in named:
            scores[number][position] += RELATED
        matches = []
        for number, position in best(scores, limit):
            active = self._skills[number][position]
            score = weight * scores[number][position]
            shares = query.explain(number, position).items()
            words = {word: weight * share for word, share in shares}
            description = active.component.description
            matches.append(
                Match(active.name, score, description, words, (number, position) in named)
            )
        return matches

    def _with_kin(self, scores: list[list[float]]) -> list[list[float]]:
        """A prompt about Go is evidence for every Go skill, even one with few of its words."""
        totals = dict.fromkeys(self._sizes, 0.0)
        for own, kin in zip(scores, self._kin, strict=True):
            for score, (plugin, prefix) in zip(own, kin, strict=True):
                if score:
                    totals[plugin] += score
                    totals[prefix] += score
        means = {name: total / (self._sizes[name] + KIN_PRIOR) for name, total in totals.items()}
        by_plugin, by_prefix = KIN_WEIGHTS
        return [
            [
                score and score + by_plugin * means[plugin] + by_prefix * means[prefix]
                for score, (plugin, prefix) in zip(own, kin, strict=True)
            ]
            for own, kin in zip(scores, self._kin, strict=True)
        ]


def _families(active: Active[Skill]) -> tuple[str, str]:
    return f"in {active.origin.id}", f"named {active.component.name.partition('-')[0]}"


def _revision(skills: Sequence[Active[Skill]]) -> str:
    origins = {active.origin.id: active.origin.revision for active in skills}
    return hash_values(origins, [active.name for active in skills])


def _documents(skills: Sequence[Active[Skill]]) -> Iterator[Document]:
    for active in skills:
        skill = active.component
        try:
            body = read_body(active.origin.root / skill.path, BODY_CHARACTERS)
        except DshError:  # loading the skill reports it; its description can still be found
            body = ""
        yield Document(active.name, skill.name, skill.description, body)
