"""Matches globs and gitignore patterns, in time that is linear in the length of the path.

Patterns come from plugins, projects and models. Glob libraries turn each `*` into a wildcard that
backtracks, so sixteen of them can freeze the kernel. Here, as in `fnmatch`, each wildcard but the
last takes the first place where the text after it fits, and never tries another.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from ...errors import DshError
from ..limits import GLOB_ALTERNATIVES, GLOB_CHARACTERS

_TOKEN = re.compile(r"(?s)\*+|\\.?|\[(?P<negated>[!^]?+)(?P<members>.[^\]]*+)\]|.")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_ANY_FOLDERS = "(?:[^/]*+/)*?"


@lru_cache(maxsize=1024)
def compile_glob(glob: str) -> re.Pattern[str]:
    """Compile a glob for relative paths: `*` stays inside a name, and `**` crosses folders.

    Use `fullmatch` to test a path. Raises DshError if the glob is not valid.
    """
    _check_length(glob)
    names = glob.split("/")
    runs: list[list[str]] = [[]]  # the names between one `**` and the next
    try:
        for name in [*names, "*"] if names[-1] == "**" else names:
            if name == "**":
                runs.append([])
            else:
                runs[-1].append(_translate_name(name) + "/")
        regex = _join_at_wildcards(["".join(run) for run in runs], _ANY_FOLDERS)
        return re.compile(regex.removesuffix("/"))
    except re.error as error:
        raise DshError(
            f"{glob.removeprefix('**/')!r} is not a gitignore pattern.",
            "Separate folders with /, on Windows too.",
        ) from error


def expand_braces(glob: str) -> list[str]:
    """Return the globs that `glob` stands for: `*.{py,sql}` gives `*.py` and `*.sql`."""
    _check_length(glob)
    done, pending = [], [glob]
    while pending:
        each = pending.pop()
        if found := _BRACES.search(each):
            head, tail = each[: found.start()], each[found.end() :]
            pending += [head + part + tail for part in reversed(found[1].split(","))]
        else:
            done.append(each)
        if len(done) + len(pending) > GLOB_ALTERNATIVES:
            raise DshError(f"The glob stands for more than {GLOB_ALTERNATIVES} patterns.")
    return done


@dataclass(frozen=True)
class GitignorePattern:
    """One pattern in gitignore's syntax, without the `!` that a line may start with."""

    regex: re.Pattern[str]
    folders_only: bool

    @classmethod
    def parse(cls, text: str) -> "GitignorePattern":
        text = text if text.endswith("\\ ") else text.rstrip()
        glob = text.removesuffix("/")
        anchored = glob.removeprefix("/") if "/" in glob else f"**/{glob}"
        return cls(compile_glob(anchored), folders_only=text.endswith("/"))

    def matches(self, path: str, is_folder: bool) -> bool:
        """Return whether the pattern names `path` itself."""
        return (is_folder or not self.folders_only) and bool(self.regex.fullmatch(path))


@lru_cache(maxsize=512)
def matcher(text: str) -> Callable[[str], bool]:
    """Return a test of whether a gitignore pattern names a file, or a folder that the file is in.

    Rules and skills use this reading, in which `data/*` names only what is directly in `data`.
    """
    if text.endswith("/**/") and text.strip("/*"):
        text = text.removesuffix("/")  # `data/**/` also covers the files directly in `data`
    pattern = GitignorePattern.parse(text)
    ending = "/" if pattern.folders_only else r"\Z" if text.endswith("/*") else ""
    regex = re.compile(pattern.regex.pattern + ending)
    return lambda path: bool(regex.match(path.removeprefix("/")))


def check_pattern(text: str) -> None:
    """Raise DshError if `text` is not a valid gitignore pattern."""
    if "\0" in text:
        raise DshError(f"{text!r} is not a path.")
    GitignorePattern.parse(text)


def _check_length(glob: str) -> None:
    if len(glob) > GLOB_CHARACTERS:
        cause = f"The pattern {glob!r:.60} is past the limit of {GLOB_CHARACTERS:,} characters."
        raise DshError(cause, "Shorten it.")


def _translate_name(glob: str) -> str:
    """Return a regular expression that matches one whole name of a path."""
    runs = [""]  # the characters between one `*` and the next
    for token in _TOKEN.finditer(glob):
        if token[0].startswith("*"):
            runs.append("")
        else:
            runs[-1] += _translate_character(token)
    return f"(?>(?=[^/]){_join_at_wildcards(runs, '[^/]*?')}(?![^/]))"


def _translate_character(token: re.Match[str]) -> str:
    if token[0] == "\\":
        raise re.error("A backslash has nothing to escape.")
    if token["members"]:
        members = "-".join(map(re.escape, token["members"].split("-")))
        return f"(?!/)[{'^' if token['negated'] else ''}{members}]"
    return "[^/]" if token[0] == "?" else re.escape(token[0][-1])


def _join_at_wildcards(runs: list[str], wildcard: str) -> str:
    """Put `wildcard` between the runs. Atomic groups keep all but the last from backtracking."""
    first, *rest = runs
    middle = "".join(f"(?>{wildcard}{run})" for run in rest[:-1])
    return first + middle + (wildcard + rest[-1] if rest else "")
