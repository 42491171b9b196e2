"""Reads the Python requirements that a skill's author wrote down.

Everything passes through the requirement parser, so no option, path or URL can come out of here.
"""

import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..text.values import texts

_SCRIPT_BLOCK = re.compile(r"(?m)^# /// script\n((?:#(?: .*)?\n)+?)# ///$")
_INSTALL_LINE = re.compile(
    r"""(?mx) (?: ^[ \t]*+(?:\$\ )? | ` | &&\ ) [!%]?
    (?: (?:uv\ ){0,2} (?:python3?\ -m\ )? pip3?\ install | uv\ add ) \ ([^`\n#;&|]*)"""
)
_HARMLESS_FLAGS = {
    *("-U", "--upgrade", "-q", "-qq", "-qU", "--quiet", "--user", "--system", "--pre", "--dev"),
    *("--no-cache-dir", "--no-build-isolation", "--break-system-packages"),
}
_OTHER_INDEX = re.compile(r"(?m)^\s*(?:-[if]|--(?:extra-)?index-url|--find-links|--no-index)")
_FILE_NAME = re.compile(r"(?i)\.(?:whl|zip|tar|t?gz|t?bz2?|t?xz|t?lz|lzma|txt|py|toml)\Z")
_PLACEHOLDER = re.compile(r"(?:your-|my-|some-)?(?:package|pkg|library)(?:-?name|s|\d)?|python|pip")


@dataclass(frozen=True)
class Need:
    """A package, module or program that a skill uses."""

    name: str
    requirement: str = ""
    """What to ask the package index for. If it is empty, only the user can install this."""
    module: str = ""
    """The name that the skill imports it by, if that is known."""
    marker: str = ""
    """The environments that need it, as in `sys_platform == "win32"`."""
    is_program: bool = False
    optional: bool = False
    """Whether only some uses of the skill need it."""


def requirements(lines: Iterable[str], *, from_index: bool = True) -> Iterator[Need]:
    """Yield a need for each line that is a requirement, and skip all other lines."""
    for line in lines:
        try:
            parsed = Requirement(line.strip())
        except InvalidRequirement:
            continue
        name = canonicalize_name(parsed.name)
        if _FILE_NAME.search(parsed.name) or _PLACEHOLDER.fullmatch(name):
            continue
        extras = ",".join(sorted(map(canonicalize_name, parsed.extras)))
        text = f"{name}{f'[{extras}]' if extras else ''}{parsed.specifier}"
        # `===` takes any text as its version, and that could be a path.
        is_plain = from_index and not parsed.url and "===" not in text
        yield Need(name, text if is_plain else "", marker=str(parsed.marker or ""))


def in_script_block(source: str) -> Iterator[Need]:
    """Yield the dependencies in a script's PEP 723 block."""
    if not (block := _SCRIPT_BLOCK.search(source)):
        return
    try:
        data = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1]))
    except tomllib.TOMLDecodeError:  # The script's imports still say what it needs.
        return
    has_sources = re.search(r"index|sources|find-links", str(data.get("tool", "")))
    yield from requirements(texts(data.get("dependencies")), from_index=not has_sources)


def in_requirements_file(text: str) -> Iterator[Need]:
    """Yield a file's requirements.

    If it names another index, the same names on the user's index may be someone else's packages.
    """
    lines = (re.split(r"\s+(?:#|--)", line)[0] for line in text.replace("\\\n", " ").split("\n"))
    return requirements(lines, from_index=not _OTHER_INDEX.search(text))


def in_install_lines(text: str) -> Iterator[list[Need]]:
    """Yield the packages of each `pip install` or `uv add` command, if it names only packages."""
    for found in _INSTALL_LINE.finditer(text.replace("\\\n", " ")):
        try:
            words = [word for word in shlex.split(found[1]) if word not in _HARMLESS_FLAGS]
        except ValueError:
            continue
        if not any(word.startswith("-") for word in words) and (needs := list(requirements(words))):
            yield needs
