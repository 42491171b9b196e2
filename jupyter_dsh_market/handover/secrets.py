"""Takes the secrets out of a copy of a notebook that is meant for someone else."""

from copy import deepcopy
from typing import Any

import nbformat
from nbformat import NotebookNode

from ..agent.tools.cells import PRIVATE_MARK
from ..phrases import listed
from ..system.secrets import learn_secrets, masking_many, redact, redact_json
from .check import Finding, cell_name
from .packed import is_packed_cell

LEFT_OUT = "# dsh: private\n# Its author kept this cell private, so it was left out of this copy."


@masking_many()
def remove_secrets(document: NotebookNode) -> list[Finding]:
    """Empty the private cells, and mask the keys and passwords in everything else."""
    cells = [pair for pair in enumerate(document.cells) if not is_packed_cell(pair[1].source)]
    for _, cell in cells:  # An output may show a key without the name that its source gives it.
        learn_secrets(cell.source)
    document.metadata.pop("widgets", None)
    document.metadata = _masked(document.metadata)
    private, masked = [], []
    for index, cell in cells:
        if PRIVATE_MARK.search(cell.source):
            private.append(cell_name(index))
            cell.update(source=LEFT_OUT, metadata={})
            cell.pop("attachments", None)
            cell.get("outputs", []).clear()
            continue
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if not _quotes_cells(output)]
        before = deepcopy(cell)
        cell.update(source=redact(cell.source), metadata=_masked(cell.metadata))
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            images = {kind: data.pop(kind) for kind in ("image/png", "image/jpeg") if kind in data}
            output.update(_masked(output))
            output.get("data", {}).update(images)
        masked += [cell_name(index)] if cell != before else []
    found = []
    if private:
        remedy = "Its reader has to write whatever later cells need from there."
        found.append(Finding("secret", f"What is private was left out: {listed(private)}.", remedy))
    if masked:
        cause = f"A key or password was masked in {listed(masked)}."
        found.append(Finding("secret", cause, "Read it from the environment instead."))
    return found


def _quotes_cells(output: NotebookNode) -> bool:
    """A turn's "Sent from the notebook" has cells that may since be deleted or private."""
    return 'class="dsh-step dsh-sent"' in "".join(output.get("data", {}).get("text/html", ""))


def _masked(value: NotebookNode) -> Any:
    return nbformat.from_dict(redact_json(value))
