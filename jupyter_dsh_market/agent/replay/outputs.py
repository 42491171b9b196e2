"""A notebook's outputs, which the digest of its file leaves out."""

import re
from pathlib import Path

from ...errors import DshError
from ..tools.notebook import has_outputs
from .versions import plain_text

_CELL = re.compile(r"^(<cell .*?^</cell>)(.*?)(?=^<cell |\Z)", re.DOTALL | re.MULTILINE)


def holds_outputs(path: Path) -> bool:
    try:
        return path.suffix == ".ipynb" and has_outputs(plain_text(path), path.name)
    except (DshError, OSError):
        return False


def same_outputs(path: Path, then: str, now: str) -> bool:
    """Whether two reads show the same outputs for the cells that no edit has touched since."""
    if path.suffix != ".ipynb":
        return True
    old, new = _outputs(then), _outputs(now)
    if old is None or new is None:
        return not holds_outputs(path) and "<output>" not in then
    return all(old[cell] == new[cell] for cell in old.keys() & new.keys())


def _outputs(page: str) -> dict[str, str] | None:
    """By the source of their cell. None for a part of a notebook, as edits shift what it shows."""
    rows = re.findall(r"^(\d+)\t(.*)", page, re.MULTILINE)
    if (rows and rows[0][0] != "1") or "\n[more: offset=" in page:
        return None
    text = "".join(f"{row}\n" for _, row in rows)
    return dict(_CELL.findall(text))
