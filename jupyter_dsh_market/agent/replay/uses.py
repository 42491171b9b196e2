"""Whether code uses a file that it is not seen to open: by its name, or as a loaded module."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ..permissions.targets import real

_outrun: dict[Path, tuple[object, str]] = {}
"""A module's spec, which a reload replaces, and its file's version before replay took that back.

Like `sys.modules`, it outlasts a session.
"""


def code_of(arguments: Mapping[str, Any]) -> str:
    return " ".join(str(value) for key, value in arguments.items() if key != "description")


def names(code: str, path: Path) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(path.name)}(?![\w-])", code))


def may_use(tool: str, code: str, path: Path) -> bool:
    """Judged by its text: a name, a wildcard, a module, or a Python whose imports nobody sees."""
    patterns = re.findall(r"[\w*-]*\*[\w*-]*\.\w+", code) if "*" in code else ()
    if names(code, path) or any(fnmatchcase(path.name, each) for each in patterns):
        return True
    if path.suffix != ".py":
        return False
    runs_python = tool == "Bash" and re.search(r"\b(?:python[\d.]*|pytest)\b", code)
    return bool(runs_python) or _module_name(path) in _words(code)


def uses_module(code: str, path: Path) -> bool:
    """Whether the file is a loaded module that the code names, or names something out of."""
    variables = vars(sys.modules["__main__"])
    return any(
        word in module.__name__.split(".")
        or (word in variables and _comes_from(module, word, variables[word]))
        for module in _loaded(path)
        for word in _words(code)
    )


def note_loaded(path: Path, version: str) -> None:
    """Call as the file is taken back from `version`, which a loaded module does not follow."""
    for module in _loaded(path):
        if _outrun.get(path, (None,))[0] is not module.__spec__:
            _outrun[path] = module.__spec__, version


def outrun() -> dict[Path, str]:
    """The modules that are still loaded from before that, with the version of each."""
    for path, (spec, _) in tuple(_outrun.items()):
        if not any(module.__spec__ is spec for module in _loaded(path)):
            del _outrun[path]
    return {path: version for path, (_, version) in _outrun.items()}


def _loaded(path: Path) -> Iterator[ModuleType]:
    if path.suffix == ".py":
        name = _module_name(path)
        for key, module in sys.modules.copy().items():
            if key.rpartition(".")[2] == name:
                with suppress(AttributeError, TypeError):
                    if real(Path(vars(module).get("__file__", ""))) == path:
                        yield module


def _comes_from(module: ModuleType, name: str, value: object) -> bool:
    kind = type(value)
    if issubclass(kind, ModuleType):
        return value is module
    if issubclass(kind, (type, FunctionType)):
        return value.__module__ == module.__name__
    return kind.__module__ == module.__name__ or vars(module).get(name, module) is value


def _module_name(path: Path) -> str:
    return path.parent.name if path.stem == "__init__" else path.stem


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))
