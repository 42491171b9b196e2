"""Chooses what the model is told of the cells above a prompt.

Near cells come whole and far ones as a line each, within a budget. Each is a passage of its own,
and one that the conversation already has is left out. So a request only ever grows at its end, and
the provider's cache still applies.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ...agent.context.passages import one_line, size
from ...agent.tools.cells import WITHHELD, Cell, Clip, render_cells, short_id
from ...agent.types.content import Passage
from ...agent.types.events import Notice
from ...agent.types.messages import Input
from ...phrases import counted
from ...system.secrets import masking_many, redact
from .cells import CellOutline, CellSource

NOTEBOOK = "notebook"
CELL_ABOVE = "cell above"
"""The origin of the passage for the cell directly above the prompt. The others have `NOTEBOOK`."""

WHOLE_SHARE = 0.75
"""Whole cells get at most this share of the budget. The lines get what they leave."""
MOST_WHOLE = 12
MOST_IMAGES = 2
LINE_LENGTH = 70
OUTPUT_CLIP = Clip(1000, 500)
ROOM_FOR_OUTPUTS = 1_000_000
"""The page sends at most this much of plots and figures, so that a turn starts at once."""

_KEY = re.compile(r"cell:(?P<id>.+):(?P<version>[^:]*)")
_GONE = "gone"


@dataclass(frozen=True)
class Excerpt:
    """The part of a notebook that one turn adds to the conversation."""

    whole: list[Passage]
    lines: list[Passage]
    gone: list[Passage]
    left_out: int
    """How many cells at the top had no room."""

    def passages(self, heading: str) -> list[Passage]:
        if not (body := [*self.gone, *self.lines, *self.whole]):
            return []
        if self.lines and self.left_out:
            heading += f" The first {self.left_out} are left out."
        return [Passage(NOTEBOOK, heading), *body]

    def notice(self, passages: Sequence[Passage]) -> Notice:
        """Return the folded line that shows the user what was sent."""
        images = sum(len(each.images) for each in passages)
        counts = [
            self.whole and counted(len(self.whole), "cell"),
            images and counted(images, "image"),
            self.lines and f"the first line of {counted(len(self.lines), 'cell')}",
            self.gone and f"a note on {counted(len(self.gone), 'removed cell')}",
        ]
        text = f"Sent from the notebook: {', '.join(map(str, filter(None, counts)))}"
        return Notice(text, details="\n".join(each.text for each in passages))


async def choose_excerpt(
    source: CellSource,
    above: Sequence[CellOutline],
    directly_above: str,
    sent: Iterable[Passage],
    budget: int,
    without_outputs: Collection[str] = (),
) -> Excerpt:
    """Return what is new in the cells `above`, given the passages that were `sent` before."""
    ids = [each.id for each in reversed(above[-MOST_WHOLE:])]
    cells = await source.fetch(ids, OUTPUT_CLIP, [directly_above], ROOM_FOR_OUTPUTS) if ids else []
    return _within_budget(cells, above, directly_above, sent, budget, without_outputs)


@masking_many()
def _within_budget(
    cells: Sequence[Cell],
    above: Sequence[CellOutline],
    directly_above: str,
    sent: Iterable[Passage],
    budget: int,
    without_outputs: Collection[str],
) -> Excerpt:
    known = {
        key["id"]: (key["version"], each.text) for each in sent if (key := _KEY.match(each.key))
    }
    nearest = {short_id(each.id): each for each in reversed(above[-MOST_WHOLE:])}
    whole: dict[str, Passage] = {}
    room = int(budget * WHOLE_SHARE)
    for cell in cells:
        outline = nearest[cell["id"]]
        cell = {**cell, "outputs": ()} if outline.id in without_outputs else cell
        passage = _whole(outline, cell, outline.id == directly_above)
        if size(passage.text) > room:
            if whole:
                break
            passage = replace(passage, text=_shortened(passage.text, room))
        room -= size(passage.text)
        whole[outline.id] = passage

    room += budget - int(budget * WHOLE_SHARE)
    lines: list[Passage] = []
    left_out = 0
    for outline in reversed([each for each in above if each.id not in whole]):
        version = known.get(outline.id, ("",))[0]
        line = _line(outline, changed=version not in ("", _GONE)) if room > 0 else None
        room -= size(line.text) + 2 if line else 0
        if version == outline.version:
            continue
        # A cell that the model has in an older form is corrected, however far away it is.
        if room > 0 or version not in ("", _GONE):
            lines.append(line or _line(outline, changed=True))
        else:
            left_out += 1

    present = {each.id for each in above}
    gone = [
        Passage(NOTEBOOK, f"Disregard cell {short_id(id)}, which has gone.", f"cell:{id}:{_GONE}")
        for id, (version, _) in known.items()
        if id not in present and version != _GONE
    ]
    new = [
        passage
        for id, passage in whole.items()
        if known.get(id, ("", ""))[1] != passage.text or passage.images
    ]
    return Excerpt(new[::-1], lines[::-1], gone, left_out)


def without_cells(message: Input, ids: Collection[str]) -> Input:
    """Take cells out of a message, for those that were marked private after they were sent."""
    names = "|".join(re.escape(short_id(id)) for id in ids)
    cell = re.compile(
        rf'<cell id="(?:{names})"[^\n]*\n(?!{re.escape(WITHHELD)}).*?(?=<cell id="|\Z)', re.DOTALL
    )
    passages = [
        replace(each, text=cell.sub("", each.text), images=()) if cell.search(each.text) else each
        for each in message.passages
        if not ((key := _KEY.match(each.key)) and key["id"] in ids)
    ]
    outcomes = [
        replace(
            each,
            result=replace(
                each.result, text=cell.sub(f"{WITHHELD}\n", each.result.text), images=()
            ),
        )
        if cell.search(each.result.text)
        else each
        for each in message.outcomes
    ]
    return replace(
        message, passages=tuple(filter(lambda each: each.text, passages)), outcomes=tuple(outcomes)
    )


def _whole(outline: CellOutline, cell: Cell, is_directly_above: bool) -> Passage:
    text, images = render_cells([cell], OUTPUT_CLIP)
    return Passage(
        CELL_ABOVE if is_directly_above else NOTEBOOK,
        redact(text),
        f"cell:{outline.id}:{outline.version}",
        tuple(image for _, image in images[-MOST_IMAGES:] if is_directly_above),
    )


def _line(outline: CellOutline, *, changed: bool) -> Passage:
    start = one_line(redact(outline.start), LINE_LENGTH)
    more = " …" * (outline.start.endswith("\n") and not start.endswith("…"))
    text = f"Cell {short_id(outline.id)}{' (changed)' * changed}: {start}{more}"
    return Passage(NOTEBOOK, text, f"cell:{outline.id}:{outline.version}")


def _shortened(text: str, room: int) -> str:
    """Cut the middle out of a cell that is larger than the budget, to keep its last output."""
    note = "\n[Cut here. Read with this cell_id gives all of it.]\n"
    content, half = text.encode(), max(room - len(note), 2) // 2
    return content[:half].decode(errors="ignore") + note + content[-half:].decode(errors="ignore")
