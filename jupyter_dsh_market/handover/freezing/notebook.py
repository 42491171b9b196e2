"""Turns a whole notebook into a plain one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nbformat

from ...errors import DshError
from ...market.loadout.loadout import Loadout
from ...system.files import replace_file
from ..chains import find_chain
from ..notebook import Notebook, Prompt
from ..packed import is_packed_cell
from ..secrets import remove_secrets
from .cells import Cell, CellWriter
from .paths import FrozenPaths
from .turns import ShownTurn, turn_in_outputs, turn_in_take

_OUR_LINE = re.compile(
    r"^(?P<indent>[ \t]*)(?:%dsh\b|%(?:re)?load_ext[ \t]+jupyter_dsh_market\b).*\n?", re.MULTILINE
)
_LOADS_SKILL = re.compile(r"^[ \t]*%dsh[ \t]+skill[ \t]+(\S+)", re.MULTILINE)
_USES_PACKAGE = re.compile(r"(?m)^[^#\n]*(?:\bjupyter_dsh_market\b|(?:%|= *)%dsh\b)")
_ASKS = re.compile(r"(?m)^[^#\n]*\.(ask(?:_async|_many)?)\(")


@dataclass(frozen=True)
class Frozen:
    turns: int
    copies: list[str]
    """The folders of plugins' files that were copied beside the new notebook."""
    warnings: list[str]


def freeze_notebook(notebook: Notebook, output: Path, loadout: Loadout) -> Frozen:
    """Write `output`. Raises DshError, and writes nothing, if a prompt has no answer."""
    if output.exists() and output.samefile(notebook.path):
        raise DshError("A notebook cannot be frozen onto itself.", "Give -o another name.")
    paths = FrozenPaths(loadout, notebook.path.parent, output.absolute().parent)
    turns = {prompt.index: (prompt, turn) for prompt, turn in _turns(notebook, loadout, paths)}
    writer, cells, warnings, has_package = CellWriter(paths), [], [], False
    for index, cell in enumerate(notebook.document.cells):
        if index in turns:
            prompt, turn = turns[index]
            new = _in_place_of(cell, writer.cells(prompt.text, turn, is_done=prompt.is_done))
        elif cell.cell_type == "code":
            writer.skills += _LOADS_SKILL.findall(cell.source)
            new = _without_commands(cell)
        else:
            new = [cell]
        code = "\n".join(each["source"] for each in new if each["cell_type"] == "code")
        if _USES_PACKAGE.search(code):
            has_package = True
            writer.warnings.append("Its code uses jupyter_dsh_market, so it still needs that.")
        if has_package and (asks := _ASKS.search(code)):  # Other libraries have an `ask` too.
            writer.warnings.append(
                f"It calls `{asks[1]}`, which cannot become plain code, since new data needs new "
                "answers. The copy has no recording, so it asks a model again. To do without one, "
                "save this cell's results to a file, and read that in the copy."
            )
        warnings += [f"Cell {index + 1}: {text}" for text in dict.fromkeys(writer.warnings)]
        writer.warnings.clear()
        cells += new
    document = nbformat.from_dict({**notebook.document, "cells": cells})
    warnings += [f"In the copy: {each.message} {each.remedy}" for each in remove_secrets(document)]
    paths.make_copies()
    replace_file(output, nbformat.writes(document) + "\n")
    return Frozen(len(turns), [each.as_posix() for each in paths.copies], warnings)


def _turns(
    notebook: Notebook, loadout: Loadout, paths: FrozenPaths
) -> Iterator[tuple[Prompt, ShownTurn]]:
    """Yield each prompt with the answer that its cell shows, or else with its take."""
    for run in notebook.conversations():
        takes = {}
        shown = [
            turn_in_outputs(notebook.document.cells[each.index].outputs, each.text)
            for each in run.prompts
        ]
        if run.session and not all(shown):
            recording = notebook.recording(loadout.project, run.session)
            takes = dict(find_chain(notebook, run, recording, paths.marks).turns)
        for prompt, turn in zip(run.prompts, shown, strict=True):
            if prompt.is_command:
                continue
            if not turn and prompt.index in takes:
                turn = turn_in_take(takes[prompt.index])
            if not turn and not prompt.is_done:
                raise DshError(
                    f"The prompt in cell {prompt.index + 1} has no saved or recorded answer.",
                    "Run that cell and save the notebook, or delete the cell.",
                )
            yield prompt, turn or ShownTurn()


def _in_place_of(old: Cell, cells: list[Cell]) -> list[Cell]:
    """Give the cells the old one's tags, and ids if the notebook's format has them."""
    for number, cell in enumerate(cells, 1):
        if tags := old["metadata"].get("tags"):
            cell["metadata"]["tags"] = tags
        if "id" in old:
            cell["id"] = f"{old['id'][-56:]}-{number}"
    return cells


def _without_commands(cell: Cell) -> list[Cell]:
    """Return the cell without its `%dsh` lines, or nothing if it has no others."""
    if is_packed_cell(cell["source"]):
        return []
    source = _OUR_LINE.sub(
        lambda line: line["indent"] and f"{line['indent']}pass\n", cell["source"]
    )
    if source == cell["source"]:
        return [cell]
    kept: Cell = {**cell, "source": source.strip("\n"), "outputs": [], "execution_count": None}
    return [kept] if source.strip() else []
