"""Keeps copies of files in the user's store, where no search of the project finds them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ....config import store_root
from ....system.files import writing
from ....system.hashing import hash_file, hash_values
from ...permissions.anchors import working_folder

MOST_CACHED = 2**30


def cached(path: Path, version: str) -> Path:
    """Return where a recorded version of a file is, if this machine has had it lately."""
    return store_root() / "versions" / hash_values(str(path), version)[:32]


def cache(path: Path, version: str, content: BinaryIO) -> Path:
    return _save(content, cached(path, version))


def trim_cache() -> None:
    """Delete the oldest versions beyond `MOST_CACHED` bytes."""
    with suppress(OSError):
        copies = {each: each.stat() for each in (store_root() / "versions").iterdir()}
        total = 0
        for copy in sorted(copies, key=lambda each: -copies[each].st_mtime):
            if (total := total + copies[copy].st_size) > MOST_CACHED:
                copy.unlink()


def keep(path: Path, content: BinaryIO) -> Path:
    """Save what a file held for good, under a name that the user can recognise."""
    copy = _save(content, store_root() / "kept" / os.urandom(6).hex())
    with writing(copy):
        return copy.replace(copy.with_name(f"{hash_file(copy)[:12]}-{path.name[-60:]}"))


def restore(path: Path, copy: Path | None) -> None:
    """Make a file what its `copy` is. With no copy, remove it."""
    with writing(path):
        if copy is None:
            path.unlink(missing_ok=True)
        else:
            with copy.open("rb") as content:
                put_back(path, content)


def put_back(path: Path, content: BinaryIO, mode: int = 0o666) -> None:
    """Write into the file that is there, so that its links and open connections stay valid."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        content.seek(0)
        with open(path, "wb", opener=partial(os.open, mode=mode & 0o777)) as file:
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def set_aside(folder: Path, place: Path) -> Iterator[None]:
    """Move a folder to `place` for a while. It returns with what was put in its stead meanwhile.

    It is the same folder afterwards, so it keeps its mode and a terminal can stay in it.
    """
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        folder.rename(place)
    except OSError:  # It may be on another disk. Then it stays where it is.
        yield
        return
    try:
        yield
    finally:
        here = working_folder()
        with writing(folder):
            _merge(folder, place)
            folder.parent.mkdir(parents=True, exist_ok=True)
            place.rename(folder)
            if here and here.is_relative_to(folder):  # The call went into the one that it made.
                os.chdir(here)


def _merge(new: Path, old: Path) -> None:
    if new.is_dir() and old.is_dir() and not new.is_symlink():
        for each in list(new.iterdir()):
            _merge(each, old / each.name)
        new.rmdir()
    elif os.path.lexists(new):
        if old.is_dir():  # A rename cannot put a file in a folder's place, or the reverse.
            shutil.rmtree(old)
        old.unlink(missing_ok=True)
        new.rename(old)


def _save(content: BinaryIO, copy: Path) -> Path:
    staged = copy.with_suffix(f".{os.urandom(4).hex()}")
    with writing(copy):
        copy.parent.mkdir(0o700, parents=True, exist_ok=True)
        try:
            put_back(staged, content)
            return staged.replace(copy)
        finally:
            staged.unlink(missing_ok=True)
