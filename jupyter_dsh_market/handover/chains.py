"""Finds the takes that Run All would try, for prompt cells and for turns that Python asks for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from ..agent.conversation import numbered
from ..agent.replay.paths.marks import PathMarks
from ..agent.replay.recording import Recording
from ..agent.replay.records import Take
from ..system.secrets import masking_many
from .actions import METADATA_KEY
from .notebook import Notebook, Prompt, PromptRun

_ASKS = re.compile(r"\.ask(?:_async)?\(")
_ASKS_MANY = re.compile(r"(?m)^[^#\n]*\.ask_many\(")


@dataclass
class Chain:
    """A conversation, with the takes that Run All would try. They stop where one is missing."""

    run: PromptRun
    recording: Recording
    turns: list[tuple[int, Take]] = field(default_factory=list)
    """Each take of the conversation, after the index of its cell."""
    rows: list[tuple[int, Take]] = field(default_factory=list)
    """The same for `ask_many`, whose turns are no part of the conversation."""
    unknown_rows: list[int] = field(default_factory=list)
    """The cells that ask about rows, but whose saved outputs do not lead to their takes."""
    missing: list[Prompt] = field(default_factory=list)
    """The first prompt that has no take, and those below it."""

    @property
    def ids(self) -> list[str]:
        return [take.id for _, take in self.turns]

    @property
    def takes(self) -> list[tuple[int, Take]]:
        return [*self.turns, *self.rows]


@masking_many()
def find_chain(notebook: Notebook, run: PromptRun, recording: Recording, marks: PathMarks) -> Chain:
    chain, prompts = Chain(run, recording), {prompt.index: prompt for prompt in run.prompts}
    written = {marks.as_recorded(prompt.text).strip() for prompt in run.prompts}
    asks = any(".ask" in source for _, source in notebook.code_cells())
    for index in sorted({*prompts, *(run.code_cells if asks else ())}):
        cell = notebook.document.cells[index]
        if prompt := prompts.get(index):
            if not (found := recording.following(chain.ids, marks.as_recorded(prompt.text))):
                chain.missing = [each for each in run.prompts if each.index >= index]
                break
            chain.turns.append((index, found[0]))
            continue
        for number in count():
            name = numbered(cell.get("id") or "no id", number)
            found = recording.asked_by(chain.ids, name)
            if not found and _ASKS.search(cell.source):  # nbconvert gave its turns no cell.
                found = recording.asked_by(chain.ids, "")
            if not found or found[0].prompt.strip() in written:
                break
            chain.turns.append((index, found[0]))
    if recording.has_rows():
        _add_rows(chain, notebook)
    return chain


def _add_rows(chain: Chain, notebook: Notebook) -> None:
    """A cell's saved outputs name the takes that its `ask_many` used when it last ran."""
    takes, cells = chain.recording.takes, notebook.document.cells
    shown = {index: _rows_shown(cells[index].outputs) for index in chain.run.code_cells}
    for index, lists in shown.items():
        ids, source = " ".join(lists).split(), cells[index].source
        chain.rows += [(index, takes[id]) for id in ids if id in takes]
        is_shown = lists or ("def " in source and any(shown.values()))  # By the cell that calls it.
        if not takes.keys() >= set(ids) or (_ASKS_MANY.search(source) and not is_shown):
            chain.unknown_rows.append(index)


def _rows_shown(outputs: Iterable[Any]) -> list[str]:
    saved = (output.get("metadata", {}).get(METADATA_KEY) for output in outputs)
    return [str(each["rows"]) for each in saved if isinstance(each, dict) and "rows" in each]
