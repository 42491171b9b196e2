"""Tells a recording which cells a turn has seen, in a form that every front end can compare.

A cell is known by its code, and by what it showed when it ran in this kernel. The page's copy and
its id are not used, since nbconvert has neither.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from ...agent.replay.noise import without_noise
from ...agent.tools.results import checksum
from ...agent.types.extension import ExtensionContext, Passage
from ...agent.types.recorder import CELL, CELL_ABOVE, WARNINGS_ABOVE
from ...system.hashing import hash_bytes
from ...system.secrets import masking_many, redact, secret_values
from .excerpt import MOST_WHOLE
from .ran_cells import MOST_CELLS, RanCell

_SETUP_LINE = re.compile(r"^[ \t]*(?:%dsh\b|[%!].*jupyter[-_]dsh[-_]market).*\n?", re.MULTILINE)
"""Such a line is no part of the analysis, and `pack` may move it."""
_ALREADY_LOADED = re.compile(r"The \S+ extension is already loaded.*\n +%reload_ext \S+\n?")


@masking_many()
def note_cells_above(ctx: ExtensionContext, cells: Sequence[RanCell | None]) -> None:
    """`cells` are the code cells above the prompt, with None for each that has not run."""
    secrets = secret_values()
    for distance, cell in enumerate(reversed(cells)):
        if cell and cell.shown is not None:  # The model is not sent the outputs of far cells.
            output = _hash_output(ctx, cell.shown) if distance < MOST_WHOLE else ""
            ctx.recorder.note_background(CELL + _hash_masked(cell.source, secrets), output)
    shown = (cells[-1] and cells[-1].shown) if cells else ""
    if isinstance(shown, str):
        ctx.recorder.note_kernel_state(CELL_ABOVE, _hash_output(ctx, shown))
        if warnings := sorted(set(re.findall(r"\w+Warning: .*", shown))):
            ctx.recorder.note_kernel_state(WARNINGS_ABOVE, _hash_output(ctx, "\n".join(warnings)))


def note_cells_before_loading(ctx: ExtensionContext, cells: Iterable[RanCell]) -> None:
    """Cells that ran before `%load_ext` have no ids, so they may or may not be above the prompt.

    They were, if a take has them, which it does if it was recorded on a second run of the notebook.
    """
    for cell in (each for each in cells if each.shown is None):
        ctx.recorder.note_possible_background(CELL + _hash_code(cell.source))


class AttachedCell:
    """The cell that a prompt attaches as `@cell:NAME`, in a recorded session."""

    def __init__(self, ctx: ExtensionContext, name: str) -> None:
        self._ctx, self._name = ctx, name
        self._code, self._output = f"The code of cell {name}", f"The output of cell {name}"
        message = ctx.recorded_input()
        passages = message.passages if message else ()
        self._then = next((each for each in passages if self._code in each.hashes), None)

    def find(self, ran: dict[str, RanCell]) -> str | None:
        """Return the id of the latest cell that ran with the code that was recorded."""
        code = self._then and self._then.hashes[self._code]
        return next((id for id in reversed(ran) if _hash_code(ran[id].source) == code), None)

    def unchecked(self) -> Passage | None:
        """Return the recorded cell if it was not one that ran, such as a Markdown cell."""
        if not self._then or self._output in self._then.hashes:
            return None
        self._ctx.recorder.note_unchecked(f"@cell:{self._name}, which this front end does not show")
        return self._then

    def as_evidence(self, passage: Passage, source: str, ran: RanCell | None) -> Passage:
        """Add the hashes. While they are as recorded, so is the text, which front ends vary."""
        hashes, then = {self._code: _hash_code(source)}, self._then
        if ran and ran.shown is not None and ran.source.strip() == source.strip():
            hashes[self._output] = _hash_output(self._ctx, ran.shown)
        elif passage.images:
            pixels = b"".join(image.data for image in passage.images)
            hashes[f"An image in cell {self._name}"] = hash_bytes(pixels)[:8]
        text = without_noise(passage.text)
        if then and (self._output in hashes) != (self._output in then.hashes):
            # It had run on one occasion only, so its text is all that can be compared.
            hashes = hashes if passage.images else dict(then.hashes)
        elif then and self._output in hashes and then.hashes == hashes:
            text = then.text
        return replace(passage, text=text, hashes=hashes)


def _hash_code(source: str) -> str:
    return _hash_masked(source, secret_values())


@lru_cache(MOST_CELLS)
def _hash_masked(source: str, secrets: tuple[str, ...]) -> str:
    """Every turn asks about every cell above it, and the hash holds while the `secrets` do."""
    return checksum(redact(_SETUP_LINE.sub("", source).strip()))[:8]


def _hash_output(ctx: ExtensionContext, shown: str) -> str:
    shown = _ALREADY_LOADED.sub("", shown)
    return checksum(ctx.recorder.comparable(without_noise(redact(shown))))[:8]
