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

from ..agent.tools.cells import PRIVATE_MARK
from ..errors import DshError, listed
from ..system.files import replace_file, writing
from ..system.secrets import map_strings, redact, redact_json
from .check import Finding, cell_name, examine, installs_from_its_own_folder, pin_id, shown_path
from .needs import Needs
from .notebook import read_notebook
from .packed import VERSION, Packed, is_packed_cell

LOAD = "%load_ext jupyter_dsh_market"
LEFT_OUT = "# dsh: private\n# Its author kept this cell private, so it was left out of this copy."

_LOADS = re.compile(r"^%(?:re)?load_ext[ \t]+jupyter_dsh_market\b.*\n?", re.MULTILINE)
_INSTALLS = re.compile(r"^[%!]pip install.*jupyter[-_]dsh[-_]market.*\n?", re.MULTILINE)


def write_packed(needs: Needs, target: Path) -> tuple[Packed, list[Finding]]:
    """Writes the copy. Returns what it carries, and what its sender should know.

    Raises:
        DshError: A turn or a plugin would not replay, or `target` is someone's work.
    """
    _check_target(target, needs)
    found = [each for each in (*examine(needs), *_folder_plugins(needs)) if each.subject != "file"]
    if problems := [f"{each.message} {each.remedy}".strip() for each in found if each.is_problem]:
        cause = f"{needs.notebook.path.name} was not packed, because it would not replay."
        raise DshError(cause, "\n".join(problems))
    pins = {id: pin for id, pin in needs.pins.items() if pin.get("kind") != "folder"}
    packed = Packed(VERSION, pins, _recordings(needs))
    document = deepcopy(needs.notebook.document)
    found += [*_files(needs), *_grants(needs), *_remove_secrets(document)]
    _add_cell(document, packed)
    with writing(target):
        replace_file(target, nbformat.writes(document) + "\n")
    return packed, [replace(finding, is_problem=False) for finding in found]


def _check_target(target: Path, needs: Needs) -> None:
    if target.suffix.lower() != ".ipynb":
        raise DshError(f"{target.name} does not end in .ipynb.", "Name a notebook after -o.")
    if target.exists() and (
        target.samefile(needs.notebook.path) or not read_notebook(target).packed
    ):
        raise DshError(f"Packing would overwrite {target.name}.", "Name another file after -o.")


def _recordings(needs: Needs) -> dict[str, list[Any]]:
    """The reader's project is the notebook's own folder, so paths are made relative to that."""
    below = needs.notebook.path.parent.relative_to(needs.project).as_posix()
    folder = re.compile(rf"(<<dsh:project(?:\|[^<>]*)?>>)/{re.escape(below)}(?![\w.-])")
    recordings: dict[str, list[Any]] = {}
    for chain in needs.chains:
        lines = chain.recording.lines(take for _, take in chain.takes)
        records = [json.loads(line) for line in lines]
        # A key may have become known since the turn was recorded.
        records = map_strings(redact_json(records), lambda text: folder.sub(r"\1", text))
        recordings.setdefault(chain.run.session, []).extend(records)
    return recordings


def _folder_plugins(needs: Needs) -> Iterator[Finding]:
    for name in needs.plugins:
        is_folder = needs.pins.get(pin_id(name, needs) or "", {}).get("kind") == "folder"
        if is_folder and not installs_from_its_own_folder(name, needs):
            message = f"The plugin {name} is a folder of this project, which a copy cannot fetch."
            yield Finding("plugin", message, "Install it from a git URL, or share the project.")


def _files(needs: Needs) -> Iterator[Finding]:
    paths = [file.path for file in needs.files if file.is_read]
    paths += [each.origin.root for _, each in needs.components if each.origin.kind == "project"]
    if names := dict.fromkeys(shown_path(path, needs) for path in paths):
        yield Finding("file", f"It does not carry {listed(names)}.", "Send these with it.")


def _grants(needs: Needs) -> Iterator[Finding]:
    lines = [
        f"`%dsh {' '.join(words)}`"
        for _, words in needs.notebook.commands()
        if words[0] in ("allow", "trust") or "--trust" in words
    ]
    if lines:
        yield Finding("permission", redact(f"Your own cells grant its reader {listed(lines)}."))


def _remove_secrets(document: NotebookNode) -> Iterator[Finding]:
    """Empties the private cells, and masks the keys and passwords in everything else."""
    document.metadata.pop("widgets", None)
    document.metadata = _masked(document.metadata)
    private, masked = [], []
    for index, cell in enumerate(document.cells):
        if is_packed_cell(cell.source):
            continue
        if PRIVATE_MARK.search(cell.source):
            private.append(cell_name(index))
            cell.update(source=LEFT_OUT, metadata={})
            cell.pop("attachments", None)
            cell.get("outputs", []).clear()
            continue
        before = deepcopy(cell)
        cell.update(source=redact(cell.source), metadata=_masked(cell.metadata))
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            images = {kind: data.pop(kind) for kind in ("image/png", "image/jpeg") if kind in data}
            output.update(_masked(output))
            output.get("data", {}).update(images)
        masked += [cell_name(index)] if cell != before else []
    if private:
        remedy = "Its reader has to write whatever later cells need from there."
        yield Finding("secret", f"What is private was left out: {listed(private)}.", remedy)
    if masked:
        remedy = "Read it from the environment instead."
        yield Finding("secret", f"A key or password was masked in {listed(masked)}.", remedy)


def _masked(value: NotebookNode) -> Any:
    return nbformat.from_dict(redact_json(value))


def _add_cell(document: NotebookNode, packed: Packed) -> None:
    """Adds the cell between the lines that load the extension and the first line that uses it."""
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
