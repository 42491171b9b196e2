"""The base of the file tools: it runs them on a thread, and reads and saves text files.

A saved file keeps its BOM, its line endings and its mode.
"""

import asyncio
import glob
import logging
import os
import re
import stat
import threading
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from difflib import SequenceMatcher
from enum import Enum
from importlib.util import cache_from_source
from pathlib import Path
from typing import TypeVar

from ...errors import DshError
from ...system.files import replace_file
from ..permissions.targets import real, shown, target
from ..types.tool import HINT, Call, Result

T = TypeVar("T")

logger = logging.getLogger(__name__)

BOM = "\ufeff"
LARGEST_FILE = 64 * 2**20
_WIDE_TEXT = re.compile(rb"\xff\xfe|(?:\0\0)?\xfe\xff|\0?(?:[\t\n\r -~]\0){4}")
"""Matches the start of UTF-16 or UTF-32 text: a byte order mark, or ASCII with zeros between."""
_cancelled: ContextVar[threading.Event] = ContextVar("cancelled")


class NonUtf8(Enum):
    """Says what a file holds when none of it can be read as UTF-8. The values go into messages."""

    BINARY = "binary"
    WIDE_TEXT = "UTF-16 or UTF-32 and not UTF-8"


def non_utf8_content(path: Path) -> NonUtf8 | None:
    """Return what the file holds, judging by its start, or None if it can be read as text."""
    with path.open("rb") as file:
        start = file.read(8192)
    if _WIDE_TEXT.match(start):
        return NonUtf8.WIDE_TEXT
    return NonUtf8.BINARY if b"\0" in start else None


def read_text(path: Path, cwd: Path) -> str:
    """Return the whole file, with its BOM and line endings unchanged."""
    require_file(path, cwd)
    name = shown(path, cwd)
    if path.stat().st_size > LARGEST_FILE:
        raise DshError(f"{name} is over the limit of {LARGEST_FILE >> 20} MiB.", "Use Python.")
    try:
        return path.read_bytes().decode("utf-8")
    except UnicodeDecodeError as error:
        raise DshError(
            f"{name} is not UTF-8 text (byte {error.start}), so it was left as it is.",
            "Use Python, with the file's encoding.",
        ) from error


def save_text(path: Path, text: str, cwd: Path) -> None:
    """Replace the file atomically, keeping its mode."""
    drop_bytecode(path)
    if path.exists() and not os.access(path, os.W_OK):
        raise DshError(f"{shown(path, cwd)} is read-only.")
    replace_file(path, text)


def drop_bytecode(path: Path) -> None:
    """Delete the cached bytecode of a Python file.

    Python and pytest would reuse it for a new version of the same size that is saved within the
    same second.
    """
    for source in {path, real(path)} if path.suffix == ".py" else ():
        for folder in {source.parent / "__pycache__", Path(cache_from_source(source)).parent}:
            try:
                for cached in folder.glob(f"{glob.escape(source.stem)}.*.pyc"):
                    cached.unlink()
            except OSError as error:
                logger.warning("Old bytecode of %s may still be used: %s", source, error)


def usual_ending(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def with_endings_of(model: str, text: str, usual: str) -> str:
    """Return `text` with the line endings of `model`, the text that it replaces.

    A CSV file may end its rows with CRLF and the lines inside a cell with LF. In such a file each
    line keeps its own ending, and a new line gets the `usual` one.
    """
    crlf, all_endings = model.count("\r\n"), model.count("\n")
    if crlf in (0, all_endings):
        ending = usual_ending(model) if all_endings else usual
        return text if ending == "\n" else re.sub(r"\r?\n", ending, text)
    if "\r\n" in text:  # The new text has chosen each of its endings.
        return text
    old = re.split(r"(\r?\n)", model)[:-1]
    *lines, tail = text.split("\n")
    endings: list[str] = []
    for _, start, end, first, last in SequenceMatcher(None, old[::2], lines).get_opcodes():
        kept = old[2 * start + 1 : 2 * end : 2] or [usual]
        if count := last - first:
            endings += [*(kept[:-1] + [usual] * count)[: count - 1], kept[-1]]
    return "".join(line + ending for line, ending in zip(lines, endings, strict=True)) + tail


def in_style_of(model: str, text: str) -> str:
    """Return `text` with the BOM and the line endings of `model`."""
    bom = BOM if model.startswith(BOM) and not text.startswith(BOM) else ""
    return bom + with_endings_of(model, text, usual_ending(model))


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` on a thread. If this is cancelled, `work` stops at its next `checkpoint`."""
    cancelled = threading.Event()
    _cancelled.set(cancelled)
    try:
        return await asyncio.to_thread(work)
    finally:
        cancelled.set()


def checkpoint() -> None:
    """Raise DshError if the call that this thread is working for has been cancelled."""
    if _cancelled.get().is_set():
        raise DshError("The call was interrupted.")


def file_tool(work: Callable[[Call, Path], Result]) -> Callable[[Call], Awaitable[Result]]:
    """Turn a blocking function of a call and its path into a tool's `run`."""

    async def run(call: Call) -> Result:
        path = target(call)
        try:
            return await in_thread(lambda: work(call, path))
        except OSError as error:
            raise DshError(f"{shown(path, call.ctx.cwd)}: {error.strerror or error}.") from error

    return run


def missing_path(path: Path, cwd: Path) -> DshError:
    """Return the error for a path that does not exist, with the nearest folder that does."""
    folder = next((each for each in path.parents if os.path.isdir(each)), cwd)  # noqa: PTH112
    hint = f"The nearest folder that does is `{shown(folder, cwd)}`. Glob lists its files."
    return DshError(f"{shown(path, cwd)} does not exist.{HINT}{hint}")


def require_file(path: Path, cwd: Path) -> None:
    """Raise DshError unless `path` is an ordinary file. Opening a pipe could block for ever."""
    try:
        mode = path.stat().st_mode  # From Python 3.14 on, `exists` would hide other errors.
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise missing_path(path, cwd) from error
    if stat.S_ISDIR(mode):
        raise DshError(f"{shown(path, cwd)} is a folder.", "List it with Glob.")
    if not stat.S_ISREG(mode):
        raise DshError(f"{shown(path, cwd)} is not an ordinary file.")
