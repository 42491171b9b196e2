"""Keeps what a file held when replay takes it back, since the later edits may never come."""

import os
from hashlib import sha256
from pathlib import Path

from ...config import store_root
from ...remedies import CommandLine
from ...system.files import writing
from ..permissions.targets import shown
from ..types.tool import Call
from .places import Places


def keep(path: Path, content: bytes, call: Call, places: Places) -> None:
    """In the store, where no search or listing of the project finds it."""
    folder = store_root() / "kept"
    copy = folder / f"{sha256(content).hexdigest()[:12]}-{path.name[-60:]}"
    with writing(copy):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with copy.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    ctx = call.ctx
    where = places.shorten(str(copy))
    ctx.notice(
        f"Replay takes {shown(path, ctx.cwd)} back to an earlier version. "
        f"What it held is kept as {where} (`{CommandLine('doctor')}` shows where the store is)."
    )
