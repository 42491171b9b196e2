"""Finds where what the model would see differs from what it saw, and words that for the user."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from ..permissions.path_rules import absolute
from ..permissions.rules import PATH_ARGUMENTS
from ..permissions.targets import real
from ..tools.glob import NO_MATCHES
from ..types.content import Passage
from ..types.messages import Input, Outcome, Part, Reply
from ..types.tool import NO_OUTPUT
from . import version1
from .files.history import FileHistory
from .files.snapshots import NO_FILE, is_ours, is_recorded_notebook
from .paths.marks import contrast
from .records import Take

OWN_NOTEBOOK = "what it read of this notebook"

_ATTACHMENT = re.compile(r'<attachment path="(.*)">\n')
_CELL = re.compile(r'<cell id="([^"]+)"')
_END_OF_NAME = re.compile(r"[:-]\d+(?=[:-]|$)|$")


@dataclass
class Comparison:
    """Compares the messages of a running turn with those of one take."""

    take: Take
    files: FileHistory
    unchecked: dict[str, None]
    """Collects what could not be compared."""

    def differences(self, thread: str, index: int, message: Input) -> Iterator[str]:
        recorded, reply = self.take.message(thread, index), self.take.message(thread, index - 1)
        if not isinstance(recorded, Input) or len(recorded.outcomes) != len(message.outcomes):
            yield "The recorded turn took other steps."
            return
        calls = reply.calls if isinstance(reply, Reply) and message.outcomes else ()
        for call, then, now in zip(calls, recorded.outcomes, message.outcomes, strict=False):
            if (found := next(self._results(then, now), None)) and not self._excuses(
                call, then, now
            ):
                yield found
        yield from self._passages(recorded, message)

    def _results(self, then: Outcome, now: Outcome) -> Iterator[str]:
        what = "The skill that was loaded" if now.tool == "Skill" else f"The result of {now.tool}"
        yield from self._texts(what, then.result.text, now.result.text)
        yield from self._hashes(then.result.hashes, now.result.hashes)

    def _excuses(self, call: Part, then: Outcome, now: Outcome) -> bool:
        """Return whether two results differ only through running and saving this very notebook."""
        if call.tool == "Read":
            seen = then.changes[0].before if then.changes else None
            return self._is_excused(str(call.arguments.get("file_path", "")), seen)
        if next(self._hashes(then.result.hashes, now.result.hashes), None):
            return False
        old, new = (self._comparable(each.result.text) for each in (then, now))
        if call.tool in ("Glob", "Grep"):
            return self._rows(then.result.text) == self._rows(now.result.text)
        return call.tool not in PATH_ARGUMENTS and self._is_same_listing(old, new)

    def _is_excused(self, name: str, seen: str | None) -> bool:
        path = absolute(name, Path.cwd())
        if is_recorded_notebook(path, self.files.recording.name):
            self.unchecked[OWN_NOTEBOOK] = None
            return True
        return self.files.is_ahead_of(self.take, path, seen)

    def _rows(self, text: str) -> list[str]:
        """Return the rows of a search, without those of our own files and of files ahead."""
        ahead, here = self.files.ahead(self.take), real(Path.cwd())

        def is_kept(row: str) -> bool:
            paths = (here / row[: end.start()] for end in _END_OF_NAME.finditer(row))
            return row != NO_MATCHES and not any(real(p) in ahead or is_ours(p) for p in paths)

        return [self._comparable(row) for row in text.splitlines() if is_kept(row)]

    def _is_same_listing(self, old: str, new: str) -> bool:
        """Whether `new` only adds names that later calls make, and lacks those that they remove."""
        ahead = self.files.ahead(self.take).items()
        made = _names(path for path, later in ahead if later[0].before == NO_FILE)
        removed = _names(path for path, later in ahead if later[-1].after == NO_FILE)
        if not (names := "|".join(map(re.escape, made | removed))):
            return False
        path = rf"""(?:\w*Path\()?(['"]?)(?:[^\s'",\[(]*[/\\])?(?P<name>{names})/?\1\)?"""
        word = re.compile(rf"{path}(?![^\s,\])}}])|[\[\](){{}}]|[^\s,\[\](){{}}]+")
        then, now = (deque(word.finditer(text.removeprefix(NO_OUTPUT))) for text in (old, new))
        while then or now:
            if then and now and then[0][0] == now[0][0]:
                del then[0], now[0]
            elif now and now[0]["name"] in made:
                del now[0]
            elif then and then[0]["name"] in removed:
                del then[0]
            else:
                return False
        return True

    def _passages(self, recorded: Input, message: Input) -> Iterator[str]:
        before, after = _compared(recorded), _compared(message)
        for name in before | after:
            then, now = before.get(name), after.get(name)
            if then and now:
                texts = self._texts(f"The text of {name}", then.text, now.text)
                found = next(texts, None) or next(self._hashes(then.hashes, now.hashes), None)
            else:
                how = f"with {name}, which is missing now" if then else f"without {name}"
                found = f"It was recorded {how}."
            passage = then or now
            if found and passage and (file := _ATTACHMENT.match(passage.text)):
                seen = next(iter(then.hashes.values()), None) if then else NO_FILE
                found = None if self._is_excused(file[1], seen) else found
            if found:
                yield found

    def _hashes(self, then: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
        for name in {**then, **now} if self.take.version > 1 else ():
            if then.get(name) == "" or now.get(name) == "":
                yield f"{name} cannot be compared with the recording."
            elif then.get(name) != now.get(name):
                yield f"{name} has changed."

    def _texts(self, what: str, then: str, now: str) -> Iterator[str]:
        lines = (self._comparable(text).split("\n") for text in (then, now) if then != now)
        for old, new in zip_longest(*lines):
            if old != new:
                yield f"{what} has changed: {contrast(old or '', new or '')}"

    def _comparable(self, text: str) -> str:
        marks = self.files.project.marks
        return (
            version1.comparable(text, marks) if self.take.version == 1 else marks.comparable(text)
        )


def _names(paths: Iterable[Path]) -> set[str]:
    """Return the names of files, and of their folders other than those that we are in."""
    here = real(Path.cwd())
    return {
        up.name for path in paths for up in (path, *path.parents) if not here.is_relative_to(up)
    }


def _compared(message: Input) -> dict[str, Passage]:
    """Return the skills and attachments in a message, by names that a user would know."""
    found: dict[str, Passage] = {}
    for passage in message.passages:
        if passage.replay != "compare":
            continue
        name = f"the attached {passage.origin}"
        if passage.origin in ("skill", "subagent") and passage.key:
            name = passage.key.replace(":", " ", 1)
        elif file := _ATTACHMENT.match(passage.text):
            name = f"@{file[1]}"
        elif cell := _CELL.match(passage.text):
            name = f"@cell:{cell[1]}"
        same = found.get(name, Passage("", ""))
        hashes = {**same.hashes, **passage.hashes}
        found[name] = Passage(passage.origin, f"{same.text}{passage.text}\n", hashes=hashes)
    return found
