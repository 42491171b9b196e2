"""The cell in which a packed notebook carries its pins and takes.

They are in a cell's source, because that is all that nbconvert and papermill send to the kernel.
They are plain JSON, so that a reader, and a scanner for secrets, can see what is being sent.
"""

import json
from typing import Any

import msgspec

from ..errors import DshError

MAGIC = "%%dsh_pack"
VERSION = 1

_HEADING = f"""{MAGIC}
# This cell carries the notebook's pinned plugins and recorded turns. It trusts and allows nothing.
# dsh: private
"""


class Packed(msgspec.Struct, frozen=True):
    version: int
    pins: dict[str, Any] = {}
    """The entries of `dsh.lock`, by plugin id."""
    recordings: dict[str, list[Any]] = {}
    """The lines of each recording, parsed, by the name of its session."""

    def lines(self, session: str) -> list[str]:
        return [json.dumps(record) for record in self.recordings.get(session, ())]

    def source(self) -> str:
        return _HEADING + json.dumps(msgspec.structs.asdict(self))


def is_packed_cell(source: str) -> bool:
    return source.lstrip().startswith(MAGIC)


def read_packed(source: str) -> Packed:
    """Read the cell, with or without its first line. Raises DshError if it is not whole."""
    text = "".join(line for line in source.split("\n") if not line.lstrip().startswith(("%", "#")))
    try:
        packed = msgspec.json.decode(text, type=Packed)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise DshError(
            f"The {MAGIC} cell has been cut or edited: {error}.", "Ask for the notebook again."
        ) from error
    if packed.version != VERSION:
        raise DshError(
            f"The notebook was packed in format {packed.version}, which is too new.",
            "Upgrade jupyter-dsh-market.",
        )
    return packed
