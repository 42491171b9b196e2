"""Reads a case of `evals/evals.json`, the format of skill-creator and agentskills.io."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import DshError
from ..text.paths import confine, normalise
from ..text.values import keyword, listed, table, text
from .cases import (
    Case,
    Check,
    Exists,
    Matches,
    Succeeds,
    Target,
    Test,
    Worded,
    checked_pattern,
    place_files,
)

_CHECK_KEYS = ("assertions", "expectations", "expected_behavior")
_ON_ANSWER = (
    *("contains", "contains_pattern", "contains_phrase", "output_contains", "output_matches"),
    "regex",
)


def skill_case(name: str, entry: Mapping[str, Any], folder: Path) -> Case:
    """Read one case. A case with no assertions is judged by its expected output."""
    expected = text(entry.get("expected_output") or entry.get("ground_truth"))
    assertions = [each for key in _CHECK_KEYS for each in listed(entry.get(key))]
    return Case(
        name,
        text(entry.get("prompt") or entry.get("question")),
        tuple(map(_check, filter(None, assertions or [expected]))),
        folder,
        expected,
        place_files((_file(each, folder) for each in listed(entry.get("files"))), folder),
        setup=text(entry.get("setup")),
    )


def _file(item: Any, folder: Path) -> tuple[str, Path | str]:
    """Read an input file.

    A copied file keeps its path below `evals/files`, and any other keeps only its name.
    """
    if isinstance(item, dict):
        return normalise(text(item.get("path"))), text(item.get("content"))
    path = normalise(text(item))
    for source in (confine(folder, path), confine(folder, f"evals/{path}")):
        if path and source.exists():
            inputs = folder / "evals" / "files"
            is_input = inputs in source.parents
            return source.relative_to(inputs).as_posix() if is_input else source.name, source
    raise DshError(f"Its file {text(item)} does not exist.")


def _check(assertion: Any) -> Check:
    fields = table(assertion)
    kind = keyword(fields.get("type"))
    words = text(assertion) or text(fields.get("text") or fields.get("description"))
    if not (kind or words):
        raise DshError("One of its assertions has neither a text nor a type.")
    if kind in ("", "llm"):
        return Check(words, Worded(words))
    return Check(words or " ".join(map(text, fields.values())), _typed(kind, fields))


def _typed(kind: str, fields: Mapping[str, Any]) -> Test:
    """Read an assertion that has a type.

    Any type may be negated by `not_`, as in `file_not_contains`.
    """
    plain = kind.replace("not_", "")
    wanted = plain == kind
    path = normalise(text(fields.get("path") or fields.get("glob")))
    phrase = text(fields.get("phrase") or fields.get("value"))
    pattern = text(fields.get("pattern") or fields.get("content_pattern"))
    pattern = pattern or (phrase if plain in ("regex", "output_matches") else re.escape(phrase))
    bounds = (1, None) if wanted else (0, 0)
    if plain in _ON_ANSWER:
        return Matches(checked_pattern(pattern), Target(), *bounds)
    if path and pattern and plain in ("file_contains", "file_matches_glob"):
        return Matches(checked_pattern(pattern), Target("file", path), *bounds)
    if path and plain in ("file_exists", "dir_exists", "file_matches_glob"):
        return Exists(path, wanted)
    if kind == "command_succeeds" and (command := text(fields.get("command"))):
        return Succeeds(command)
    raise DshError(f"An assertion of the type `{kind}` is not supported, or lacks a field.")
