"""Reads a saved notebook: its `%dsh` lines, and its prompts with the session that records each."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import nbformat
from nbformat import NotebookNode

from ..agent.done_line import done_summary
from ..agent.prompt_cell import prompt_of
from ..agent.replay.recording import Recording
from ..errors import DshError
from ..system.files import read_file
from .packed import Packed, is_packed_cell, read_packed

LARGEST = 1_000_000_000

_MALFORMED = (
    *(ValueError, AssertionError, AttributeError, KeyError, TypeError),
    *(nbformat.ValidationError, msgspec.ValidationError),
)
_COMMAND = re.compile(r"^[ \t]*%dsh[ \t]+(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Prompt:
    index: int
    """The place of its cell among all the notebook's cells, from 0."""
    text: str
    is_done: bool = False
    """Its edits to the notebook were accepted, so Run All does not ask it again."""
    is_command: bool = False
    """It is no prompt cell, but a `%dsh compact` line, which is recorded as a turn."""


@dataclass
class PromptRun:
    """The prompts of one conversation, from the top down."""

    session: str = ""
    """The name of its recording. It is empty if no `%dsh session` line is above it."""
    options: tuple[str, ...] = ()
    """The options on that line, such as `--live`."""
    prompts: list[Prompt] = field(default_factory=list)
    code_cells: list[int] = field(default_factory=list)
    """The indexes of its other code cells, any of which may ask for turns from Python."""


@dataclass(frozen=True)
class Notebook:
    path: Path
    document: NotebookNode

    def code_cells(self) -> Iterator[tuple[int, str]]:
        """Yield the index and the source of each code cell."""
        for index, cell in enumerate(self.document.cells):
            if cell.cell_type == "code":
                yield index, cell.source

    def commands(self) -> list[tuple[int, list[str]]]:
        """Return the words of every `%dsh` line, each with the index of its cell."""
        return [(at, words) for at, source in self.code_cells() for words in _commands(source)]

    @cached_property
    def packed(self) -> Packed | None:
        """What the notebook carries, if `pack` wrote it."""
        sources = (source for _, source in self.code_cells())
        return next(map(read_packed, filter(is_packed_cell, sources)), None)

    def recording(self, project: Path, session: str) -> Recording:
        return Recording(project, session, self.packed.lines(session) if self.packed else ())

    def conversations(self) -> list[PromptRun]:
        """Return the conversations that Run All would hold, even those with no prompt cell."""
        runs = [PromptRun()]
        for index, source in self.code_cells():
            if text := prompt_of(source):
                runs[-1].prompts.append(Prompt(index, text, bool(done_summary(source, text))))
            for name, *words in _commands(source):
                names = [word for word in words if not word.startswith("-")]
                if name == "session" and names:
                    runs.append(PromptRun(names[0], tuple(set(words) - set(names))))
                elif name == "compact":
                    text = " ".join(["/compact", *words])
                    runs[-1].prompts.append(Prompt(index, text, is_command=True))
                elif name == "reset":
                    runs.append(PromptRun(runs[-1].session, runs[-1].options))
            if not text:
                runs[-1].code_cells.append(index)
        return runs


class _Cell(msgspec.Struct):
    """What every cell must have. nbformat only warns of a cell that lacks it."""

    cell_type: str
    source: str


def read_notebook(path: Path) -> Notebook:
    """Raise DshError if the file is missing or is not a notebook."""
    try:
        text = read_file(path, LARGEST).decode("utf-8-sig")
        document = nbformat.reads(text, as_version=4)
        msgspec.convert(document.cells, list[_Cell])
    except OSError as error:
        raise DshError(f"{path} could not be read: {error.strerror}.") from error
    except _MALFORMED as error:
        cause = f"{path} is not a notebook: {error!s:.200}".rstrip(": .")
        raise DshError(f"{cause}.", "Name a saved .ipynb file.") from error
    return Notebook(path.resolve(), document)


def _commands(source: str) -> Iterator[list[str]]:
    for line in [] if source.lstrip().startswith("%%dsh") else _COMMAND.findall(source):
        try:
            words = shlex.split(line, comments=True)
        except ValueError:  # Free text may hold an apostrophe.
            words = line.split()
        if words:
            yield words
