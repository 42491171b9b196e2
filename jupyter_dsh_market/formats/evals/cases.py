"""The records of a test case and its checks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import regex

from ...errors import DshError

DEFAULT_RUNS = 3
DEFAULT_REQUESTS = 10
DEFAULT_SECONDS = 300


@dataclass(frozen=True)
class Target:
    """What a check looks at: the answer, the whole turn, the names of new files, or some files."""

    kind: Literal["last_message", "trace", "files", "file"] = "last_message"
    glob: str = ""


@dataclass(frozen=True)
class Worded:
    """A statement that a grading model judges."""

    statement: str
    target: Target = field(default_factory=lambda: Target("trace"))


@dataclass(frozen=True)
class Matches:
    """A regular expression has to match between `least` and `most` times."""

    pattern: str
    target: Target = field(default_factory=Target)
    least: int = 1
    most: int | None = None


@dataclass(frozen=True)
class Exists:
    glob: str
    expected: bool = True
    only_new: bool = False
    """Whether the files that the case began with are left out."""


@dataclass(frozen=True)
class ToolUsed:
    """A tool has to be called, with arguments that match, between `least` and `most` times."""

    tool: str
    pattern: str = ""
    least: int = 1
    most: int | None = None


@dataclass(frozen=True)
class ToolOrder:
    before: ToolUsed
    after: ToolUsed


@dataclass(frozen=True)
class Succeeds:
    """A line of shell has to exit with status 0."""

    command: str


Test = Worded | Matches | Exists | ToolUsed | ToolOrder | Succeeds


@dataclass(frozen=True)
class Check:
    text: str
    test: Test
    weight: float = 1
    """A check that could only pass with the skill has no weight, so it is reported but unscored."""


@dataclass(frozen=True)
class Case:
    name: str
    prompt: str
    checks: tuple[Check, ...]
    folder: Path
    """The folder of the skill or plugin that the case belongs to."""
    expected: str = ""
    """The author's description of a good result, which the grading model is shown."""
    files: Mapping[str, Path | str] = field(default_factory=dict)
    """What the scratch folder starts with: a file or folder to copy, or a text, for each path."""
    scaffold: Path | None = None
    """A shell script that prepares the scratch folder."""
    setup: str = ""
    """Python that prepares the kernel's variables."""
    runs: int = DEFAULT_RUNS
    max_requests: int = DEFAULT_REQUESTS
    seconds: float = DEFAULT_SECONDS

    def __post_init__(self) -> None:
        if not self.prompt.strip():
            raise DshError("It has no prompt.")
        if not self.checks:
            raise DshError("It has no assertions or graders.")
        if not any(check.weight for check in self.checks):
            raise DshError("It has no check that could pass both with and without the skill.")

    @property
    def worded(self) -> list[Check]:
        """The checks that need a grading model."""
        return [check for check in self.checks if isinstance(check.test, Worded)]

    @property
    def commands(self) -> list[str]:
        """The code of its own that the case would run."""
        lines = [check.test.command for check in self.checks if isinstance(check.test, Succeeds)]
        scaffold = f"bash {self.scaffold}" if self.scaffold else ""
        return list(filter(None, [scaffold, self.setup, *lines]))


def place_files(files: Iterable[tuple[str, Path | str]], folder: Path) -> dict[str, Path | str]:
    """Return a case's `files`. Copies that would share a name keep their paths in `folder`."""
    unique = dict.fromkeys(files)
    uses = Counter(name for name, _ in unique)
    placed: dict[str, Path | str] = {}
    for name, source in unique:
        keeps_path = uses[name] > 1 and isinstance(source, Path)
        path = Path(source).relative_to(folder).as_posix() if keeps_path else name
        if placed.setdefault(path, source) != source:
            raise DshError(f"Two of its files have the path {path}.")
    return placed


def checked_pattern(pattern: str, flags: str = "") -> str:
    """Return the regular expression with JavaScript's `flags` inside it, if it is valid."""
    if not pattern:
        raise DshError("One of its checks has no pattern.")
    inline = "".join(flag for flag in "ims" if flag in flags)
    whole = f"(?{inline}){pattern}" if inline else pattern
    try:
        regex.compile(whole)
    except regex.error as error:
        raise DshError(f"The pattern {pattern!r} is not valid: {error}.") from error
    return whole
