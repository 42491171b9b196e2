"""Matches paths against the specifier of a `Read(…)` or `Edit(…)` permission rule."""

import os
import re
from collections.abc import Callable
from pathlib import Path, PurePath
from unicodedata import normalize

from ...formats.text.globs import expand_braces, matcher

_CONTROL = re.compile(
    r"""/(?:\.git | \.(?:claude|dsh|agents)/(?:skills|commands) | \.dsh/(?:memory|sessions))(?:/|$)
    | /(?:\.(?:claude|dsh)/settings[\w.]*\.json | jupyter_dsh_config\.\w+ | dsh\.lock
    | \.dsh/notes\.jsonl)$""",
    re.VERBOSE | re.IGNORECASE,
)
_WILDCARD = re.compile(r"[*?\[\\]")


def is_control_file(path: Path) -> bool:
    """Return whether changing the file could lift a rule or hook, fake an approval, or run code."""
    return bool(_CONTROL.search(path.as_posix()))


def absolute(name: str, cwd: Path) -> Path:
    """Return `name` as an absolute path, with `~` expanded. Links and `..` are not resolved."""
    return Path.home() / name[2:].lstrip("/") if re.match(r"~(/|$)", name) else cwd / name


def specifier_for(path: Path, project: Path, folder: bool) -> str:
    """Return the specifier that matches the resolved `path`, or everything in that folder."""
    inside = path.is_relative_to(project)
    parts = path.relative_to(project if inside else path.anchor).parts
    # A specifier is stripped when it is parsed, so a final space has to be written as `[ ]`.
    escaped = (re.sub(r"[\[\\]", r"\\\g<0>", part) for part in parts)
    names = [re.sub(r"[*?]| $", r"[\g<0>]", each) for each in escaped]
    return ("/" if inside else "//") + "/".join([*names, "**"] if folder else names)


def meant_path(specifier: str) -> str:
    """Return the gitignore pattern for a path that is written as for a shell, or for Windows.

    This removes quotes, and reads `$HOME` and backslashes between folders.
    """
    specifier = re.sub(r"""(?s)^(["'])(.+)\1$""", r"\2", specifier)
    specifier = re.sub(r"(?<!\\)\\(?![\[\]\\ #!()?])", "/", specifier)
    return re.sub(r"^\$(HOME|\{HOME\})(?=/)", "~", specifier)


class PathPattern:
    """A gitignore pattern together with the folders that it starts from.

    Deny and ask rules are `wide`. A wide pattern matches in any letter case and Unicode form,
    through links, and from the project as well as the working folder. If it is just a name, it
    matches anywhere on the machine.
    """

    def __init__(self, specifier: str, cwd: Path, project: Path, *, wide: bool) -> None:
        self._fold: Callable[[str], str] = _folded if wide else str
        specifiers = {specifier, *expand_braces(meant_path(specifier))} if wide else {specifier}
        self._anchored = [
            (self._fold(folder.as_posix()).rstrip("/") + "/", matcher(self._fold(pattern)))
            for each in specifiers
            for base, rest in _anchors(each, cwd, project, wide)
            for folder, pattern in _spellings(base, rest, wide)
        ]
        self._elsewhere = [
            matcher(self._fold(each))
            for each in specifiers
            if wide and "/" not in each.removeprefix("**/").removesuffix("/**").rstrip("/")
        ]
        self._project = self._fold(project.as_posix()).rstrip("/") + "/"

    def matches(self, *names: PurePath, folder: bool) -> bool:
        """Return whether any name of a file matches. A folder matches if all of its files would."""
        below = "/\x00" if folder else ""
        texts = {self._fold(name.as_posix()).rstrip("/") + below for name in names}
        return any(map(self._matches, texts))

    def _matches(self, text: str) -> bool:
        if not text.startswith(self._project) and any(match(text) for match in self._elsewhere):
            return True
        return any(text.startswith(at) and match(text[len(at) :]) for at, match in self._anchored)


def _folded(text: str) -> str:
    """A name from macOS may hold an accent as a separate character, which nobody can see."""
    return normalize("NFC", text.casefold())


def _anchors(specifier: str, cwd: Path, project: Path, wide: bool) -> list[tuple[Path, str]]:
    """Return each folder that the specifier starts from, with the pattern inside that folder."""
    root = Path(cwd.anchor)
    if specifier.startswith("//"):
        return [(root, specifier[1:])]
    if re.match(r"[A-Za-z]:/", specifier):
        return [(Path(specifier[:3]), specifier[2:])]
    if specifier == "~" or specifier.startswith("~/"):
        return [(Path.home(), specifier[1:])]
    if specifier.startswith("/"):  # Its author may have meant an absolute path.
        return [(project, specifier), (root, specifier)] if wide else [(project, specifier)]
    if re.match(r"\.\.?(/|$)", specifier):
        specifier = "/" + specifier
    return [(cwd, specifier), (project, specifier)]


def _spellings(base: Path, pattern: str, wide: bool) -> set[tuple[Path, str]]:
    """Return the folder and pattern both as they were written and with links resolved."""
    while dots := re.match(r"/(\.\.?)(?=/|$)", pattern):
        base, pattern = base.parent if dots[1] == ".." else base, pattern[dots.end() :]
    pattern = pattern if pattern.strip("/") else "**"
    found = {(base.resolve(), pattern)}
    if wide:
        parts = pattern.strip("/").split("/")
        plain = next((i for i, part in enumerate(parts) if _WILDCARD.search(part)), len(parts))
        real = Path(os.path.realpath(base.joinpath(*parts[:plain])))
        found.add((base, pattern))
        if plain:
            name = _WILDCARD.sub(r"\\\g<0>", real.name)
            found.add((real.parent, "/".join(["", name, *parts[plain:]])))
    return found
