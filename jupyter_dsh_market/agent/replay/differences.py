"""Finds where a message differs from its record, and words that for the user."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ..permissions.path_rules import absolute
from ..permissions.rules import PATH_ARGUMENTS
from ..permissions.targets import real
from ..types.extension import Passage
from ..types.messages import Input
from ..types.recorder import GAP, SkillCommands
from ..types.tool import HINT
from .noise import without_noise
from .outputs import same_outputs
from .places import MARK, Places

_HINT = re.compile(rf"{HINT}.+(?:\n(?!\[drawn from ).+)*")


class Difference(NamedTuple):
    cause: str
    remedy: str = ""
    """Only where something other than undoing the change is known to help."""


class Comparison:
    def __init__(self, places: Places, inlines: Sequence[SkillCommands]) -> None:
        self._places, self._inlines = places, inlines

    def of(self, recorded: Input, message: Input, ahead: set[Path]) -> Iterator[Difference]:
        """An attached file that is `ahead` differs only by the recording's own edits."""
        for then, now in zip(recorded.outcomes, message.outcomes, strict=True):
            texts = then.result.text, now.result.text
            if now.result.is_error and HINT not in texts[0]:  # Version 0.1.0 recorded no hints.
                texts = texts[0], _HINT.sub("", texts[1])
            if now.tool == "Skill":
                yield from self._texts("The skill that was loaded", *texts)
            elif now.tool in PATH_ARGUMENTS:
                yield from self._lines(f"The result of {now.tool}", *texts)
            elif texts[0] != texts[1]:
                yield from self._lines(f"The result of {now.tool}", *map(without_noise, texts))
        old, new = ({_file(x, ahead): x.text for x in m.passages} for m in (recorded, message))
        ahead = {x for x in ahead if same_outputs(x, old.get(x, ""), new.get(x, ""))}
        before, after = _compared(recorded, ahead), _compared(message, ahead)
        for name in before | after:
            if name not in after:
                yield Difference(f"It was recorded with {name}, which is missing now.")
            elif name not in before:
                yield Difference(f"It was recorded without {name}.")
            else:
                yield from self._texts(f"The text of {name}", before[name], after[name])

    def _texts(self, what: str, then: str, now: str) -> Iterator[Difference]:
        for inline in self._inlines:
            frame, *texts = map(self._places.comparable, (inline.frame, then, now))
            old, new = (_gaps(frame, text) for text in texts)
            if not len(old) == len(new) == len(inline.commands):
                continue
            if inline.trust and old != new:
                cause = (
                    f"It was recorded with the commands in {inline.skill}, which are not trusted."
                )
                yield Difference(cause, f"Review them with `{inline.trust}`.")
            for command, *outputs in zip(inline.commands, old, new, strict=True):
                name = f"The output of `{self._places.shorten(command)}` in {inline.skill}"
                yield from self._lines(name, *outputs)
        yield from self._lines(what, then, now)

    def _lines(self, what: str, then: str, now: str) -> Iterator[Difference]:
        lines = (self._places.comparable(text).splitlines() for text in (then, now))
        for old, new in zip_longest(*lines, fillvalue=""):
            if old.rstrip() != new.rstrip():
                yield Difference(f"{what} has changed: {contrast(old, new)}")


def contrast(old: str, new: str) -> str:
    """Both texts, from a little before where they part, with paths as steps show them."""
    old, new = (MARK.sub(r"<\g<name>>", text) for text in (old, new))
    parting = next((i for i, (a, b) in enumerate(zip_longest(old, new)) if a != b), 0)
    start = max(parting - 60, 0)
    return f"it was {old[start : start + 160]!r} and is now {new[start : start + 160]!r}."


def _gaps(frame: str, text: str) -> list[str]:
    """What `text` has in the frame's gaps. Nothing, if the rest of it is not the frame."""
    first, *pieces = (piece.strip() or piece for piece in frame.split(GAP))
    if not text.startswith(first):
        return []
    rest, gaps = text.removeprefix(first), []
    for piece in filter(None, pieces):
        gap, found, rest = rest.partition(piece)
        if not found:
            return []
        gaps.append(gap.strip())
    return gaps


def _file(passage: Passage, among: set[Path]) -> Path | None:
    """The file that it attaches."""
    found = re.match(r'<attachment path="(.*)">\n', passage.text) if among else None
    return path if found and (path := real(absolute(found[1], Path.cwd()))) in among else None


def _compared(message: Input, ahead: set[Path]) -> dict[str, str]:
    """The skills and attachments in a message, by a name that a user would know."""
    found: dict[str, str] = {}
    for passage in message.passages:
        if _file(passage, ahead):
            continue
        if passage.replay == "compare":
            named = passage.origin in ("skill", "subagent") and passage.key
            name = passage.key.replace(":", " ", 1) if named else f"the attached {passage.origin}"
            found[name] = f"{found.get(name, '')}{passage.text}\n"
    return found
