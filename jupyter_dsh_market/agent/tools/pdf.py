"""Extracts the text of a PDF's pages for the Read tool."""

import re
from pathlib import Path

from ...errors import DshError
from .files import checkpoint

MOST_PAGES = 20
NO_TEXT = "[This page has no text. If it is a scan or a figure, render it with Python.]"


def pdf_text(path: Path, name: str, pages: str) -> str:
    """Return the text of `pages`, such as "3" or "2-5". The default is the first pages."""
    from pypdf import PdfReader  # it is slow to import
    from pypdf.errors import DependencyError, FileNotDecryptedError, PyPdfError

    try:
        with path.open("rb") as file:
            every = PdfReader(file).pages
            numbers, parts = _numbers(pages, len(every), name), []
            for number in numbers:
                checkpoint()
                text = every[number - 1].extract_text().strip()
                parts.append(f"[page {number} of {len(every)}]\n{text or NO_TEXT}")
            if numbers and numbers[-1] < len(every):
                parts.append(f'[more: pages="{numbers[-1] + 1}-"]')
    except FileNotDecryptedError as error:
        raise DshError(f"{name} needs a password.", "Ask the user for an open copy.") from error
    except (PyPdfError, DependencyError) as error:
        raise DshError(f"{name} cannot be read as a PDF: {error}") from error
    return "\n".join(parts)


def _numbers(pages: str, count: int, name: str) -> range:
    if not (found := re.fullmatch(r"(\d{1,9})(?:(-)(\d{0,9}))?", pages.replace(" ", "") or "1-")):
        raise DshError(f"{pages!r} is not a range of pages.", 'Write it as "3" or "2-5".')
    first = int(found[1])
    last = int(found[3] or count) if found[2] else first
    if pages and not 1 <= first <= min(last, count):
        raise DshError(f"{name} has no page in {pages}.", f"Its pages are 1-{count}.")
    return range(first, min(last, count, first + MOST_PAGES - 1) + 1)
