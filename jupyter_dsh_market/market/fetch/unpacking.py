"""A downloaded zip or tar file becomes a plugin's folder."""

import errno
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from ...errors import DshError
from ...formats.plugins.manifests import MANIFEST_PATHS

LIMIT = 256 * 2**20
BLOCK = 4096
"""The least that a member counts for, so that a million empty files pass the limit too."""

_PLUGIN_FOLDERS = {"skills", "commands", "agents", "rules", "hooks", "bin"}
_PACKERS_LITTER = re.compile(r"__MACOSX|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
_OUR_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)


def unpack(name: str, file: Path) -> Path:
    """The plugin's folder, beside `file`: the archive's top, or the one folder in that."""
    top = file.with_name("unpacked")
    top.mkdir()
    try:
        (_unzip if zipfile.is_zipfile(file) else _untar)(name, file, top)
    except (*_DAMAGE, OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in _OUR_DISK:
            raise
        reason = str(error).splitlines()[0].replace(f"{top}{os.sep}", "")[:200]
        cause = f"The archive of {name} cannot be unpacked: {reason}"
        raise DshError(cause, "Tell its author.") from error
    entries = [path for path in top.iterdir() if not _PACKERS_LITTER.fullmatch(path.name)]
    return entries[0] if len(entries) == 1 and _is_wrapper(entries[0]) else top


def check_size(name: str, sizes: Iterable[int]) -> None:
    total = 0
    for size in sizes:
        total += max(size, BLOCK)
        if total > LIMIT:
            raise DshError(
                f"The archive of {name} is over the limit of 256 MiB, packed or unpacked.",
                "Ask its author for a smaller one.",
            )


def _is_wrapper(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir() or path.name.startswith("."):
        return False
    has_manifest = any((path / manifest).is_file() for _, manifest in MANIFEST_PATHS)
    return has_manifest or path.name not in _PLUGIN_FOLDERS


def _unzip(name: str, file: Path, top: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        check_size(name, (member.file_size for member in archive.infolist()))
        links = {}
        for member in archive.infolist():
            member.filename = member.filename.replace("\\", "/")  # as PowerShell writes them
            if member.filename.startswith("/") or ".." in member.filename.split("/"):
                raise _outside(member)
            path, mode = Path(archive.extract(member, top)), member.external_attr >> 16
            if stat.S_ISLNK(mode):
                links[path] = member
            elif mode & 0o111:
                path.chmod(0o755)
    for path in links:  # last, so that no member is written through one
        target = os.fsdecode(path.read_bytes())
        path.unlink()
        path.symlink_to(target)
    for path, member in links.items():
        if not Path(os.path.realpath(path)).is_relative_to(top.resolve()):
            raise _outside(member)


def _outside(member: zipfile.ZipInfo) -> Exception:
    return zipfile.BadZipFile(f"{member.filename!r} would be outside the destination")


def _untar(name: str, file: Path, top: Path) -> None:
    with tarfile.open(file) as archive:
        check_size(name, (member.size for member in archive))
        archive.extractall(top, filter="data")
