"""Gathers a skill's needs from its SKILL.md, its requirements files and its scripts."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import webencodings
from packaging.utils import canonicalize_name

from ...errors import DshError
from ..limits import MARKDOWN_BYTES
from ..text.markdown import read_document
from ..text.source_tree import read_bytes
from ..text.values import table, text, texts
from .declared import Need, in_install_lines, in_requirements_file, in_script_block, requirements
from .packages import PACKAGES
from .scripts import Use, example_imports, uses_of

MOST_FILES = 2000
_NOT_RUN = {"assets", "evals", "examples", "references", "templates", "test", "tests"}
"""Code in these folders is there to be read or copied, so its imports are not the skill's needs."""


def read_needs(file: Path) -> list[Need]:
    """Return what the skill in `file` needs.

    It requires what it declares in a structured form, what its scripts cannot start without, and
    the package that it is named after. If that is nothing, it requires its first install line.
    Whatever else it installs or imports is optional.
    """
    folder = file.parent
    fields, body = read_document(file)
    files = list(islice(_files(folder), MOST_FILES))
    own = {part.removesuffix(".py") for path in files for part in path.parts}
    declared, uses = list(_in_frontmatter(fields)), list[Use]()
    for path in files:
        if not _NOT_RUN.isdisjoint(path.parts[:-1]):
            continue
        if path.name == "requirements.txt":
            declared += in_requirements_file(_text(folder / path))
        elif path.suffix == ".py" and not path.name.startswith("test_"):
            source = _text(folder / path)
            declared += in_script_block(source)
            uses += uses_of(source)
    # `compatibility` is prose, in which a command ends with its sentence or its brackets.
    prose = re.findall(r"pip install \S+[\w\]]", text(fields.get("compatibility")))
    lines = list(in_install_lines("\n".join([*prose, body])))
    mentioned = [replace(need, optional=True) for line in lines for need in line]
    named = {need.name for need in (*declared, *mentioned)}
    used = [
        _need_for(use, named)
        for use in uses
        if use.is_program or not (use.name in own or use.name in sys.stdlib_module_names)
    ]
    shown = (_need_for(Use(name, False, True), named) for name in example_imports(body))
    needs = _merged([*declared, *mentioned, *used, *(need for need in shown if need.requirement)])
    required = {need.name for need in needs if not need.optional}
    required |= {canonicalize_name(folder.name)} & {need.name for need in needs}
    required = required or {need.name for line in lines[:1] for need in line}
    return [replace(need, optional=need.name not in required) for need in needs]


def _in_frontmatter(fields: dict[str, object]) -> Iterator[Need]:
    for declaring in (fields, table(fields.get("metadata"))):
        value = declaring.get("dependencies")
        lines = re.split(r",\s*(?=[A-Za-z])", value) if isinstance(value, str) else texts(value)
        yield from requirements(lines)


def _need_for(use: Use, named: Collection[str]) -> Need:
    if use.is_program:
        return Need(use.name, is_program=True, optional=use.optional)
    package = PACKAGES.get(use.name) or canonicalize_name(use.name)
    if use.name in PACKAGES or package in named:
        return Need(package, package, use.name, optional=use.optional)
    return Need(use.name, module=use.name, optional=use.optional)


def _merged(needs: Iterable[Need]) -> list[Need]:
    """Keep one need of each name. The first says which versions will do."""
    kept: dict[tuple[str, bool, str], Need] = {}
    markers: dict[str, str] = {}
    for need in needs:
        marker = need.marker or markers.get(need.name, "")
        markers.setdefault(need.name, marker)
        first = kept.setdefault(key := (need.name, need.is_program, marker), need)
        kept[key] = replace(
            first, module=first.module or need.module, optional=first.optional and need.optional
        )
    return list(kept.values())


def _files(folder: Path) -> Iterator[Path]:
    """Yield the skill's own files, relative to its folder. Links and other skills are left out."""
    for place, folders, names in os.walk(folder):
        here = Path(place)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__", "node_modules", "venv"))
            and not (here / name / "SKILL.md").exists()
        )
        wanted = (here / name for name in sorted(names) if name.endswith((".py", ".txt")))
        yield from (path.relative_to(folder) for path in wanted if not path.is_symlink())


def _text(path: Path) -> str:
    """As pip does, go by a byte order mark: in PowerShell, `pip freeze >` writes UTF-16."""
    try:
        source, _ = webencodings.decode(read_bytes(str(path), MARKDOWN_BYTES), "utf-8")
    except DshError:  # A file that is too large is no script that we can read.
        return ""
    return re.sub(r"\r\n?", "\n", source)
