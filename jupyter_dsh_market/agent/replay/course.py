"""The recorded calls that are still to come, held against the files as they are now.

A file is *ahead* if it is as one of those calls left it, which is usual in a second run or a clone.
Replay leaves such a file alone, and so cannot show code what it held earlier.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ...errors import DshError
from ..messages import FileChange, Input, Outcome
from ..tools.base import Call
from ..tools.notebooks import notebook_sources
from ..tools.targets import real, shown, target
from .records import Take
from .versions import NO_FILE, Versions, is_code, is_edit, plain_text

Spot = tuple[str, int, int]
"""Of an outcome in its take: the thread, the message, and its number there."""


@dataclass
class Course:
    take: Take
    later: Sequence[Take]
    """The takes that were made after it, oldest first."""
    versions: Versions
    passed: set[Spot]

    def ahead(self) -> set[Path]:
        first: dict[Path, str] = {}
        found: set[Path] = set()
        for spot, path, change in self._changes:
            if spot not in self.passed:
                start = first.setdefault(real(path), change.before)
                if change.after == self.versions.of(path) != start:
                    found.add(real(path))
        return found

    def fits(self, outcomes: Sequence[Outcome]) -> bool:
        """Whether the files are as these calls found them, or as the recording goes on."""
        ahead = self.ahead()
        firsts = {each.path: each for outcome in outcomes[::-1] for each in outcome.changes}
        return all(
            real(Path(name)) in ahead or self.versions.of(Path(name)) == change.before
            for name, change in firsts.items()
        )

    def in_place(self, call: Call, then: Outcome) -> Outcome | None:
        """The outcome of an edit that the file already has."""
        if not is_edit(call) or then.denied:
            return None
        if not then.changes:
            return then if not then.result.is_error and _seems_made(call) else None
        change = then.changes[0]
        now = self.versions.of(path := Path(change.path))
        if now != change.after:
            if now == change.before or real(path) not in self._leaving(now):
                return None
            if call.tool.name == "Write" and self._code_needs(change, now):
                return None
        return replace(then, changes=(replace(change, after=now),))

    def obstacle(self, call: Call, then: Outcome) -> tuple[Path, str] | None:
        """A file that the call would spoil, and why."""
        for change in then.changes:
            now, path = self.versions.of(Path(change.path)), Path(change.path)
            name = shown(path, call.scope.cwd)
            if is_code(call) and real(path) in self.ahead():
                return path, f"{name} already has the change that this {call.tool.name} call makes."
            known = now == change.before or real(path) in self._leaving(now)
            if is_edit(call) and not (known or (call.tool.name == "Write" and now == NO_FILE)):
                return path, f"{name} has changed since this {call.tool.name} was recorded."
        return None

    def misled(self, call: Call, opened: set[Path]) -> str:
        """Why code that has just run did not do what it did then, whatever it printed."""
        code = " ".join(map(str, call.arguments.values()))
        for path in sorted(self.ahead()):
            if path in opened or re.search(rf"(?<![\w.-]){re.escape(path.name)}(?![\w-])", code):
                name = shown(path, call.scope.cwd)
                return f"{call.tool.name} used {name}, which has edits that were recorded later."
        return ""

    def _leaving(self, version: str) -> set[Path]:
        coming = (each for each in self._changes if each[0] not in self.passed)
        return {real(path) for _, path, change in coming if change.after == version}

    def _code_needs(self, write: FileChange, now: str) -> bool:
        """Whether code ran on the way from a Write to `now`, and replay can go all of that way."""
        version, ran = write.after, False
        for spot, outcome in self._outcomes():
            if spot in self.passed:
                continue
            ran |= outcome.tool in ("Python", "Bash")
            for change in outcome.changes:
                if (self._path(change), change.before) == (Path(write.path), version):
                    version = change.after
            if version == now:
                return ran
        return False

    @cached_property
    def _changes(self) -> list[tuple[Spot | None, Path, FileChange]]:
        return [
            (spot, self._path(change), change)
            for spot, outcome in self._outcomes()
            for change in outcome.changes
            if change.before != change.after
        ]

    def _outcomes(self) -> Iterator[tuple[Spot | None, Outcome]]:
        yield from outcomes_of(self.take)
        yield from ((None, outcome) for take in self.later for _, outcome in outcomes_of(take))

    def _path(self, change: FileChange) -> Path:
        return Path(self.versions.places.reveal(change.path))


def outcomes_of(take: Take) -> Iterator[tuple[Spot, Outcome]]:
    for thread, messages in take.threads.items():
        for index, message in enumerate(messages):
            if isinstance(message, Input):
                for number, outcome in enumerate(message.outcomes):
                    yield (thread, index, number), outcome


def _seems_made(call: Call) -> bool:
    """For a take without `changes`: whether an edit that could be made twice shows in its file."""
    arguments = {key: str(value).replace("\r\n", "\n") for key, value in call.arguments.items()}
    try:
        text = plain_text(target(call))
        if arguments.get("edit_mode") == "insert":
            return f">\n{arguments['new_source']}\n</cell>" in notebook_sources(text, "")
    except (DshError, OSError):
        return False
    old, new = arguments.get("old_string", ""), arguments.get("new_string", "")
    return old in new and new in text and old not in text.replace(new, "")
