"""Finds the project's code that declared commands run, so that trust can be bound to it.

Trust covers each script that a command names, the code in that script's folder and below (unless
that is the project's top), and the project's code that any of these import or name. It never covers
notebooks, data or installed packages, which change in everyday work.
"""

# ruff: noqa: PTH113 - `Path.is_file` raises for a name that is too long, and any word is tried

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate
from os.path import isfile
from pathlib import Path

from ...formats.records import Components, Hook
from ...formats.templates.shell_words import INTERPRETER, SCRIPT, shell_words
from ...system.hashing import fingerprint, hash_file
from ..store.content_hash import GENERATED, VENDORED

Command = tuple[tuple[str, ...], str]
"""A command's words, and the folder that it is declared in or asks to run in."""

_BEFORE_PROGRAM = rf"[;&|(`\n]|{INTERPRETER.pattern}|exec|env|run|if|then|else|do"
_COMPUTED_START = r"\A(?:.*(?:\$\w+|[})])(?:/|\Z)|--?[\w-]+=)"
_COMPILED = (".pyc", ".pyd", ".so", ".node")
_MODULE_ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".rb", ".lua", "/index.js", "/index.ts")
_PYTHON_IMPORT = re.compile(r"\b(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^()]*\)|[\w., \t]+)")
_OTHER_IMPORT = re.compile(r"""\b(?:require\w*|import\w*|from)[ (]{0,3}["']([^"'\s]{1,255})["']""")
_QUOTED = re.compile(r"""(?<=["'])[^"'\n]{1,255}(?=["'])""")
_BARE_WORD = re.compile(r"""[^\s"'`(),;=<>|&]{1,255}""")
_SEARCH_PATH = re.compile(r"sys\.path|PYTHONPATH|NODE_PATH")
_SHELL = re.compile(r"\b(?:ba|z|da)?sh\b|\A(?![.#])")
"""Matches a shell script's suffix or first line. With neither, a file is given to the shell."""
_SCANNED_BYTES = 1_000_000
"""Only this much of a file is searched for imports. All of it is hashed."""


def covered_code(components: Components, folders: Iterable[Path], top: Path) -> dict[str, str]:
    """Return the hash of each file under `top` that trust covers, by its path from there.

    Commands may run in any of `folders`.
    """
    folders = list(folders)
    scripts = {top / name for name in named_scripts(components, folders, top)}
    lines = [" ".join(words) for words, _ in _commands(components)]
    # One script can extend the search path of the next, so all share one.
    search = {top / "src", *folders}
    names = {name for line in lines for name in _imports(line)}
    search_names = {name for line in lines for name in _search_folders(line)}
    is_installed = cache(partial(_is_installed, top=top))
    pending = set(scripts)
    for folder in {script.parent for script in scripts} - {top}:
        if not is_installed(folder):
            pending |= _inside(_code_under(folder), top)
    covered: set[Path] = set()
    while True:
        for file in pending:
            if not is_installed(file.parent):
                own_names, own_folders = _references(file, fingerprint(file))
                names |= own_names
                search_names |= own_folders
                search |= {folder for folder in file.parents if folder.is_relative_to(top)}
        covered |= pending
        roots = set(map(str, search))
        starts = roots | set(map(os.path.normpath, _existing(roots, search_names, os.path.isdir)))
        if not (pending := _inside(_existing(starts, names, isfile), top) - covered):
            return {file.relative_to(top).as_posix(): _hash(file) for file in sorted(covered)}


def named_scripts(components: Components, folders: Iterable[Path], top: Path) -> dict[str, str]:
    """Return the hash of each script under `top` that a command names directly.

    Commands may run in any of `folders`.
    """
    names = {name for command in _commands(components) for name in _candidates(command)}
    # After `$(…)`, a relative name starts with a slash.
    paths = {f"{folder}/{name}" for folder in folders for name in names}
    paths |= set(filter(os.path.isabs, names))
    files = {Path(path).resolve() for path in paths if isfile(path)}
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
    """Return, as relative paths, the words whose suffix or position makes them scripts."""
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


@lru_cache(maxsize=1024)
def _references(file: Path, _fingerprint: str) -> tuple[set[str], set[str]]:
    """Return the relative paths that a file may load, and the folders that it may search."""
    try:
        with file.open("rb") as stream:
            text = stream.read(_SCANNED_BYTES).decode(errors="replace")
    except OSError:  # a file that cannot be read cannot run either
        return set(), set()
    words = {*_BARE_WORD.findall(text), *_QUOTED.findall(text)}
    names = {re.sub(_COMPUTED_START, "", word) for word in words if SCRIPT.fullmatch(word)}
    if _SHELL.search(file.suffix or text.partition("\n")[0]):
        for line in text.replace("\\\n", " ").splitlines():
            started = _candidates((shell_words(line), ""))
            # A data file can start a line of a list, where it looks like a program.
            names |= {name for name in started if SCRIPT.fullmatch(name) or not Path(name).suffix}
    return names | _imports(text), _search_folders(text)


def _imports(text: str) -> set[str]:
    """Return the files that the import statements in `text` may mean."""
    named = _OTHER_IMPORT.findall(text)
    modules = [name for name in named if "/" not in name]
    for package, members in _PYTHON_IMPORT.findall(text):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"[\w.]+", members))]
    names = {name + ending for name in named for ending in _MODULE_ENDINGS}
    for module in modules:
        for path in accumulate(filter(None, module.split(".")), "{}/{}".format):
            names |= {f"{path}.py", f"{path}/__init__.py"}
    return names


def _search_folders(text: str) -> set[str]:
    """Return the words that may be folders, if `text` changes where modules are looked for."""
    if not _SEARCH_PATH.search(text):
        return set()
    words = {*_QUOTED.findall(text), *re.findall(r"(?<=PATH=)\S{1,255}", text)}
    parts = (part.strip("\"'") for word in words for part in word.split(":"))
    return {re.sub(_COMPUTED_START, "", part) for part in parts}


def _existing(
    folders: Iterable[str], names: Iterable[str], exists: Callable[[str], bool]
) -> Iterator[str]:
    """Yield the paths that `names` lead to from `folders`, without trying every pair."""
    by_first_part = defaultdict(list)
    for name in names:
        by_first_part[name.partition("/")[0].lower()].append(name)
    yield from filter(exists, by_first_part[""])  # these are absolute
    for folder in folders:
        try:
            children = os.listdir(folder)  # noqa: PTH208
        except OSError:
            children = []
        for child in (".", "..", *map(str.lower, children)):
            yield from filter(exists, (f"{folder}/{name}" for name in by_first_part.get(child, ())))


def _code_under(folder: Path) -> Iterator[str]:
    for parent, children, files in os.walk(folder):
        is_environment = "pyvenv.cfg" in files
        children[:] = [] if is_environment else set(children) - GENERATED
        yield from filter(_is_code, (f"{parent}/{name}" for name in files))


def _is_code(path: str) -> bool:
    """Whether the file's suffix says that it is code, or it has none and starts with `#!`."""
    name = path.rpartition("/")[2]
    if "." in name:
        return bool(SCRIPT.fullmatch(name) or name.endswith(_COMPILED)) and isfile(path)
    if not isfile(path):
        return False
    try:
        with Path(path).open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


def _is_installed(folder: Path, top: Path) -> bool:
    """Return whether the folder is part of a virtual environment or of `node_modules`."""
    inside = (each for each in (folder, *folder.parents) if top in each.parents)
    return any(each.name in VENDORED or isfile(each / "pyvenv.cfg") for each in inside)


def _inside(paths: Iterable[str], top: Path) -> set[Path]:
    files = (Path(os.path.realpath(path)) for path in paths)
    return {file for file in files if file.is_relative_to(top)}


def _hash(file: Path) -> str:
    return _cached_hash(file, fingerprint(file))


@lru_cache(maxsize=1024)
def _cached_hash(file: Path, _fingerprint: str) -> str:
    try:
        return hash_file(file)
    except OSError:
        return ""
