"""The scripts that declared commands start, so that trust can be bound to them too.

Data that a command names, such as a log or a database, is left out: it changes in normal use.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path

from ...formats.records import Components, Hook
from ...formats.templates.shell_words import INTERPRETER, SCRIPT, shell_words

Command = tuple[tuple[str, ...], str]
"""Its words, and the folder that it is declared in or asks to run in."""

_BEFORE_PROGRAM = rf"[;&|(`\n]|{INTERPRETER.pattern}|exec|env|run|if|then|else|do"
_COMPUTED_START = r"\A(?:.*(?:\$\w+|[})])(?:/|\Z)|--?[\w-]+=)"


def named_scripts(components: Components, folders: Iterable[Path], top: Path) -> dict[str, str]:
    """The SHA-256 of each script under `top` that a command names, from any of `folders`."""
    names = {name for command in _commands(components) for name in _candidates(command)}
    # After `$(…)`, a relative name starts with a slash.
    paths = {f"{folder}/{name}" for folder in folders for name in names}
    paths |= set(filter(os.path.isabs, names))
    files = {Path(path).resolve() for path in paths if os.path.isfile(path)}  # noqa: PTH113
    return {
        file.relative_to(top).as_posix(): _hash(file)
        for file in sorted(files)
        if file.is_relative_to(top)
    }


def _commands(components: Components) -> Iterator[Command]:
    yield from _of_hooks(components.hooks, "")
    for server in components.mcp_servers:
        yield (server.command, *server.args), server.cwd
        yield shell_words(server.headers_helper), server.cwd
    yield from (((server.command, *server.args), "") for server in components.lsp_servers)
    for skill in (*components.skills, *components.commands):
        if skill.inline_shell or skill.hooks:
            folder = skill.path.rpartition("/")[0]
            yield from ((shell_words(line), folder) for line in skill.inline_shell)
            yield from _of_hooks(skill.hooks, folder)


def _of_hooks(hooks: Sequence[Hook], folder: str) -> Iterator[Command]:
    for hook in hooks:
        words = shell_words(hook.command) if hook.args is None else (hook.command, *hook.args)
        yield (*words, ";", *shell_words(hook.command_windows)), hook.cwd or folder


@lru_cache(maxsize=1024)
def _candidates(command: Command) -> frozenset[str]:
    """The words that are scripts by their suffix or by their place, as relative paths."""
    words, folder = command
    folders, names, before = {"", re.sub(_COMPUTED_START, "", folder)}, set[str](), ";"
    for word in filter(None, words):
        name = re.sub(_COMPUTED_START, "", word)
        if before == "cd":
            folders.add(name)
        elif before == "-m":
            names |= {name.replace(".", "/") + end for end in (".py", "/__main__.py")}
        elif SCRIPT.fullmatch(name) or re.fullmatch(_BEFORE_PROGRAM, before):
            names.add(name)
        if " " in word and word not in (inner := shell_words(word)):  # as after `sh -c`
            names |= _candidates((inner, ""))
        if word == "-m" or not re.match(r"-|\w+=", word):
            before = word
    return frozenset(f"{start}/{name}" if start else name for start in folders for name in names)


def _hash(file: Path) -> str:
    try:
        status = file.stat()
        return _hash_of_version(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError:
        return ""


@lru_cache(maxsize=256)
def _hash_of_version(file: Path, *_version: int) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()
