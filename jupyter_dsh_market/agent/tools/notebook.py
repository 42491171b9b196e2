"""Notebooks as text for the model, and changes to their cells. Not nbformat: it loads slowly."""

import json
import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...errors import DshError, NotFoundError
from ...system.hashing import hash_text
from ...system.secrets import redact
from ..types.tool import Image
from .images import image_of
from .text_files import BOM, in_style_of

OUTPUT_SIZE = 2000
RELOAD = (
    "If it is open in Jupyter, tell the user to choose File > Reload Notebook from Disk. "
    "Until then it shows the old cells, and saving it would overwrite this edit."
)
Cell = dict[str, Any]


def render_notebook(text: str, name: str) -> tuple[str, list[tuple[int, Image]]]:
    """The cells with their outputs, and each image with the line that stands for it."""
    lines: list[str] = []
    images = []
    cells = _parse(text, name)["cells"]
    for cell_id, cell in zip(_ids(cells), cells, strict=True):
        lines += _source_lines(cell_id, cell)
        for output in (part for each in cell.get("outputs", ()) for part in _output(each)):
            if isinstance(output, Image):
                lines.append("<output>[image]</output>")
                images.append((len(lines), output))
            else:
                clipped = redact(output)[:OUTPUT_SIZE] + "…" * (len(output) > OUTPUT_SIZE)
                lines += f"<output>\n{clipped.rstrip()}\n</output>".split("\n")
    return "\n".join(lines), images


def notebook_sources(text: str, name: str) -> str:
    """The cells without their outputs, for a diff that can be read."""
    cells = _parse(text, name)["cells"]
    return "".join(f"{line}\n" for cell in cells for line in _source_lines(cell.get("id"), cell))


def replaced_source(text: str, name: str, arguments: Mapping[str, Any]) -> str:
    """Return the source that a NotebookEdit would replace or delete."""
    if arguments.get("edit_mode") == "insert":
        return ""
    cells = _parse(text, name)["cells"]
    return "".join(cells[_find(cells, arguments["cell_id"])].get("source", ""))


def has_outputs(text: str, name: str) -> bool:
    return any(cell.get("outputs") for cell in _parse(text, name)["cells"])


def edit_notebook(text: str, name: str, arguments: Mapping[str, Any]) -> tuple[str, str]:
    """The notebook after one NotebookEdit, and what was done."""
    notebook = _parse(text, name)
    cells: list[Cell] = notebook["cells"]
    mode, wanted = arguments.get("edit_mode", "replace"), arguments.get("cell_id")
    if not wanted and mode != "insert":
        raise DshError(f"cell_id is needed to {mode} a cell.", "Read shows each cell's id.")
    index = _find(cells, wanted) if wanted else -1
    if mode == "delete":
        del cells[index]
    else:
        if mode == "insert":
            index += 1
            cells.insert(index, _new_cell(notebook, text))
        _set_source(cells[index], arguments["new_source"], arguments.get("cell_type"))
        wanted = _ids(cells)[index]
    indent = re.search(r"\n([ \t]+)", text)
    dumped = json.dumps(notebook, indent=indent[1] if indent else 1, ensure_ascii=False)
    done = {"replace": "Replaced", "insert": "Inserted", "delete": "Deleted"}[mode]
    return in_style_of(text, dumped + "\n"), f"{done} cell {wanted} in {name}. {RELOAD}"


def _parse(text: str, name: str) -> dict[str, Any]:
    try:
        notebook: dict[str, Any] = json.loads(text.removeprefix(BOM))
    except ValueError as error:
        raise DshError(f"{name} is not a notebook: {error}.") from error
    match notebook:
        case {"cells": list(cells)} if all(isinstance(cell, dict) for cell in cells):
            return notebook
    raise DshError(f"{name} is not a notebook of format 4: it has no list of cells.")


def _ids(cells: list[Cell]) -> list[str]:
    """A cell without an id is named after its source, since positions shift with each edit.

    Twins have only their positions to tell them apart, so their names hold until any cell changes.
    """
    sources = [(cell.get("cell_type"), "".join(cell.get("source", ""))) for cell in cells]
    ids = [str(cell.get("id") or _digest(each)) for cell, each in zip(cells, sources, strict=True)]
    counts, whole = Counter(ids), _digest(sources)
    return [each if counts[each] == 1 else f"{whole}-{index}" for index, each in enumerate(ids)]


def _digest(value: object) -> str:
    return hash_text(json.dumps(value))[:8]


def _find(cells: list[Cell], wanted: str) -> int:
    if wanted not in (ids := _ids(cells)):
        raise NotFoundError("cell", wanted, remedy="Read the notebook for each cell's present id.")
    return ids.index(wanted)


def _new_cell(notebook: Mapping[str, Any], text: str) -> Cell:
    """Its id comes from the notebook's text, so a replay makes the same one."""
    cell: Cell = {"cell_type": "code"}
    if notebook.get("nbformat_minor", 0) >= 5:
        cell["id"] = _digest(text.replace("\r\n", "\n"))
    return cell | {"metadata": {}}


def _set_source(cell: Cell, source: str, cell_type: str | None) -> None:
    cell["cell_type"] = cell_type or cell.get("cell_type", "code")
    code = cell["cell_type"] == "code"
    if code:
        cell |= {"execution_count": None, "outputs": []}
    for key in ("attachments",) if code else ("execution_count", "outputs"):
        cell.pop(key, None)
    cell["source"] = source.splitlines(keepends=True)


def _source_lines(cell_id: str | None, cell: Cell) -> list[str]:
    named = f' id="{cell_id}"' if cell_id else ""
    header = f'<cell{named} type="{cell.get("cell_type")}">'
    return [header, *"".join(cell.get("source", "")).split("\n"), "</cell>"]


def _output(output: Mapping[str, Any]) -> Iterator[str | Image]:
    data = output.get("data", {})
    if "ename" in output:
        yield f"{output['ename']}: {output.get('evalue', '')}"
    elif text := output.get("text") or data.get("text/markdown") or data.get("text/plain"):
        yield "".join(text)
    if encoded := data.get("image/png") or data.get("image/jpeg"):
        try:
            yield image_of(b64decode("".join(encoded)), "This output")
        except (DshError, ValueError) as error:
            yield f"[image not shown: {error}]"
