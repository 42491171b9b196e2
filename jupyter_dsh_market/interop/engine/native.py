"""Finds and copies a native DSH plugin, which is a TypeScript or JavaScript file or folder."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from ...config import typed_path
from ...errors import DshError
from ...formats.text.paths import confine
from ...formats.text.values import table, text
from ...market.store.content_hash import Files

SUFFIXES = (".ts", ".mts", ".js", ".mjs")


@dataclass(frozen=True)
class NativePlugin:
    path: Path
    entry: str
    """The name of the file that DSH loads. For a folder, it is relative to that folder."""
    content_hash: str

    @classmethod
    def find(cls, name: str) -> NativePlugin:
        path = typed_path(name).resolve()
        if path.is_dir():
            return cls(path, _entry(path), _content_hash(path))
        if path.is_file() and path.suffix in SUFFIXES:
            return cls(path, path.name, _content_hash(path))
        raise DshError(f"There is no DSH plugin at {path}.", "Name a .ts or .js file, or a folder.")

    @property
    def trust_key(self) -> str:
        return f"dsh-plugin:{self.path}"

    def copy_to(self, folder: Path) -> Path:
        """Copy the plugin, check that it is what the user trusted, and return its entry file."""
        try:
            if self.path.is_dir():
                copy = shutil.copytree(self.path, folder, symlinks=True)
            else:
                folder.mkdir()
                copy = shutil.copyfile(self.path, folder / self.entry)
        except OSError as error:
            raise DshError(f"The DSH plugin {self.path} could not be read: {error}") from error
        if _content_hash(copy) != self.content_hash:
            cause = f"The DSH plugin {self.path} has changed since it was trusted."
            raise DshError(cause, "Choose the engine again.")
        return folder / self.entry


def _content_hash(path: Path) -> str:
    if path.is_dir():
        return Files(path, vendored=True).content_hash()
    return sha256(path.read_bytes()).hexdigest()


def _entry(folder: Path) -> str:
    manifest = folder / "package.json"
    try:
        main = manifest.exists() and text(table(json.loads(manifest.read_bytes())).get("main"))
    except ValueError as error:
        raise DshError(f"{manifest} is not valid JSON: {error}.", "Fix that file.") from error
    names = [main] if main else [f"index{suffix}" for suffix in SUFFIXES]
    for name in names:
        if confine(folder, name).is_file():
            return name
    remedy = "Build it first, or have `main` in its package.json name the file to load."
    raise DshError(f"The DSH plugin {folder} has no {' or '.join(names)}.", remedy)
