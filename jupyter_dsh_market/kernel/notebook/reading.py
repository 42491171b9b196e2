"""Makes Read give the open notebook as it is on screen, and say when it has only the saved file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...agent.prompt_cell import prompt_of
from ...agent.tools.cells import IN_A_NOTEBOOK, ON_ITS_OWN, Cell, find_cell, render_cells
from ...agent.tools.files import in_thread
from ...agent.tools.read import PAGE_SIZE, notebook_page, window_of
from ...agent.types.tool import Image, Result
from .cells import CellSource

SAVED = "[This is the notebook as it was last saved. The user may have changed it since.]"
CELLS_PER_REQUEST = 20


def saved_notebook(namespace: Mapping[str, Any]) -> Path | None:
    """Return the file of this kernel's notebook, as VS Code or the Jupyter server has named it."""
    name = namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
    return Path(name).resolve() if isinstance(name, str) and name.endswith(".ipynb") else None


def marked_as_saved(result: Result) -> Result:
    return replace(result, text=f"{SAVED}\n{result.text}")


async def read_cells(source: CellSource, arguments: Mapping[str, Any]) -> Result:
    """Do what Read does, with its `arguments`. It fetches no more cells than the page needs."""
    outline = await source.outline()
    ids = [each.id for each in outline]
    offset, limit, column = window_of(arguments)
    if wanted := arguments.get("cell_id"):
        one = [ids[find_cell(ids, wanted)]]
        cells = await source.fetch(one, ON_ITS_OWN, images=one)
        return await in_thread(
            partial(notebook_page, *render_cells(cells, ON_ITS_OWN), offset, limit, column)
        )

    text, line_count = "", 0
    images: list[tuple[int, Image]] = []
    for start in range(0, len(ids), CELLS_PER_REQUEST):
        batch = ids[start : start + CELLS_PER_REQUEST]
        fetched = await source.fetch(batch, IN_A_NOTEBOOK, images=batch)
        part, found = render_cells(map(_without_answer, fetched), IN_A_NOTEBOOK)
        images += [
            (line_count + line, image) for line, image in found if line_count + line >= offset
        ]
        text += f"{part}\n"
        line_count += part.count("\n") + 1
        if line_count >= offset and len(text.split("\n", offset - 1)[-1]) > 2 * PAGE_SIZE:
            break
    return await in_thread(partial(notebook_page, text, images, offset, limit, column))


def _without_answer(cell: Cell) -> Cell:
    """Drop a prompt cell's answer, which is in the conversation or is still being written."""
    return {**cell, "outputs": ()} if prompt_of(cell["source"]) else cell
