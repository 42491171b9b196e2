"""Finds memories that repeat each other, name files that are gone, or are too long to recall."""

import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import Literal

from .extension import recall_excess
from .files import Memory, MemoryFolder

SHARED_WORDS = 0.9
"""Two memories are duplicates if this share of their words stands in both."""

_DATA_SUFFIXES = {".db", ".duckdb", ".feather", ".ipynb", ".jsonl", ".md", ".parquet", ".pkl"}
_DATA_SUFFIXES |= {".r", ".sql", ".sqlite", ".toml", ".xlsx", ".yaml", ".yml"}
_SUFFIXES = _DATA_SUFFIXES | mimetypes.MimeTypes().types_map[True].keys()
_REFERENCE = re.compile(r"`([^`\n]+)`|\]\(([^)\s#]+)|([^\s`(\[\"']+)")
_PATH = re.compile(r"[\w~./][\w./ -]*")


@dataclass(frozen=True)
class MemoryProblem:
    memory: str
    kind: Literal["unreadable", "duplicate", "missing file", "over budget"]
    message: str


def check_memories(project: Path, budget: int) -> list[MemoryProblem]:
    """Check the project's active memories. `budget` is `ContextSettings.memory_budget`."""
    memories = MemoryFolder(project).all()
    problems = [
        MemoryProblem(m.name, "unreadable", m.problem) for m in memories.values() if m.problem
    ]
    words = {name: set(re.findall(r"\w+", m.body.casefold())) for name, m in memories.items()}
    for (first, a), (second, b) in combinations(words.items(), 2):
        if a and len(a & b) >= SHARED_WORDS * len(a | b):
            problems.append(MemoryProblem(second, "duplicate", f"It says the same as {first}."))
    for memory in memories.values():
        for name in dict.fromkeys(_missing_files(memory, project)):
            message = f"It names {name}, which does not exist."
            problems.append(MemoryProblem(memory.name, "missing file", message))
    for name, excess in recall_excess(memories, budget).items():
        message = f"It is {excess:,} bytes too long to be recalled with a prompt."
        problems.append(MemoryProblem(name, "over budget", message))
    return problems


def _missing_files(memory: Memory, project: Path) -> Iterator[str]:
    """Yield the missing files that a memory names. A word with a known extension is a name."""
    for match in _REFERENCE.finditer(memory.body):
        name = match[match.lastindex or 0].rstrip(".,;:!?)]\"'")
        if _PATH.fullmatch(name) and PurePosixPath(name).suffix.lower() in _SUFFIXES:
            path = Path.home() / name[2:] if name.startswith("~/") else Path(name)
            if not any((folder / path).exists() for folder in (project, memory.path.parent)):
                yield name
