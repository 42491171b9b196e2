"""The metadata that a turn's outputs carry. It is the same in every front end and on every machine.

`labextension/src/lab/answers/` reads it to mark the answers that are out of date, and `freeze`
reads it to turn the agent's work into cells.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from ...agent.prompt_cell import prompt_of
from ...agent.replay.paths.marks import PathMarks, bare
from ...handover.actions import METADATA_KEY, action_of, hash_words
from ...system.secrets import map_strings, masking_many, redact

if TYPE_CHECKING:
    from ...agent.conversation import Conversation
    from ...agent.types.events import Step, Turn
    from ..request import CellRequest

Metadata = dict[str, Any]

ANSWER: Metadata = {METADATA_KEY: {"answer": True}}
"""It marks an output whose plain text is the model's Markdown."""


def steps_metadata(marks: PathMarks, steps: Iterable[Step]) -> Metadata:
    def hide(text: str) -> str:
        return bare(marks.hide(text))

    actions = []
    for step in steps:
        result = step.result.text if step.result else ""
        arguments = map_strings(dict(step.arguments), hide)
        if action := action_of(step.tool, arguments, step.status, step.plugin, result):
            actions.append({name: value for name, value in asdict(action).items() if value})
    return {METADATA_KEY: {"actions": actions}}


def rows_metadata(takes: Iterable[str]) -> Metadata:
    """Name the takes that one `ask_many` used, so that `pack` carries no others."""
    return {METADATA_KEY: {"rows": " ".join(takes)}}


class TurnHashes:
    """Says what each answer of one session was an answer to."""

    def __init__(self, conversation: Callable[[], Conversation]) -> None:
        self._conversation = conversation
        self._asked: dict[str, str] = {}
        """The prompt of each cell that has run, for a front end that does not give their order."""

    @masking_many()
    def metadata(self, marks: PathMarks, request: CellRequest, turn: Turn) -> Metadata:
        """Return the hashes of a prompt and its answer, and of those above them."""
        if request.aside or not (prompt := prompt_of(request.code)):
            return {}
        conversation = self._conversation()
        above = self._prompts_above(request.cell_id or request.id, prompt)
        asked = {entry.turn.prompt.strip() for entry in conversation.entries}
        masked = {text if text in asked else redact(text) for text in above}
        earlier = takewhile(lambda entry: entry.turn is not turn, conversation.entries)
        answers = [
            entry.turn.text
            for entry in list(earlier)[: conversation.position(request.cell_id)]
            if entry.turn.prompt.strip() in masked
        ]
        hashes = {
            "prompt": hash_words([prompt]),
            "prompts_above": hash_words(above),
            "answer": hash_words([marks.shorten(turn.text)]),
            "answers_above": [hash_words([marks.shorten(text)]) for text in answers],
        }
        return {METADATA_KEY: {"turn": hashes, "status": turn.status}}

    def _prompts_above(self, cell: str, prompt: str) -> list[str]:
        self._asked[cell] = prompt
        if order := self._conversation().order:
            return [text for _, text in order.prompts_above]
        return [self._asked[each] for each in takewhile(cell.__ne__, self._asked)]
