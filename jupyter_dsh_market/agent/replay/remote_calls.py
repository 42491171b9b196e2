"""Keeps a turn from making a remote call twice, in whichever of its takes it was first made.

Each such call is written down as a receipt when it is made, since a killed turn leaves no take.
"""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ...errors import DshError
from ...system.secrets import map_strings, redact_json
from ..types.messages import Input, Outcome, Part, Reply
from ..types.recorder import CUT_SHORT
from .paths.marks import PathMarks, bare
from .recording import Recording
from .records import Take

Slot = tuple[str, int]
"""A call, and how often its turn had made it before."""


class RemoteCalls:
    def __init__(
        self, recording: Recording, turn: Take, earlier: Iterable[Take], marks: PathMarks
    ) -> None:
        """`earlier` has the turn's other takes and receipts as they were recorded, newest first."""
        self._recording, self._turn, self._earlier, self._marks = recording, turn, earlier, marks
        self._made: Counter[str] = Counter()
        self._told: set[Slot] = set()

    def note(self, call: Part, outcome: Outcome) -> None:
        """Count a call that has ended, whether it was made or came from the recording."""
        if _took_effect(outcome):
            self._made[self._identify(call)] += 1

    def already_made(self, call: Part) -> Outcome | None:
        """Return the outcome of this call in an earlier take, or None if it has to be made.

        A call that is repeated more often than any take repeated it has to be made.
        """
        key = self._identify(call)
        number = self._made[key]
        while (key, number) in self._told:  # The same reply may ask for it twice.
            number += 1
        if (outcome := self._outcomes.get((key, number))) is None:
            return None
        self._told.add((key, number))
        result, reveal = outcome.result, self._marks.reveal
        result = replace(result, text=reveal(result.text), data=map_strings(result.data, reveal))
        return replace(outcome, result=result)

    def write_receipt(self, call: Part, outcome: Outcome) -> None:
        messages = Reply((call,)), Input((replace(outcome, recorded=True),))
        threads = {f"receipt {self._made[self._identify(call)]}": messages}
        with suppress(DshError):  # The turn goes on, and its end says that it cannot be recorded.
            receipt = replace(self._turn, status="interrupted", threads=threads)
            self._recording.add(receipt, (), self._marks)

    @cached_property
    def _outcomes(self) -> dict[Slot, Outcome]:
        """The outcomes of the calls that took effect, or that were cut short and may have."""
        done: dict[Slot, Outcome] = {}
        unsure: dict[Slot, Outcome] = {}
        failed: set[Slot] = set()
        for take in self._earlier:
            made: Counter[str] = Counter()
            for call in take.calls:
                if (outcome := call.outcome) is None:
                    continue
                key = self._identify(call.part)
                slot = key, take.receipt_number or made[key]
                if _took_effect(outcome):
                    made[key] += 1
                    done.setdefault(slot, outcome)
                elif outcome.result.text == CUT_SHORT:
                    if slot not in failed:
                        unsure[slot] = outcome
                elif take.receipt_number is not None:  # It settles the receipt from its start.
                    failed.add(slot)
        return unsure | done

    def _identify(self, call: Part) -> str:
        """Return a key that is the same for a live call and for its masked and marked record."""
        hidden = map_strings(redact_json(dict(call.arguments)), self._marks.hide)
        return bare(json.dumps([call.tool, hidden], sort_keys=True))


def _took_effect(outcome: Outcome) -> bool:
    return outcome.recorded and not outcome.result.is_error
