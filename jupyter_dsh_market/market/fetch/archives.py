"""Downloads and unpacks the remote entries that are not in git: archives and npm packages."""

import errno
import json
import lzma
import os
import re
import shutil
import stat
import tarfile
import urllib.request
import zipfile
import zlib
from collections.abc import Iterable
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from ...errors import DshError
from ...formats.plugins.manifests import MANIFEST_PATHS
from ...system.hashing import hash_file
from ...system.secrets import redact
from ..store.records import Pin
from ..store.store import Store
from .npm import run_npm

LIMIT = 256 * 2**20
BLOCK = 4096
"""Each member counts as at least this size, so a million empty files exceed the limit too."""

_PLUGIN_FOLDERS = {"skills", "commands", "agents", "rules", "hooks", "bin"}
_ARCHIVER_FILES = re.compile(r"__MACOSX|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
_OUR_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)
# npm takes anything else for a path or a repository, whose `prepare` script it would run.
_PACKAGE = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*@(?:[\w^~<>=*][\w^~<>=*|. +-]*)\Z", re.ASCII)
_TARBALL = re.compile(r"\.(?:tgz|tar|tar\.gz)\Z", re.IGNORECASE)
_REMEDIES = {
    r"Error 4(04|10)|E404|ETARGET": "It is not there. Refresh the source, then try again.",
    r"Error 40[13]|E40[13]|ENEEDAUTH": "It needs a login. Ask the source's author for access.",
    "": "Check your connection, then try again.",
}


def fetch_archive(store: Store, pin: Pin, scratch: Path, tree: Path) -> Pin:
    file = scratch / "archive"
    _download(store, pin, file)
    return _check_and_unpack(pin, file, tree)


def fetch_package(store: Store, pin: Pin, scratch: Path, tree: Path) -> Pin:
    """Download a package with npm itself, so that the user's registry, proxy and tokens apply."""
    spec = f"{pin.package}@{pin.ref or 'latest'}"
    if not _PACKAGE.match(spec) or _TARBALL.search(spec):
        raise DshError(f"{spec!r} is not a package of a registry.", "Tell the source's author.")
    command = ["pack", spec, "--json", f"--cache={scratch / 'cache'}"]
    if pin.url:
        scope = f"{pin.package.partition('/')[0]}:" if pin.package.startswith("@") else ""
        command.append(f"--{scope}registry={pin.url}")
    store.job.report(f"{pin.name}: asking npm")
    try:
        ended = run_npm(store, command, scratch)
    except TimeoutError:
        timeout = store.policy.fetch_timeout
        raise _failed(spec, f"npm made no progress for {timeout:g} s, the limit") from None
    if ended.status:
        raise _failed(spec, " ".join(ended.errors[:2]))
    version = json.loads(ended.output)[0]["version"]
    return _check_and_unpack(replace(pin, ref=version), next(scratch.glob("*.tgz")), tree)


def fetch_bundle(store: Store, pin: Pin, place: str | Path, scratch: Path) -> tuple[Path, str]:
    """Unpack an MCP bundle from a URL or a file. Return its folder in `scratch`, and its hash."""
    file = scratch / "bundle"
    if isinstance(place, Path):
        _check_size(pin.name, [place.stat().st_size])
        shutil.copyfile(place, file)
    else:
        _download(store, replace(pin, url=place), file)
    return _unpack(pin.name, file), hash_file(file)


def _download(store: Store, pin: Pin, file: Path) -> None:
    def check(url: str) -> None:
        parts = urlsplit(url)
        loopback = parts.hostname in ("localhost", "127.0.0.1", "::1")
        if parts.scheme != "https" and not (parts.scheme == "http" and loopback):
            raise DshError(f"The archive of {pin.name} is not at an https URL.", "Tell its author.")
        store.policy.check_url(url)

    class Redirects(urllib.request.HTTPRedirectHandler):
        def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
            check(arguments[-1])
            return super().redirect_request(*arguments)

    with file.open("wb") as out:
        try:
            check(pin.url)
            opener = urllib.request.build_opener(Redirects)
            with opener.open(pin.url, timeout=store.policy.fetch_timeout) as reply:
                total = reply.length or 0
                while max(total, out.tell()) <= LIMIT and (block := reply.read1(1 << 16)):
                    store.job.check()
                    out.write(block)
                    done = out.tell() / total if total else None
                    store.job.report(f"{pin.name}: downloading", done)
        except (OSError, HTTPException, ValueError) as error:
            raise _failed(pin.url.partition("?")[0], str(error)) from error
        _check_size(pin.name, [max(total, out.tell())])
        if out.tell() < total:
            raise _failed(
                pin.url.partition("?")[0], f"it stopped at byte {out.tell():,} of {total:,}"
            )


def _check_and_unpack(pin: Pin, file: Path, tree: Path) -> Pin:
    found = hash_file(file)
    if pin.commit and found != pin.commit:
        raise DshError(
            f"The archive of {pin.name} has SHA-256 {found}, where {pin.commit} was expected.",
            "It was changed after it was published. Nothing of it was kept.",
        )
    unpacked = _unpack(pin.name, file)
    tree.rmdir()
    unpacked.rename(tree)
    return replace(pin, commit=found)


def _failed(what: str, reason: str) -> DshError:
    remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, reason))
    return DshError(redact(f"Could not fetch {what}: {reason}"), remedy)


def _unpack(name: str, file: Path) -> Path:
    """Unpack `file` beside itself. Return the top folder, or the single folder inside it."""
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
    entries = [path for path in top.iterdir() if not _ARCHIVER_FILES.fullmatch(path.name)]
    return entries[0] if len(entries) == 1 and _is_wrapper(entries[0]) else top


def _check_size(name: str, sizes: Iterable[int]) -> None:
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
        _check_size(name, (member.file_size for member in archive.infolist()))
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
        _check_size(name, (member.size for member in archive))
        archive.extractall(top, filter="data")
