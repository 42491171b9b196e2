"""Shows notebook files to the model as text, and changes their cells.

nbformat is imported on first use, because it is slow to load.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import DshError
from ...system.hashing import hash_text
from ...system.secrets import restore_secrets
from ..permissions.targets import real
from ..types.tool import Image
from .cells import (
    CANNOT_CHANGE,
    IN_A_NOTEBOOK,
    ON_ITS_OWN,
    PRIVATE_MARK,
    WITHHELD,
    Cell,
    find_cell,
    is_private,
    render_cells,
    source_lines,
)
from .files import BOM, in_style_of

if TYPE_CHECKING:
    from nbformat import NotebookNode

RELOAD = (
    "If it is open in Jupyter, tell the user to choose File > Reload Notebook from Disk. "
    "Until then it shows the old cells, and saving it would overwrite this edit."
)


def has_private_cell(path: Path) -> bool:
    """Return whether the file is a notebook with a private cell, which no tool may open as text.

    A link to a notebook counts, and so does a copy such as `a.ipynb.orig`. The file is not parsed,
    because a merge conflict must not make a cell public.
    """
    name = real(path).name if os.path.islink(path) else ""  # noqa: PTH114 - This never raises.
    if ".ipynb" not in f"{path.name} {name}".lower() or not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return any(PRIVATE_MARK.search(line.replace("\\t", " ")) for line in file)


def render_notebook(text: str, name: str, cell_id: str = "") -> tuple[str, list[tuple[int, Image]]]:
    """Return all cells, or just one, as text, and each image with the number of its line."""
    cells = _parse(text, name).cells
    named = [{**cell, "id": id} for id, cell in zip(_cell_ids(cells), cells, strict=True)]
    if cell_id:
        return render_cells([named[_find_cell(cells, cell_id)]], ON_ITS_OWN)
    return render_cells(named, IN_A_NOTEBOOK)


def notebook_sources(text: str, name: str) -> str:
    """Return the cells without their outputs, which gives a readable diff."""
    cells = _parse(text, name).cells
    return "".join(f"{line}\n" for cell in cells for line in source_lines(cell.get("id"), cell))


def readable_sources(before: str, after: str, name: str) -> tuple[str, str]:
    """Return two versions of a notebook for a diff, each cell under a line that names its type.

    The cells that were private are withheld, because the diff is recorded and given to hooks.
    """
    old, new = _parse(before, name).cells, _parse(after, name).cells
    private = [cell["source"] for cell in old if is_private(cell)]

    def readable(cell: Cell) -> str:
        source = cell.get("source", "")
        return f"# %% [{cell.get('cell_type')}]\n{WITHHELD if source in private else source}\n"

    return "".join(map(readable, old)), "".join(map(readable, new))


def edit_notebook(text: str, name: str, arguments: Mapping[str, Any]) -> tuple[str, str, str]:
    """Apply one NotebookEdit. Return the new file, a summary, and the source that was replaced."""
    notebook = _parse(text, name)
    cells = notebook.cells
    mode, cell_id = arguments.get("edit_mode", "replace"), arguments.get("cell_id")
    if not cell_id and mode != "insert":
        raise DshError(f"cell_id is needed to {mode} a cell.", "Read shows each cell's id.")
    index = _find_cell(cells, cell_id) if cell_id else -1
    if mode == "insert":
        # The id is derived from the file's text, so that a replay makes the same one.
        has_ids = notebook.get("nbformat_minor", 0) >= 5
        old = {"id": _short_hash(text.replace("\r\n", "\n"))} if has_ids else {}
        index += 1
    else:
        old = cells.pop(index)
    if is_private(old):
        raise DshError(CANNOT_CHANGE)
    added = []
    if mode != "delete":
        source = restore_secrets(old.get("source", ""), arguments["new_source"])
        cells.insert(index, _new_cell(old, source, arguments.get("cell_type")))
        cell_id = _cell_ids(cells)[index]
        added.append({**cells[index], "source": source.splitlines(keepends=True)})
    # nbformat's writer would reformat the whole of a file that Colab or VS Code saved.
    stored = json.loads(text.removeprefix(BOM))
    stored["cells"][index : index + (mode != "insert")] = added
    indent = re.search(r"\n([ \t]+)", text)
    after = json.dumps(stored, indent=indent[1] if indent else 1, ensure_ascii=False)
    done = {"replace": "Replaced", "insert": "Inserted", "delete": "Deleted"}[mode]
    summary = f"{done} cell {cell_id} in {name}. {RELOAD}"
    return in_style_of(text, after + "\n"), summary, old.get("source", "")


def _parse(text: str, name: str) -> NotebookNode:
    """Read a notebook without validating it, because validation gives cells random ids."""
    from nbformat import from_dict
    from nbformat.v4.rwbase import rejoin_lines

    try:
        notebook: NotebookNode = rejoin_lines(from_dict(json.loads(text.removeprefix(BOM))))
    except (ValueError, AttributeError, TypeError) as error:
        raise DshError(f"{name} is not a notebook of format 4: {error!r}.") from error
    return notebook


def _cell_ids(cells: list[NotebookNode]) -> list[str]:
    """Return an id for each cell.

    A cell that has none is named by a hash of its source, because positions shift with each edit.
    Identical cells differ only in position, so their ids hold only until any cell changes.
    """
    sources = [(cell.get("cell_type"), cell.get("source", "")) for cell in cells]
    ids = [str(cell.get("id") or _short_hash(s)) for cell, s in zip(cells, sources, strict=True)]
    counts, whole = Counter(ids), _short_hash(sources)
    return [each if counts[each] == 1 else f"{whole}-{index}" for index, each in enumerate(ids)]


def _short_hash(value: object) -> str:
    return hash_text(json.dumps(value))[:8]


def _find_cell(cells: list[NotebookNode], cell_id: str) -> int:
    return find_cell(_cell_ids(cells), cell_id)


def _new_cell(old: Mapping[str, Any], source: str, cell_type: str | None) -> NotebookNode:
    """Return a cell without outputs, which keeps the id, metadata and attachments of `old`."""
    from nbformat import from_dict, v4

    cell_type = cell_type or old.get("cell_type", "code")
    makers: dict[str, Any] = {"code": v4.new_code_cell, "markdown": v4.new_markdown_cell}
    cell = makers.get(cell_type, v4.new_raw_cell)(source)
    del cell["id"]
    kept = ("id", "metadata") if cell_type == "code" else ("id", "metadata", "attachments")
    cell.update({key: old[key] for key in kept if key in old})
    in_order: NotebookNode = from_dict(dict(sorted(cell.items())))
    return in_order
