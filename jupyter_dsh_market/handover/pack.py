"""Writes a copy of a notebook that carries its pins and takes, and none of its secrets."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from ..agent.prompt_cell import prompt_of
from ..agent.tools.cells import PRIVATE_MARK, WITHHELD, short_id
from ..agent.types.messages import flatten
from ..errors import DshError
from ..phrases import listed
from ..system.files import replace_file, writing
from ..system.secrets import map_strings, redact, redact_json
from .check import Finding, cell_name, examine, installs_from_its_own_folder, pin_id, shown_path
from .inventory import Inventory
from .notebook import read_notebook
from .packed import VERSION, Packed, is_packed_cell
from .secrets import remove_secrets

LOAD = "%load_ext jupyter_dsh_market"

_LOADS = re.compile(r"^%(?:re)?load_ext[ \t]+jupyter_dsh_market\b.*\n?", re.MULTILINE)
_INSTALLS = re.compile(r"^[%!]pip install.*jupyter[-_]dsh[-_]market.*\n?", re.MULTILINE)
_COPIES = re.compile(r"^%dsh[ \t]+(?:pack|freeze)\b.*\n?", re.MULTILINE)


def write_packed(inventory: Inventory, target: Path) -> tuple[Packed, list[Finding]]:
    """Write the copy. Returns what it carries, and what its sender should know.

    Raises:
        DshError: A turn or a plugin would not replay, or `target` is someone's work.
    """
    _check_target(target, inventory)
    found = [
        each
        for each in (*examine(inventory), *_folder_plugins(inventory))
        if each.subject != "file"
    ]
    if problems := [f"{each.message} {each.remedy}".strip() for each in found if each.is_problem]:
        cause = f"{inventory.notebook.path.name} was not packed, because it would not replay."
        raise DshError(cause, "\n".join(problems))
    _check_contents(inventory)
    pins = {id: pin for id, pin in inventory.pins.items() if pin.get("kind") != "folder"}
    document = deepcopy(inventory.notebook.document)
    secrets = remove_secrets(document)  # First, as it also learns those that takes may hold.
    packed = Packed(VERSION, pins, _recordings(inventory))
    found += [*_files(inventory), *_grants(inventory), *secrets]
    _remove_copying(document)
    _add_cell(document, packed)
    with writing(target):
        replace_file(target, nbformat.writes(document) + "\n")
    return packed, [replace(finding, is_problem=False) for finding in found]


def _check_target(target: Path, inventory: Inventory) -> None:
    if target.suffix.lower() != ".ipynb":
        raise DshError(f"{target.name} does not end in .ipynb.", "Name a notebook after -o.")
    if target.exists() and (
        target.samefile(inventory.notebook.path) or not read_notebook(target).packed
    ):
        raise DshError(f"Packing would overwrite {target.name}.", "Name another file after -o.")


def _check_contents(inventory: Inventory) -> None:
    """Refuse where the takes would carry something that the notebook no longer shows."""
    for index in (index for chain in inventory.chains for index in chain.unknown_rows):
        cause = f"The saved output of {cell_name(index)} does not say which recorded rows it uses."
        raise DshError(cause, "Run that cell, save the notebook, and pack it again.")
    for at, cell in enumerate(inventory.notebook.document.cells):
        if PRIVATE_MARK.search(cell.source) and "id" in cell:
            name = re.escape(short_id(cell.id))
            shown = re.compile(rf'<cell id="{name}"[^\n]*\n(?!{re.escape(WITHHELD)})')
            for index, take in inventory.takes:
                messages = (each for thread in take.threads.values() for each in thread)
                if any(shown.search(flatten(message)) for message in messages):
                    cause = (
                        f"The turn in {cell_name(index)} holds {cell_name(at)}, which is private."
                    )
                    raise DshError(
                        cause, "Record it again, with --live on the `%dsh session` line."
                    )


def _recordings(inventory: Inventory) -> dict[str, list[Any]]:
    """The reader's project is the notebook's own folder, so paths are made relative to that."""
    below = inventory.notebook.path.parent.relative_to(inventory.project).as_posix()
    folder = re.compile(rf"(<<dsh:project(?:\|[^<>]*)?>>)/{re.escape(below)}(?![\w.-])")
    recordings: dict[str, list[Any]] = {}
    for chain in inventory.chains:
        lines = chain.recording.lines({take.id: take for _, take in chain.takes}.values())
        records = [json.loads(line) for line in lines]
        # A key may have become known since the turn was recorded.
        records = map_strings(redact_json(records), lambda text: folder.sub(r"\1", text))
        recordings.setdefault(chain.run.session, []).extend(records)
    return recordings


def _folder_plugins(inventory: Inventory) -> Iterator[Finding]:
    for name in inventory.plugins:
        is_folder = inventory.pins.get(pin_id(name, inventory) or "", {}).get("kind") == "folder"
        if is_folder and not installs_from_its_own_folder(name, inventory):
            message = f"The plugin {name} is a folder of this project, which a copy cannot fetch."
            yield Finding("plugin", message, "Install it from a git URL, or share the project.")


def _files(inventory: Inventory) -> Iterator[Finding]:
    paths = [file.path for file in inventory.files if file.is_read]
    paths += [each.origin.root for _, each in inventory.components if each.origin.kind == "project"]
    if names := dict.fromkeys(shown_path(path, inventory) for path in paths):
        message = f"The copy does not hold {listed(names)}."
        yield Finding("file", message, "Its reader needs that too.")


def _grants(inventory: Inventory) -> Iterator[Finding]:
    lines = [
        f"`%dsh {' '.join(words)}`"
        for _, words in inventory.notebook.commands()
        if words[0] in ("allow", "trust") or "--trust" in words
    ]
    if lines:
        message = f"The copy keeps your {listed(lines)}, so its reader is not asked about that."
        yield Finding("permission", redact(message))


def _remove_copying(document: NotebookNode) -> None:
    """Take out the `pack` and `freeze` lines, or the reader's Run All would write more copies."""
    kept = []
    for cell in document.cells:
        if cell.cell_type == "code" and not prompt_of(cell.source) and _COPIES.search(cell.source):
            cell.update(source=_COPIES.sub("", cell.source), outputs=[])
            if not cell.source.strip():
                continue
        kept.append(cell)
    document.cells = kept


def _add_cell(document: NotebookNode, packed: Packed) -> None:
    """Add the cell between the lines that load the extension and the first line that uses it."""
    cells = [cell for cell in document.cells if not is_packed_cell(cell.source)]
    code = [(at, cell) for at, cell in enumerate(cells) if cell.cell_type == "code"]
    loading = (pair for pair in code if _LOADS.search(pair[1].source) or "%dsh" in pair[1].source)
    setup, index = LOAD, len(cells)
    if first := next(loading, None):
        index, cell = first
        setup = "".join(_INSTALLS.findall(cell.source)) + LOAD
        cell.source = _INSTALLS.sub("", _LOADS.sub("", cell.source))
        if not cell.source.strip():
            del cells[index]
    new_cell: Any = nbformat.v4.new_code_cell
    hidden = {"jupyter": {"source_hidden": True}, "editable": False}
    added = [new_cell(setup), new_cell(packed.source(), metadata=hidden)]
    if document.nbformat_minor < 5:  # Cells have had ids only since then.
        for cell in added:
            del cell["id"]
    document.cells = [*cells[:index], *added, *cells[index:]]
