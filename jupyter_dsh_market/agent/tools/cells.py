"""Writes a notebook's cells and outputs as text and images for the model.

A cell is a dictionary in the notebook file's format, whether it comes from a file or from a page.
"""

import json
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import DshError, NotFoundError
from ...system.secrets import redact
from ..types.tool import Image
from .figures import summarise_figure
from .results import image_of

Cell = Mapping[str, Any]

PRIVATE_MARK = re.compile(r"(?:#|--|//)[ \t]*dsh:[ \t]*private\b", re.IGNORECASE)
"""The comment that marks a cell as never to be sent. It is in the source, and not in the metadata,
because the source is all that nbconvert and papermill give the kernel."""
WITHHELD = "[The user keeps this cell private. Do not try to read it.]"
CANNOT_CHANGE = "That cell is marked private, so you cannot edit or run it."
SECRET_MARGIN = 4000
"""Text is cut this much longer before it is masked, because half a secret is not recognised."""
LONGEST_HTML = 1_000_000

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BARE_OBJECT = re.compile(r"(?:<[\w.]+(?: object)?(?: at 0x[0-9a-fA-F]+)?>)?")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Clip(NamedTuple):
    """How many characters a long text keeps at its start and at its end."""

    head: int
    tail: int = 0

    def __call__(self, text: str) -> str:
        """Mask the secrets in `text`, and then cut it."""
        head, tail = self.head + SECRET_MARGIN, self.tail + SECRET_MARGIN
        if len(text) > head + tail:
            text = f"{text[:head]}\n{text[-tail:]}"
        text = redact(_COLOUR.sub("", text))
        if len(text) <= self.head + self.tail:
            return text
        return f"{text[: self.head]}…{text[len(text) - self.tail :]}"


IN_A_NOTEBOOK = Clip(2000)
ON_ITS_OWN = Clip(10_000, 6000)


def short_id(cell_id: str) -> str:
    """Return the name by which the model knows a cell. JupyterLab's ids are long UUIDs."""
    return cell_id[:8] if _UUID.fullmatch(cell_id) else cell_id


def find_cell(ids: Sequence[str], wanted: str) -> int:
    """Return the index of the one id that is `wanted`, in full or as `short_id` gives it."""
    found = [index for index, each in enumerate(ids) if wanted in (each, short_id(each))]
    if len(found) != 1:
        raise NotFoundError("cell", wanted, remedy="Read the notebook for each cell's present id.")
    return found[0]


def is_private(cell: Cell) -> bool:
    return bool(PRIVATE_MARK.search("".join(cell.get("source", ""))))


def render_cells(cells: Iterable[Cell], clip: Clip) -> tuple[str, list[tuple[int, Image]]]:
    """Return the cells with their outputs, and each image with the line that stands for it."""
    lines: list[str] = []
    images = []
    for cell in cells:
        if is_private(cell):
            lines += source_lines(
                cell["id"], {"cell_type": cell.get("cell_type"), "source": WITHHELD}
            )
            continue
        lines += source_lines(cell["id"], cell)
        for output in (part for each in cell.get("outputs", ()) for part in _output(each)):
            if isinstance(output, Image):
                lines.append("<output>[image]</output>")
                images.append((len(lines), output))
            else:
                lines += f"<output>\n{clip(output).rstrip()}\n</output>".split("\n")
    return "\n".join(lines), images


def source_lines(cell_id: str | None, cell: Cell) -> list[str]:
    named = f' id="{cell_id}"' if cell_id else ""
    state = f' state="{cell["state"]}"' if cell.get("state") else ""
    header = f'<cell{named} type="{cell.get("cell_type")}"{state}>'
    return [header, *"".join(cell.get("source", "")).split("\n"), "</cell>"]


def display_text(data: Mapping[str, Any]) -> str:
    """Return the text that best stands for a display, or "" if there is none.

    A styled table, like much else, has no plain text but the name of its class.
    """
    plain = _text(data.get("text/markdown") or data.get("text/plain", ""))
    if not _BARE_OBJECT.fullmatch(plain):
        return plain
    if html := _text(data.get("text/html", "")):
        import turbohtml

        return turbohtml.parse(html[:LONGEST_HTML]).to_markdown().strip() or plain
    if data.get("application/json", "") != "":
        return json.dumps(data["application/json"], ensure_ascii=False, default=str)
    return _text(data.get("text/latex", "")) or plain


def _text(value: object) -> str:
    """Join a text that is given as a list of lines, which the notebook format allows."""
    return "".join(map(str, value)) if isinstance(value, list) else str(value)


def _output(output: Mapping[str, Any]) -> Iterator[str | Image]:
    data = output.get("data", {})
    if "ename" in output:
        yield f"{output['ename']}: {output.get('evalue', '')}"
    elif text := "".join(output.get("text", "")) or summarise_figure(data) or display_text(data):
        yield text
    if encoded := data.get("image/png") or data.get("image/jpeg"):
        try:
            # IPython's own log may hold an image that has not been encoded yet.
            image = encoded if isinstance(encoded, bytes) else b64decode(_text(encoded))
            yield image_of(image, "This output")
        except (DshError, ValueError) as error:
            yield f"[image not shown: {error}]"
    elif "image/png" in data or "image/jpeg" in data:
        yield "[An image. Read with this cell_id shows it.]"
