"""The line that marks a prompt cell whose edits were accepted, so that its turn runs only once.

The mark is a line of the cell because nbconvert and papermill send the kernel nothing but source.
It names a hash of the prompt, so it stops counting when the prompt is edited. The page writes it
(`labextension/src/lab/editing/journal.ts`).
"""

import re

from ..system.hashing import hash_text

_DONE_LINE = re.compile(r"# Done \([0-9a-f]{6}\): ")


def done_prefix(prompt: str) -> str:
    """Return the start of the line that marks `prompt` as done."""
    return f"# Done ({hash_text(' '.join(prompt.split()))[:6]}): "


def done_summary(source: str, prompt: str) -> str:
    """Return what the cell's `source` says that the turn of `prompt` did, if it says so."""
    prefix = done_prefix(prompt)
    lines = (line for line in source.splitlines() if line.startswith(prefix))
    return next(lines, "").removeprefix(prefix).partition(". ")[0].strip()


def without_done_lines(source: str) -> str:
    lines = source.split("\n")
    kept = [line for line in lines if not _DONE_LINE.match(line)]
    return source if len(kept) == len(lines) else "\n".join(kept).rstrip()
