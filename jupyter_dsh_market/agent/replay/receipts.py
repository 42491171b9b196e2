"""Writes down each remote call with effects as it is made, since a killed turn leaves no take."""

from contextlib import suppress
from dataclasses import replace

from ...errors import DshError
from ..types.messages import Input, Outcome, Part, Reply
from .places import Places
from .recording import Recording
from .records import Take, receipt_thread, took_effect


class Receipts:
    """Of one go at a turn."""

    def __init__(self, recording: Recording, turn: Take, places: Places) -> None:
        self._recording, self._turn, self._places = recording, turn, places
        self._done: list[Part] = []

    def note(self, call: Part, outcome: Outcome) -> None:
        """Hears of every outcome, also of those that came from the recording."""
        if took_effect(outcome):
            self._done.append(call)

    def write(self, call: Part, outcome: Outcome) -> None:
        alike = sum((e.tool, e.arguments) == (call.tool, call.arguments) for e in self._done)
        messages = Reply((call,)), Input((replace(outcome, recorded=True),))
        receipt = replace(self._turn, threads={receipt_thread(alike): messages})
        with suppress(DshError):  # the turn goes on, and its end says that it cannot be recorded
            self._recording.add(receipt, (), self._places)
