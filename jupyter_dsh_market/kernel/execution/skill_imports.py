"""Lets the agent's code import a loaded skill's modules, as in `from scripts.clean import tidy`.

Many skills have a `scripts` folder, and so may the project. So each skill's folder is a package of
its own, such as `dsh_skill_kit__job`, and imports are redirected there. `sys.path` does not change,
and no bytecode is written into a skill's folder.
"""

import ast
import builtins
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

PREFIX = "dsh_skill_"


class SkillImports(ast.NodeTransformer):
    """Redirects each import that only a skill can satisfy. The skill loaded last is tried first."""

    def __init__(self, folders: Mapping[str, Path]) -> None:
        self._folders = folders

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.ImportFrom:
        if node.module and not node.level:
            # In `from scripts import clean`, the module that tells skills apart is `clean`.
            home = self._home(f"{node.module}.{node.names[0].name}") or self._home(node.module)
            node.module = f"{home}.{node.module}" if home else node.module
        return node

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        for alias in node.names:
            home, top = self._home(alias.name), alias.name.partition(".")[0]
            if not home:
                statements.append(ast.Import([alias]))
                continue
            statements.append(ast.Import([ast.alias(f"{home}.{alias.name}", alias.asname or top)]))
            if not alias.asname:
                statements.append(ast.Import([ast.alias(f"{home}.{top}", top)]))
        return [ast.fix_missing_locations(ast.copy_location(each, node)) for each in statements]

    def _home(self, module: str) -> str:
        for skill, folder in reversed(list(self._folders.items())):
            base = _base_of(module, [folder, folder / "scripts"])
            if base and not _is_importable(module):
                return ".".join([_FINDER.add(skill, folder), *base.relative_to(folder).parts])
        return ""


class _Finder:
    """Finds the modules of skills, and nothing else."""

    def __init__(self) -> None:
        self._folders: dict[str, Path] = {}

    def add(self, skill: str, folder: Path) -> str:
        """Return the name of the skill's package, which is the same on every machine."""
        package = PREFIX + re.sub(r"\W", "_", skill.replace(":", "__"))
        if self._folders.get(package) != folder:  # It is new, or it has been updated.
            self._folders[package] = folder
            for name in [name for name in sys.modules if name.partition(".")[0] == package]:
                del sys.modules[name]
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        return package

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, *parts = name.split(".")
        if not (folder := self._folders.get(package)):
            return None
        place = folder.joinpath(*parts)
        for file in (place / "__init__.py", place.with_name(f"{place.name}.py")) if parts else ():
            if file.is_file():
                return spec_from_file_location(name, file, loader=_Loader(name, file, folder))
        return ModuleSpec(name, None, is_package=True) if place.is_dir() else None


class _Loader(SourceFileLoader):
    """Runs a skill's module so that it can import its neighbours, as it could as a script."""

    def __init__(self, name: str, file: Path, folder: Path) -> None:
        super().__init__(name, str(file))
        self._folder = folder
        self._bases = [file.parent, folder / "scripts", folder]

    def set_data(self, *arguments: Any, **options: Any) -> None:
        """Write no bytecode, since a checkout must not change."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self._import}
        super().exec_module(module)

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        is_other = level or top in sys.stdlib_module_names or top == Path(self.path).stem
        if is_other or not (base := _base_of(name, self._bases)):
            return __import__(name, globals, locals, fromlist or (), level)
        home = ".".join([self.name.partition(".")[0], *base.relative_to(self._folder).parts])
        module = __import__(f"{home}.{name}", fromlist=fromlist or ())
        return module if fromlist else import_module(f"{home}.{top}")


_FINDER = _Finder()


def _base_of(module: str, bases: Iterable[Path]) -> Path | None:
    """Return the first folder that holds `module`, as a file or as a folder with Python files."""
    for base in bases:
        place = base.joinpath(*module.split("."))
        if place.with_name(f"{place.name}.py").is_file() or any(place.glob("*.py")):
            return base
    return None


def _is_importable(module: str) -> bool:
    """Return whether the project or the environment has `module`, without importing anything."""
    top, _, rest = module.partition(".")
    try:
        spec = find_spec(top)
    except ValueError:  # It is imported already, and has no spec.
        return True
    if not (spec and rest and spec.submodule_search_locations):
        return spec is not None
    return _base_of(rest, map(Path, spec.submodule_search_locations)) is not None
