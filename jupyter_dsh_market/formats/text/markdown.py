"""Reads Markdown files, and splits them into frontmatter and body."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import DshError
from ..limits import FRONTMATTER_BYTES, MARKDOWN_BYTES
from .frontmatter import parse_frontmatter, too_large
from .source_tree import read_bytes

_OPENING = re.compile(r"\s*+-{3,}[ \t]*\n")
_CLOSING = re.compile(r"\n-{3,}[ \t]*(?:\n|\Z)")


def read_document(path: Path) -> tuple[dict[str, Any], str]:
    """Return the parsed frontmatter, whose scalars are all text, and the body."""
    head, body = _parts(path)
    with _errors_naming(path):
        return parse_frontmatter(head)[0] if head else {}, body.lstrip("\n")


def read_body(path: Path, limit: int | None = None) -> str:
    """Return the text after the frontmatter, or its first `limit` characters."""
    return _parts(path)[1].lstrip("\n")[:limit]


def read_head(path: Path) -> str:
    """Return the frontmatter as it was written, without parsing it."""
    return _parts(path)[0]


def _parts(path: Path) -> tuple[str, str]:
    with _errors_naming(path):
        return split(to_text(read_bytes(str(path), MARKDOWN_BYTES)))


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except DshError as error:
        raise DshError(f"{path}: {error.cause}", error.remedy) from error


def to_text(data: bytes) -> str:
    """Decode UTF-8, drop a byte order mark and normalise line endings."""
    if b"\0" in data:
        raise DshError("The file is not UTF-8 text.", "Save it as UTF-8.")
    text = data.decode(errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split(text: str) -> tuple[str, str]:
    """Return the text of the frontmatter, which is empty if there is none, and the body."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end() - 1)
    if not (opening and closing):
        return "", text
    head = text[opening.end() : closing.start()]
    if len(head.encode()) > FRONTMATTER_BYTES:
        raise too_large()
    return head, text[closing.end() :]
