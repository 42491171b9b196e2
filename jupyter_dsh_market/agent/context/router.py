"""Finds the skills that fit a prompt. The search is local and repeatable, and uses no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ...errors import DshError
from ...formats.records import Skill
from ...formats.text.markdown import read_body
from ...market.loadout.loadout import Active, Loadout
from ...search import (
    RELATED,
    Document,
    Query,
    Segment,
    abridge,
    best,
    cached_segment,
    corrections,
    subjects,
    translations,
)
from ...system.hashing import hash_values
from ..types.extension import Extension

BODY_CHARACTERS = 20_000
LONG_PROMPT = 60
"""In a prompt of more words than this, the first and last paragraphs are also tried alone."""
CUT_WEIGHT = 0.85
"""The weight of a prompt's ends when no short paragraph marks them, so the cut is a guess."""
FAMILY_WEIGHTS = (1.5, 0.5)
"""A skill gains these shares of the mean score in its plugin and among names with its prefix."""
FAMILY_PRIOR = 5
"""This is added to a family's size, so a skill with few relatives gains little from itself."""
WINNING_RATIO = 1.5
"""A winner has this many times the runner-up's score, and this many times the threshold."""
SHORT_PROMPT = 15
"""In a prompt of up to this many words, typos are corrected and implied subjects are added."""
LEADERS = 5
"""A prompt's coverage is the best among this many of its first skills."""
LEAST_FIT = 0.57
"""Skills are offered if the best score, undamped, times the coverage reaches this."""
TOPIC_GAIN = 2
"""A skill's score grows by this many times its score for the recent topics, up to 1."""
OWN_SHARE = 0.5
"""The user's own skill comes before any plugin's if it has this share of the best score."""

_COMPOUND = re.compile(r"\b\w++(?:[-:]\w+)+")


@dataclass(frozen=True)
class Match:
    """A skill that fits a prompt, with its score."""

    name: str
    score: float
    description: str = field(default="", repr=False)
    words: Mapping[str, float] = field(default_factory=dict, repr=False)
    """What the prompt's words added to the score. The rest came from related skills."""
    named: bool = field(default=False, repr=False)
    """Whether the prompt spells its name."""


@dataclass(frozen=True)
class Ranking:
    """The best skills for a prompt, and whether they are worth offering."""

    matches: list[Match]
    coverage: float
    """The largest share of the prompt that one of the first skills accounts for."""
    is_offered: bool


class SkillRouter(Extension):
    """Ranks a loadout's skills. It keeps the index of the last loadout that it saw."""

    def __init__(self) -> None:
        self._latest: _Index | None = None

    def route(
        self,
        loadout: Loadout,
        prompt: str,
        limit: int = 10,
        gate: bool = True,
        topics: str = "",
    ) -> list[Match]:
        """Return the best matches. With `gate`, it returns none unless they are worth offering."""
        ranking = self.rank(loadout, prompt, limit, topics)
        return ranking.matches if ranking.is_offered or not gate else []

    def rank(self, loadout: Loadout, prompt: str, limit: int = 10, topics: str = "") -> Ranking:
        """Rank the skills that match `prompt`, and favour those that also match `topics`."""
        index = self._index(loadout)
        rankings = [index.search(text, limit, weight, topics) for text, weight in _queries(prompt)]
        ranking = max(rankings, key=lambda ranking: top_score(ranking.matches))
        if len(abridge(prompt).split()) <= LONG_PROMPT:
            return ranking
        # No skill covers what was pasted, so a long prompt is judged by its score alone.
        return replace(ranking, is_offered=top_score(ranking.matches) >= RELATED)

    def offerable(self, loadout: Loadout) -> Sequence[Active[Skill]]:
        """Return the skills that the model may be told about, without indexing their text."""
        return self._index(loadout).offerable

    def _index(self, loadout: Loadout) -> "_Index":
        index = self._latest
        if index is None or index.loadout is not loadout:
            index = self._latest = _Index(loadout)
        return index


def top_score(matches: Sequence[Match]) -> float:
    return max((match.score for match in matches), default=0)


def clear_winner(matches: Sequence[Match]) -> Match | None:
    """Return the first match if it is far enough ahead to be loaded automatically."""
    if not matches:
        return None
    runner_up = max([RELATED, *(match.score for match in matches[1:])])
    return matches[0] if matches[0].score >= WINNING_RATIO * runner_up else None


def _queries(prompt: str) -> list[tuple[str, float]]:
    """Return weighted texts to search for. A long prompt has its request first or last."""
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
    """The search index. Each source has a segment, so a change to one keeps the others cached."""

    def __init__(self, loadout: Loadout) -> None:
        self.loadout = loadout
        shadowed = {id(active) for active in loadout.shadowed}
        self.offerable = [
            active
            for active in loadout.skills.values()
            if active.component.model_invocable
            and not active.component.paths  # It is offered when a tool touches such a file.
            and id(active) not in shadowed
        ]
        sources: defaultdict[str, list[Active[Skill]]] = defaultdict(list)
        for active in self.offerable:
            origin = active.origin
            source = origin.id.rpartition("@")[2] if origin.kind == "plugin" else str(origin.root)
            sources[source].append(active)
        self._sources = dict(sources)
        self._skills = list(sources.values())
        self._skill_families = [[_families(active) for active in own] for own in self._skills]
        self._sizes = Counter(
            family for own in self._skill_families for pair in own for family in pair
        )
        self._positions_by_name: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, own in enumerate(self._skills):
            for position, active in enumerate(own):
                for name in {active.name.lower(), active.component.name.lower()}:
                    self._positions_by_name[name].append((number, position))

    @cached_property
    def _segments(self) -> list[Segment]:
        return [
            cached_segment(
                f"router {source}", _revision(own), partial(_documents, own), with_phrases=True
            )
            for source, own in self._sources.items()
        ]

    def search(self, text: str, limit: int, weight: float, topics: str) -> Ranking:
        query = self._query(text)
        scores = self._add_family_scores(query.scores())
        if topics:
            scores = _favoured(scores, Query(self._segments, topics).scores())
        names = dict.fromkeys((*_COMPOUND.findall(text.lower()), text.lower()))
        named = {place for name in names for place in self._positions_by_name.get(name, ())}
        for number, position in named:
            scores[number][position] += RELATED
        leaders = {(n, at): self._skills[n][at].component.name for n, at in best(scores, LEADERS)}
        coverage = query.coverage(leaders)
        top = max(map(max, scores), default=0)
        fit = top * query.damping * coverage
        matches = []
        for number, position in self._own_first(scores)[:limit]:
            active = self._skills[number][position]
            score = weight * scores[number][position]
            shares = query.explain(number, position).items()
            words = {word: weight * share for word, share in shares}
            description = active.component.description
            matches.append(
                Match(active.name, score, description, words, (number, position) in named)
            )
        return Ranking(matches, coverage, bool(named) or fit >= LEAST_FIT)

    def _query(self, text: str) -> Query:
        glosses = translations(text)
        if len(text.split()) <= SHORT_PROMPT:
            text = " ".join((text, *corrections(self._segments, text)))
            glosses += subjects(" ".join((text, *glosses)))
        return Query(self._segments, text, glosses=glosses)

    def _own_first(self, scores: list[list[float]]) -> list[tuple[int, int]]:
        """Order the skills by score, but put the user's own first where they come close."""
        places = list(best(scores))
        least = OWN_SHARE * max(map(max, scores), default=0)
        is_own = [skills[0].origin.kind != "plugin" for skills in self._skills]
        return sorted(places, key=lambda at: not (is_own[at[0]] and scores[at[0]][at[1]] >= least))

    def _add_family_scores(self, scores: list[list[float]]) -> list[list[float]]:
        """Raise the scores of related skills: a prompt about Go favours every Go skill."""
        totals = dict.fromkeys(self._sizes, 0.0)
        for own, families in zip(scores, self._skill_families, strict=True):
            for score, (plugin, prefix) in zip(own, families, strict=True):
                if score:
                    totals[plugin] += score
                    totals[prefix] += score
        means = {name: total / (self._sizes[name] + FAMILY_PRIOR) for name, total in totals.items()}
        by_plugin, by_prefix = FAMILY_WEIGHTS
        return [
            [
                score and score + by_plugin * means[plugin] + by_prefix * means[prefix]
                for score, (plugin, prefix) in zip(own, families, strict=True)
            ]
            for own, families in zip(scores, self._skill_families, strict=True)
        ]


def _favoured(scores: list[list[float]], topics: list[list[float]]) -> list[list[float]]:
    """Raise the scores that match the recent topics. Topics alone never bring up a skill."""
    return [
        [score * (1 + TOPIC_GAIN * min(other, 1)) for score, other in zip(*own, strict=True)]
        for own in zip(scores, topics, strict=True)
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
        except DshError:  # Loading the skill reports this. Its description is still indexed.
            body = ""
        yield Document(active.name, skill.name, skill.description, body)
