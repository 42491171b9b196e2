"""The recorded calls that are still to come, held against the files as they are now.

A file is *ahead* if it is as one of those calls left it, which is usual in a second run or a clone.
Replay leaves such a file alone, unless a Write can take it back for code that needs that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

from ...errors import DshError
from ..permissions.targets import real, shown, target
from ..tools.notebook import notebook_sources
from ..types.messages import FileChange, Input, Outcome, Part, Reply
from ..types.tool import Call
from .outputs import holds_outputs
from .records import Take
from .sequels import Sequel
from .uses import code_of, may_use, names, outrun, uses_module
from .versions import NO_FILE, Versions, plain_text

Spot = tuple[str, int, int]
"""Of an outcome in its take: the thread, the message, and its number there."""


@dataclass
class Course:
    take: Take
    sequel: Sequel
    versions: Versions
    passed: set[Spot]

    def ahead(self) -> set[Path]:
        paths = self._later.keys() | {path for _, path, _ in self._changes}
        return {path for path in paths if self._is_ahead(path)}

    def fits(self, outcomes: Sequence[Outcome]) -> bool:
        """Whether the files are as these calls found them, or as the recording goes on."""
        firsts = {each.path: each for outcome in outcomes[::-1] for each in outcome.changes}
        return all(
            self._is_ahead(real(Path(name))) or self.versions.of(Path(name)) == change.before
            for name, change in firsts.items()
        )

    def in_place(self, call: Call, then: Outcome) -> Outcome | None:
        """The outcome of an edit that the file already has."""
        if not call.tool.edits_file or then.denied:
            return None
        if not then.changes:
            return then if not then.result.is_error and _seems_made(call) else None
        change = then.changes[0]
        now = self.versions.of(path := Path(change.path))
        if now != change.after:
            if now == change.before or not self._leaves(real(path), now):
                return None
            if call.tool.name == "Write" and self._goes_back(change, now):
                return None
        return replace(then, changes=(replace(change, after=now),))

    def obstacle(self, call: Call, then: Outcome) -> tuple[Path, str] | None:
        """A file that the call would spoil, and why."""
        for change in then.changes:
            now, path = self.versions.of(Path(change.path)), Path(change.path)
            name = shown(path, call.ctx.cwd)
            if call.tool.runs_code and change.before != change.after and self._is_ahead(real(path)):
                return path, f"{name} already has the change that this {call.tool.name} call makes."
            known = now == change.before or self._leaves(real(path), now)
            if call.tool.edits_file and not (
                known or (call.tool.name == "Write" and now == NO_FILE)
            ):
                return path, f"{name} has changed since this {call.tool.name} was recorded."
        return None

    def misled(self, call: Call, opened: set[Path]) -> tuple[str, str] | None:
        """Why code that has just run did not do what it did then, and the remedy."""
        code, tool, cwd = code_of(call.arguments), call.tool.name, call.ctx.cwd
        here = tool == "Python"
        for path in sorted(self.ahead()):
            loaded = here and uses_module(code, path)
            if loaded or path in opened or names(code, path):
                why = f"{tool} used {shown(path, cwd)}, which has edits that were recorded later."
                first = "Restart the kernel. If that is not enough, put" if loaded else "Put"
                return why, f"{first} that file back as it was before the edits."
        for path, version in outrun().items() if here else ():
            if version != self.versions.of(path) and uses_module(code, path):
                why = f"{tool} used {shown(path, cwd)}, which was imported with its later edits."
                return why, "Restart the kernel."
        return None

    def _is_ahead(self, path: Path) -> bool:
        later = filter(None, map(self.sequel.first, self._later.get(path, ())))
        first = next(chain(self._coming(path), later), None)
        if first is None:
            return False
        now = self.versions.of(self._path(first.path))
        return now != first.before and self._leaves(path, now)

    def _leaves(self, path: Path, version: str) -> bool:
        return any(change.after == version for change in self._coming(path)) or any(
            self.sequel.leaves(name, version) for name in self._later.get(path, ())
        )

    def _coming(self, path: Path) -> Iterator[FileChange]:
        """In this take."""
        return (x for spot, each, x in self._changes if each == path and spot not in self.passed)

    def _goes_back(self, write: FileChange, now: str) -> bool:
        """Whether code needs the file between a Write and `now`, and replay goes all that way."""
        path, version, needed = Path(write.path), write.after, False
        if holds_outputs(path):
            return False
        own = (each for each in _calls(self.take) if each[0] not in self.passed)
        for _, part, outcome in chain(
            own, chain.from_iterable(map(_calls, self.sequel.standing()))
        ):
            changes = [each for each in outcome.changes if self._path(each.path) == path]
            if outcome.tool in ("Python", "Bash") and not (needed or outcome.denied):
                code = code_of(part.arguments)
                reads_again = outcome.tool == "Bash" or "reload" in code or names(code, path)
                if not reads_again and uses_module(code, real(path)):
                    return False  # the loaded module would not follow its file
                needed = bool(changes) or may_use(outcome.tool, code, path)
            for change in changes:
                if change.before == version != change.after:
                    if outcome.tool == "Write" and not needed:
                        return False  # that one can take it back
                    version = change.after
            if version == now:
                return needed
        return False

    @cached_property
    def _changes(self) -> list[tuple[Spot, Path, FileChange]]:
        return [
            (spot, real(Path(change.path)), change)
            for spot, _, outcome in _calls(self.take)
            for change in outcome.changes
            if change.before != change.after
        ]

    @cached_property
    def _later(self) -> dict[Path, list[str]]:
        """The files that later takes change, and how the recording spells each."""
        found: dict[Path, list[str]] = {}
        for name in self.sequel.paths():
            found.setdefault(real(self._path(name)), []).append(name)
        return found

    def _path(self, name: str) -> Path:
        return Path(self.versions.places.reveal(name))


def _calls(take: Take) -> Iterator[tuple[Spot, Part, Outcome]]:
    for thread, messages in take.threads.items():
        for index, (reply, answer) in enumerate(pairwise(messages), 1):
            if isinstance(reply, Reply) and isinstance(answer, Input):
                for number, pair in enumerate(zip(reply.calls, answer.outcomes, strict=False)):
                    yield (thread, index, number), *pair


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
