"""All that reading a source asks of the file system. Paths are absolute, and plain strings."""

import os
import stat
from typing import Literal

from ...errors import DshError
from ..limits import in_words

Kind = Literal["file", "folder", "link", ""]

_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
_FIRST_READ = 65_536
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


class Disk:
    """`kind` and `names` report a link as a link."""

    def kind(self, path: str) -> Kind:
        try:
            return _KINDS.get(stat.S_IFMT(os.lstat(path).st_mode), "")
        except (OSError, UnicodeError):  # no file has a name that the locale cannot spell
            return ""

    def names(self, folder: str) -> dict[str, Kind]:
        try:
            with os.scandir(folder) as entries:
                return {entry.name: _kind_of(entry) for entry in entries}
        except OSError as error:
            raise _unreadable(error) from error

    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def read(self, path: str, limit: int) -> bytes:
        return read_bytes(path, limit)


def read_bytes(path: str, limit: int) -> bytes:
    try:
        descriptor = os.open(path, _READ_FLAGS)
        try:
            data = os.read(descriptor, _FIRST_READ)
            if len(data) == _FIRST_READ:
                with open(descriptor, "rb", closefd=False) as file:
                    data += file.read(limit)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise _unreadable(error) from error
    if len(data) > limit:
        raise DshError(
            f"The file is past the limit of {in_words(limit)}.", "Split it into smaller files."
        )
    return data


def _unreadable(error: OSError) -> DshError:
    return DshError(f"It cannot be read: {error.strerror}.", "Check that you may read it.")


def _kind_of(entry: os.DirEntry[str]) -> Kind:
    if entry.is_symlink():
        return "link"
    return "folder" if entry.is_dir() else "file" if entry.is_file() else ""
