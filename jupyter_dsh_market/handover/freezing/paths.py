"""Gives frozen code paths that work beside the notebook, and copies the plugins' files there."""

import os
import re
import shutil
from pathlib import Path

from ...agent.replay.paths.marks import MARK, PathMarks
from ...errors import DshError
from ...market.loadout.loadout import Loadout
from ...system.files import writing

COPIES = "plugin_files"
"""The folder beside the frozen notebook that holds the plugins' files that its code uses."""

_PATH = re.compile(MARK.pattern + r"""(?P<rest>[^\s'"`<>;|&()]*)""")
_CHANGES_FOLDER = re.compile(r"\b(?:cd|pushd)\s+(?P<folder>[^\s;&]+)|\bchdir\(|\bcwd\s*=")


class FrozenPaths:
    """Rewrites the paths of turns that ran in `folder`, for cells that run in `destination`."""

    def __init__(self, loadout: Loadout, folder: Path, destination: Path) -> None:
        self.marks = PathMarks(loadout, "")
        self._project = Path(os.path.relpath(loadout.project, folder)).as_posix()
        self._destination = destination
        self._roots = {each.namespace: each.root for each in loadout.origins if each.namespace}
        self._skills = loadout.skill_folders(loadout.skills)
        self.copies: dict[Path, Path] = {}
        """Maps the place of each copy that the code needs to its original."""

    def changes_folder(self, code: str) -> bool:
        """Whether `code` may leave the notebook's folder, so that a relative path would mislead."""
        stays = "<<dsh:project>>" if self._project == "." else None
        folders = (found["folder"] or "" for found in _CHANGES_FOLDER.finditer(code))
        return any(folder.strip("\"'") != stays for folder in folders)

    def fill(self, text: str, *, absolute: bool = False) -> str:
        """Put a path in place of each mark in `text`."""

        def path(found: re.Match[str]) -> str:
            kind, _, plugin = found["name"].partition(":")
            if kind == "plugin":
                copy = self._copy(plugin, found["rest"])
                return (self._destination / copy if absolute else copy).as_posix() + found["rest"]
            if kind == "project" and not absolute:
                return self._project + found["rest"]
            return self.marks.reveal(found[0])

        return _PATH.sub(path, text)

    def import_folders(self, modules: set[str], skills: list[str]) -> list[str]:
        """Return the folders of those `skills` that provide one of `modules`, the latest first."""
        folders = [
            folder
            for wanted in reversed(skills)
            for name, folder in self._skills.items()
            if wanted in (name, name.rpartition(":")[2])
        ]
        found = []
        for folder in folders:
            bases = [folder, folder / "scripts"]
            places = [base / module for base in bases for module in modules]
            if any(each.with_suffix(".py").is_file() or any(each.glob("*.py")) for each in places):
                found += [self.fill(self.marks.hide(str(base))) for base in bases if base.is_dir()]
        return list(dict.fromkeys(found))

    def make_copies(self) -> None:
        """Copy the files that are not there yet. One that is there may have been edited."""

        def copy_new(source: str | Path, target: str | Path) -> None:
            if not os.path.lexists(target) and not Path(source).is_symlink():
                shutil.copy(source, target)

        for copy, original in self.copies.items():
            with writing(target := self._destination / copy):
                for folder, subfolders, files in os.walk(original):
                    subfolders[:] = [name for name in subfolders if name != ".git"]
                    (place := target / Path(folder).relative_to(original)).mkdir(0o777, True, True)
                    for name in files:
                        copy_new(Path(folder, name), place / name)

    def _copy(self, plugin: str, rest: str) -> Path:
        """Note that the skill at `rest` is needed, or else all of the plugin."""
        if not (root := self._roots.get(plugin)):
            raise DshError(
                f"The agent used files of the plugin {plugin}, which is not enabled here.",
                "Install and enable it, so that they can be copied.",
            )
        path = Path(os.path.normpath(root / rest.lstrip("/\\")))
        skills = (each for each in self._skills.values() if each.is_relative_to(root))
        needed = next((each for each in skills if path.is_relative_to(each)), root)
        copy = Path(COPIES, re.sub(r"[^\w-]", "_", plugin))
        self.copies[copy / needed.relative_to(root)] = needed
        return copy
