"""Describes the request with which the front end asked the kernel to run the current cell."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import uuid4, uuid5

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_THIS_KERNEL = uuid4()


@dataclass(frozen=True)
class CellRequest:
    """The parts of an `execute_request` message that affect how a turn is shown."""

    id: str = ""
    code: str = ""
    cell_id: str = ""
    """Notebooks send the id of the cell. Consoles and batch runners do not."""
    accepts_input: bool = False
    """Whether `input()` reaches a user."""
    keeps_history: bool = False
    deleted_cells: tuple[str, ...] = ()
    """JupyterLab sends the ids of the cells that were deleted since its last request."""
    client_id: str = ""
    sent: float = 0
    """When the front end sent it, in seconds since the epoch by the front end's clock."""
    answer: str = ""
    """The answer that a turn which edited the notebook left in its cell's metadata."""
    aside: str = ""
    """The id of the aside that the turn belongs to. `cell_id` is then the cell that it is about."""

    @property
    def can_update_displays(self) -> bool:
        """Whether the front end can redraw an output. Notebooks and nbclient can; nbval cannot."""
        return bool(self.cell_id) or (self.keeps_history and not self.accepts_input)


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def in_kernel(shell: InteractiveShell | None) -> bool:
    """Whether `shell` belongs to a Jupyter kernel, and not to IPython in a terminal."""
    return hasattr(shell, "kernel")


def current_request(shell: InteractiveShell) -> CellRequest:
    """Return the request that is running. Outside a kernel, all of its fields are empty."""
    message = getattr(shell, "parent_header", None) or {}
    header, content = message.get("header", {}), message.get("content", {})
    return CellRequest(
        id=header.get("msg_id", ""),
        client_id=header.get("session", ""),
        sent=header["date"].timestamp() if isinstance(header.get("date"), datetime) else 0,
        code=content.get("code", ""),
        cell_id=_cell_id(message.get("metadata", {})),
        accepts_input=bool(content.get("allow_stdin")) and on_main_thread(),
        deleted_cells=tuple(message.get("metadata", {}).get("deletedCells") or ()),
        keeps_history=bool(content.get("store_history")),
        answer=str(message.get("metadata", {}).get("dshAnswer") or ""),
        aside=message.get("metadata", {}).get("dshAside") or "",
    )


def _cell_id(metadata: dict[str, Any]) -> str:
    """Return the id by which the front end names the cell.

    VS Code sends a URI that may name another cell next time, so its id lasts only one kernel.
    """
    match metadata:
        case {"cellId": str(uri)} if uri.startswith("vscode-notebook-cell:"):
            return str(uuid5(_THIS_KERNEL, uri))
        case {"cellId": str(sent)} | {"colab": {"cell_id": str(sent)}}:
            return sent
    return ""
