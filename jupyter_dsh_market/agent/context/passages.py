"""Formats passages, fits them to a budget, and retracts those that no longer hold."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ..types.extension import ExtensionContext, Passage
from .settings import ContextSettings

SHORTLIST_CHARACTERS = 300
TALLY_CHARACTERS = 600

_ENTRY = re.compile(r"^- (\S+?)(?:: |$)", re.MULTILINE)
_GROUP = re.compile(r"^\* (?:(\S+:) )?(.*)$", re.MULTILINE)


def settings_of(ctx: ExtensionContext) -> ContextSettings:
    return ContextSettings(config=ctx.config)


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def entry(name: str, description: str, limit: int) -> str:
    """Format one item of a list on a single line, whatever line breaks the description has."""
    line = one_line(description, limit)
    return f"- {name}: {line}" if line else f"- {name}"


def entry_names(text: str) -> list[str]:
    """Return the names in a list that `entry` formatted, and in lines like `* plugin: a, b`."""
    groups = _GROUP.findall(text)
    grouped = (plugin + name for plugin, names in groups for name in names.split(", "))
    return [*_ENTRY.findall(text), *grouped]


def tally(origins: Iterable[str]) -> str:
    """Summarise items that are too many to list, by counting how many each origin has."""
    counts = ", ".join(f"{name} ({count})" for name, count in Counter(origins).items())
    return f"From: {one_line(counts, TALLY_CHARACTERS)}"


def tagged(tag: str, *lines: str, name: str = "") -> str:
    """Wrap the lines that are not empty in an XML-style tag."""
    opening = f'{tag} name="{name}"' if name else tag
    return "\n".join([f"<{opening}>", *filter(None, lines), f"</{tag}>"])


def within(texts: Iterable[str], budget: int) -> list[str]:
    """Return the texts that fit in `budget` bytes. One that is too long is skipped."""
    kept = []
    for text in texts:
        if size(text) < budget:
            budget -= size(text) + 1
            kept.append(text)
    return kept


def sent_names(ctx: ExtensionContext, kind: str) -> list[str]:
    """Return the `name` of each passage in the conversation whose key is `kind:name`."""
    prefix = f"{kind}:"
    keys = [each.key for each in ctx.passages() if each.key.startswith(prefix)]
    return [key.removeprefix(prefix) for key in dict.fromkeys(keys)]


def with_retractions(ctx: ExtensionContext, kind: str, current: Sequence[Passage]) -> list[Passage]:
    """Return `current`, after a retraction for each sent passage of `kind` that it lacks.

    We never edit the conversation's history, so this is how a passage is taken back.
    """
    keys = {passage.key for passage in current}
    gone = (name for name in sent_names(ctx, kind) if f"{kind}:{name}" not in keys)
    note = "Removed. Disregard what it said above."
    return [
        *(Passage(kind, tagged(kind, note, name=name), f"{kind}:{name}") for name in gone),
        *current,
    ]
