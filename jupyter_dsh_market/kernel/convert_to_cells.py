"""Answers "Convert to Cells". The other end is `labextension/src/lab/answers/convert.ts`."""

import json
from pathlib import Path

from IPython.display import JSON

from ..agent.done_line import done_summary
from ..agent.prompt_cell import prompt_of
from ..errors import DshError
from ..handover.freezing.cells import CellWriter
from ..handover.freezing.paths import FrozenPaths
from ..handover.freezing.turns import turn_in_outputs
from .session import current_session


def convert(cell_json: str) -> JSON:
    """Return the plain cells that take the place of a prompt cell, and any warnings."""
    cell, session = json.loads(cell_json), current_session()
    prompt = prompt_of(cell["source"])
    if not (turn := turn_in_outputs(cell["outputs"], prompt)):
        raise DshError("This prompt has no answer yet.", "Run its cell first.")
    writer = CellWriter(FrozenPaths(session.market.loadout(), Path.cwd(), Path.cwd()))
    writer.skills += session.loaded_skills
    cells = writer.cells(prompt, turn, is_done=bool(done_summary(cell["source"], prompt)))
    writer.paths.make_copies()
    return JSON({"cells": cells, "warnings": list(dict.fromkeys(writer.warnings))})
