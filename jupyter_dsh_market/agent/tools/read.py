"""The Read tool, which gives the model pages of text, images, notebooks and PDFs."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from zlib import crc32

from ...errors import DshError
from ...system.secrets import redact, without_private_keys
from ..permissions.targets import shown
from ..types.contexts import ToolContext
from ..types.tool import Call, Image, Result, Tool
from .files import LARGEST_FILE, checkpoint, file_tool, non_utf8_content, read_text, require_file
from .notebook import has_private_cell, render_notebook
from .pdf import pdf_text
from .results import IMAGE_SUFFIXES, LARGEST_IMAGE, image_of
from .schemas import STRING, field, record

MOST_IMAGES = 8
PAGE_LINES = 2000
PAGE_SIZE = 28_000
"""The most characters in a page. It is just under the size at which a result is cut."""
LINE_WIDTH = 2000
_UNDECODED = re.compile("[\udc80-\udcff]")


def read(path: Path, ctx: ToolContext, arguments: Mapping[str, Any] | None = None) -> Result:
    """Read a file. `arguments` are those of the Read tool, and say which part of it."""
    arguments = arguments or {}
    cwd = ctx.cwd
    require_file(path, cwd)
    name, suffix = shown(path, cwd), path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        with path.open("rb") as file:
            image = image_of(file.read(LARGEST_IMAGE + 1), name)
        # Replay compares only text, so the text has to change when the picture does.
        return Result(f"The image {name}, checksum {crc32(image.data):08x}.", (image,))
    offset, limit, column = window_of(arguments)
    if suffix == ".ipynb" or has_private_cell(path):
        text, images = render_notebook(read_text(path, cwd), name, arguments.get("cell_id", ""))
        return notebook_page(text, images, offset, limit, column)
    if suffix == ".pdf":
        text = pdf_text(path, name, arguments.get("pages", ""))
        return Result(_page(io.StringIO(text), offset, limit, column)[0])
    if content := non_utf8_content(path):
        raise DshError(
            f"{name} is {content.value} ({path.stat().st_size:,} bytes).",
            "Open it with Python.",
        )
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        page, lost = _UNDECODED.subn("\ufffd", _page(file, offset, limit, column)[0])
    if lost:
        fault = f"{name} is not UTF-8, so some of its characters are read as \ufffd."
        ctx.notice(f"{fault} Save it as UTF-8, or tell the agent its encoding.", "warning")
        page = f"[{fault} To get them, open it with Python, with its encoding.]\n{page}"
    return Result(page)


def window_of(arguments: Mapping[str, Any]) -> tuple[int, int, int]:
    """Return the first line, the number of lines and the first column that a call asks for."""
    offset, limit, column = (int(arguments.get(key, 0)) for key in ("offset", "limit", "column"))
    return max(offset, 1), limit or PAGE_LINES, max(column, 1)


def notebook_page(
    text: str, images: Iterable[tuple[int, Image]], offset: int, limit: int, column: int
) -> Result:
    """Return a page of a notebook's text, with the images whose lines are on it."""
    page, last = _page(io.StringIO(text), offset, limit, column)
    if last >= offset:
        page = _heading_above(text, offset, column) + page
    on_page = [(line, image) for line, image in images if offset <= line <= last]
    if rest := on_page[MOST_IMAGES:]:
        page += f"\n[only the first {MOST_IMAGES} images are shown. More: offset={rest[0][0]}]"
    return Result(page, tuple(image for _, image in on_page[:MOST_IMAGES]))


def _heading_above(text: str, offset: int, column: int) -> str:
    """Return the heading of the cell in which a page starts, unless the page itself shows it.

    If that cell is made private later, the heading is how its text is found and taken back.
    """
    lines = text.split("\n", offset)[:offset]
    number = max((n for n, line in enumerate(lines, 1) if line.startswith("<cell id=")), default=0)
    is_shown = not number or (number, column) == (offset, 1)
    return "" if is_shown else f"{number}\t{lines[number - 1]}\n…\n"


def _page(file: TextIO, offset: int, limit: int, column: int) -> tuple[str, int]:
    """Return a page of numbered lines that starts at `offset`, and the number of its last line."""
    width = PAGE_SIZE if limit == 1 else LINE_WIDTH
    rows: list[str] = []
    room = PAGE_SIZE
    for number, line in islice(enumerate(without_private_keys(_lines(file)), 1), offset - 1, None):
        if column > 1 or len(line) > width:
            line = redact(line)  # A secret that is cut in two could not be masked later.
        rest = line[column - 1 :]
        if len(rest) > width:
            rest = f"{rest[:width]}… [more: offset={number}, limit=1, column={column + width}]"
        row = f"{number}\t{rest}"
        room -= len(row) + 1
        if rows and (room < 0 or len(rows) == limit):
            return "\n".join([*rows, f"[more: offset={number}]"]), number - 1
        rows.append(row)
    nothing = "The file is empty." if offset == 1 else f"The file ends before line {offset}."
    return "\n".join(rows) or nothing, offset + len(rows) - 1


def _lines(file: TextIO) -> Iterator[str]:
    """Yield the file's lines, keeping only the first `LARGEST_FILE` characters of each."""
    while line := file.readline(LARGEST_FILE):
        yield line.removesuffix("\n")
        checkpoint()
        while line and not line.endswith("\n"):
            checkpoint()
            line = file.readline(LARGEST_FILE)


def _run(call: Call, path: Path) -> Result:
    return read(path, call.ctx, call.arguments)


READ = Tool(
    "Read",
    "Read a text file as numbered lines, an image, a PDF or a notebook. "
    "In all file tools, prefer paths relative to the working folder.",
    record(
        {"file_path": STRING},
        {
            "offset": field("integer", "First line, from 1"),
            "limit": field("integer", "Number of lines", minimum=0),
            "column": field("integer"),
            "cell_id": STRING,
            "pages": STRING,
        },
    ),
    file_tool(_run),
    effect="read",
    path_argument="file_path",
)
