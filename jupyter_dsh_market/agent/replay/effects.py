"""The remote calls that a turn has made in any of its takes, so that none is made twice."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from ...system.secrets import map_strings, redact_json
from ..types.messages import Outcome, Part
from ..types.recorder import CUT_SHORT
from .places import Places, bare
from .records import Take, calls_of, receipt_number, took_effect

Slot = tuple[str, int]
"""A call, and how often its turn had made it before."""


class Effects:
    def __init__(self, takes: Iterable[Take], places: Places) -> None:
        """`takes` are as recorded, newest first. They are read only once a call is looked up."""
        self._takes, self._places = takes, places
        self._replayed: list[Part] = []
        self._served: Counter[str] = Counter()

    def replayed(self, call: Part, outcome: Outcome) -> None:
        if took_effect(outcome):
            self._replayed.append(call)

    def take(self, call: Part) -> Outcome | None:
        """What the same call came to. One more of it than any take made is meant, and is made."""
        self._served.update(map(self._identify, self._replayed))
        self._replayed = []
        key = self._identify(call)
        outcome = self._outcomes.get((key, self._served[key]))
        self._served[key] += 1
        if outcome is None:
            return None
        result, reveal = outcome.result, self._places.reveal
        result = replace(result, text=reveal(result.text), data=map_strings(result.data, reveal))
        return replace(outcome, result=result)

    @cached_property
    def _outcomes(self) -> dict[Slot, Outcome]:
        """A call that was cut short may have arrived, which the model is told before it retries."""
        done: dict[Slot, Outcome] = {}
        unsure: dict[Slot, Outcome] = {}
        failed: set[Slot] = set()
        for take in self._takes:
            made: Counter[str] = Counter()
            number = receipt_number(take)
            for _, call, outcome in calls_of(take):
                if outcome is None:
                    continue
                key = self._identify(call)
                slot = key, number or made[key]
                if took_effect(outcome):
                    made[key] += 1
                    done.setdefault(slot, outcome)
                elif outcome.result.text == CUT_SHORT:
                    if slot not in failed:
                        unsure[slot] = outcome
                elif number is not None:  # it settles the receipt that was written as it began
                    failed.add(slot)
        return unsure | done

    def _identify(self, call: Part) -> str:
        """Alike for a live call and for its record, where secrets are masked and paths marked."""
        hidden = map_strings(redact_json(dict(call.arguments)), self._places.hide)
        return bare(json.dumps([call.tool, hidden], sort_keys=True))
