"""Checks the needs of skills against the Python environment of this process."""

import os
import shutil
import sys
from collections.abc import Iterable
from importlib import invalidate_caches, metadata
from importlib.util import find_spec
from pathlib import Path

from msgspec import convert, to_builtins
from packaging.markers import Marker
from packaging.requirements import Requirement

from ...config import store_root
from ...errors import DshError
from ...formats.needs.declared import Need
from ...formats.needs.packages import PACKAGES
from ...formats.needs.skill import read_needs
from ...formats.records import Skill
from ...system.cache import cache_in


def missing_needs(root: Path, skills: Iterable[Skill]) -> dict[str, list[Need]]:
    """Return what each of the skills under `root` lacks here, by its name, optional needs too."""
    needs = {skill.name: _needs(root / skill.path) for skill in skills if skill.kind == "skill"}
    distinct = {need for own in needs.values() for need in own}
    if distinct:
        invalidate_caches()  # A package may have been installed since the last look.
    missing = {need for need in distinct if _applies(need.marker) and not _is_met(need)}
    return {name: [need for need in own if need in missing] for name, own in needs.items()}


def missing_labels(root: Path, skills: Iterable[Skill]) -> dict[str, list[str]]:
    """Return the names of what each skill requires and lacks."""
    found = missing_needs(root, skills).items()
    return {name: list(map(label, required(needs))) for name, needs in found}


def required(needs: Iterable[Need]) -> list[Need]:
    return [need for need in needs if not need.optional]


def label(need: Need) -> str:
    """Name a need for the user and for the model."""
    kind = "program" if need.is_program else "module" if need.module == need.name else "package"
    return need.requirement or f"the {kind} {need.name}"


def installed_version(name: str) -> str:
    try:
        return metadata.version(name) or ""
    except metadata.PackageNotFoundError:
        return ""


def _needs(file: Path) -> list[Need]:
    """Read a skill's needs. Those in a checkout are cached, since it never changes."""
    store = store_root()
    try:
        if not file.is_relative_to(store):
            return read_needs(file)
        return cache_in(store).get(
            f"needs {file}",
            str(file.stat().st_ctime_ns),
            lambda: to_builtins(read_needs(file)),
            lambda data: convert(data, list[Need]),
        )
    except (DshError, OSError):  # Loading the skill reports that its file cannot be read.
        return []


def _applies(marker: str, extra: str = "") -> bool:
    try:
        return not marker or Marker(marker).evaluate({"extra": extra})
    except (ValueError, KeyError):  # It compares things that cannot be compared.
        return False


def _is_met(need: Need) -> bool:
    if need.is_program:
        folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
        return bool(shutil.which(need.name, path=os.pathsep.join(folders)))
    wanted = Requirement(need.requirement) if need.requirement else None
    if wanted and (wanted.specifier or wanted.extras):
        return _is_installed(wanted)
    # A module may come from another package than the usual one, as cv2 does.
    return _can_import(need.module) or bool(installed_version(need.name))


def _is_installed(wanted: Requirement) -> bool:
    version = installed_version(wanted.name)
    if not (version and wanted.specifier.contains(version, prereleases=True)):
        return False
    own = map(Requirement, metadata.requires(wanted.name) or ()) if wanted.extras else ()
    return all(
        installed_version(each.name)
        for each in own
        if any(_applies(str(each.marker or ""), extra) for extra in wanted.extras)
    )


def _can_import(module: str) -> bool:
    """Look for a top-level module without importing it. A mere folder of that name is not one."""
    try:
        spec = find_spec(module) if module else None
    except ValueError:  # It is imported already, and has no spec.
        return True
    return bool(spec and (spec.origin or module not in PACKAGES))
