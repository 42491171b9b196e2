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


def read_document(path: Path, *, exact: bool = False) -> tuple[dict[str, Any], str]:
    """Return the parsed frontmatter, whose scalars are all text, and the body."""
    head, body = _parts(path, exact)
    with _errors_naming(path):
        return parse_frontmatter(head)[0] if head else {}, body.lstrip("\n")


def read_body(path: Path, limit: int | None = None) -> str:
    """Return the text after the frontmatter, or its first `limit` characters."""
    return _parts(path)[1].lstrip("\n")[:limit]


def read_head(path: Path) -> str:
    """Return the frontmatter as it was written, without parsing it."""
    return _parts(path)[0]


def _parts(path: Path, exact: bool = False) -> tuple[str, str]:
    with _errors_naming(path):
        return split(to_text(read_bytes(str(path), MARKDOWN_BYTES), exact=exact))


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except DshError as error:
        raise DshError(f"{path}: {error.cause}", error.remedy) from error


def to_text(data: bytes, *, exact: bool = False) -> str:
    """Decode UTF-8, drop a byte order mark and normalise line endings.

    Prose is still of use with a few characters replaced. Text that has to be `exact`, such as the
    pattern of a test, is refused instead.
    """
    if b"\0" in data or (exact and not is_utf8(data)):
        raise DshError("The file is not UTF-8 text.", "Save it as UTF-8.")
    text = data.decode("utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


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
