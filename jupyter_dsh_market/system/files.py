"""Reads and writes files that several processes share, with locks and atomic replacement."""

import errno
import json
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from ..errors import DshError
from .folders import store_root
from .hashing import hash_bytes

LARGEST_JSON = 10_000_000
LOCK_TIMEOUT = 60
REPLACE_PAUSES = (0.01, 0.05, 0.2, 1) if sys.platform == "win32" else ()
"""Windows will not replace a file while another process reads it."""
_NO_WAIT = getattr(os, "O_NONBLOCK", 0)


@contextmanager
def using_files() -> Iterator[None]:
    """Turn any OSError into a DshError. This is the last resort around a command or a turn."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = "Check that it exists, that you may use it, and that its disk has room."
        raise DshError(f"A file could not be used: {error}", remedy) from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk or a read-only folder as a failure to write `path`."""
    try:
        yield
    except OSError as error:
        raise DshError(
            f"Could not write {path}: {error.strerror or error}.",
            "Check the folder's permissions and free space, then try again.",
        ) from error
    except UnicodeEncodeError as error:
        name = (
            error.object[: error.end].rpartition('"')[2] + error.object[error.end :].split('"')[0]
        )
        cause = f"Could not write {path}: the name {name!r} is not UTF-8."
        raise DshError(cause, "Rename that file or folder.") from error


def read_file(path: Path, limit: int = LARGEST_JSON) -> bytes:
    """Read a regular file of up to `limit` bytes, or raise OSError.

    A cloned project may hold a link to a device that never ends, under a name that we read.
    """
    with open(path, "rb", 0, opener=lambda name, flags: os.open(name, flags | _NO_WAIT)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        if status.st_size > limit:
            raise OSError(errno.EFBIG, f"it is past the limit of {limit // 1_000_000:,} MB")
        return file.read()


def project_file(project: Path, name: str) -> Path:
    """Return the path of a project file to write. Raises DshError if a link leads outside."""
    path = project / name
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(project.resolve()) or ".git" in real.parts[len(project.parts) :]:
        raise DshError(
            f"{path} is not written, because a link leads from it to {real}.",
            "Replace the link with a file or folder of the project's own.",
        )
    return path


def replace_file(path: Path, text: str, *, private: bool = False, durable: bool = True) -> None:
    """Write `text` atomically, so that a reader or a crash finds the old file or the new one.

    A `private` file can be read only by its owner, and any other keeps the mode that it had. A
    cache need not be `durable`, which saves the wait for the disk.
    """
    path = path.resolve()  # write through a link, such as one into the user's dotfiles
    staged = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        mode = 0o600 if private else _mode_of(path)
        descriptor = os.open(staged, flags, 0o666 if mode is None else mode)
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8", newline="\n") as file:
                file.write(text)
                if durable:
                    file.flush()
                    os.fsync(descriptor)
            if mode is not None:  # The umask may have narrowed it.
                with suppress(OSError):  # Some mounted file systems have no modes.
                    staged.chmod(mode)
            _rename_over(staged, path)
        finally:
            staged.unlink(missing_ok=True)


def _mode_of(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except FileNotFoundError:
        return None


def _rename_over(staged: Path, path: Path) -> None:
    for pause in REPLACE_PAUSES:
        with suppress(PermissionError):  # the last attempt raises it
            staged.replace(path)
            return
        time.sleep(pause)
    staged.replace(path)


def append_line(path: Path, line: bytes) -> None:
    """Add a whole line to a file or, if the write fails, none of it. The caller holds its lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    size = path.stat().st_size if path.exists() else 0
    try:
        with path.open("a+b") as file:
            file.seek(max(size - 1, 0))
            line_break = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(line_break + line + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        with suppress(OSError):
            os.truncate(path, size)
        raise


def scratch_file() -> IO[bytes]:
    """Open a temporary file for a child's output. If none can be made, the output is dropped."""
    try:
        return TemporaryFile()
    except OSError:
        return Path(os.devnull).open("r+b")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock on `path`. Lock files are kept in the store, so that projects have none."""
    from filelock import FileLock, Timeout

    folder = store_root() / "locks"
    lock = FileLock(folder / hash_bytes(os.fsencode(path.resolve()))[:24])
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=LOCK_TIMEOUT, poll_interval=0.005)
        except Timeout as error:
            raise DshError(
                f"Another process has held {path} for {LOCK_TIMEOUT} s.",
                "Wait for it to finish, or end it, then try again.",
            ) from error
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class JsonFile:
    """A JSON object on disk. One that does not parse is reported and never overwritten."""

    path: Path
    version: int | None = 1
    """The format version that the file carries, or None for a format that is not ours."""
    private: bool = False

    def read(self) -> dict[str, Any]:
        try:
            data = json.loads(read_file(self.path))
        except FileNotFoundError:
            return {} if self.version is None else {"version": self.version}
        except OSError as error:
            raise self._unreadable(str(error.strerror)) from error
        except (ValueError, RecursionError) as error:
            raise self._unreadable(str(error)) from error
        if not isinstance(data, dict):
            raise self._unreadable("it does not hold a JSON object")
        if self.version is not None and data.get("version") != self.version:
            raise DshError(
                f"{self.path} has format version {data.get('version')!r}, "
                f"and this release reads version {self.version}.",
                "Upgrade jupyter-dsh-market, or fix the file's version.",
            )
        return data

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Yield the current content under the lock, and save it unless the block raises."""
        with locked(self.path):
            data = self.read()
            yield data
            text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
            replace_file(self.path, text, private=self.private)

    def _unreadable(self, reason: str) -> DshError:
        return DshError(
            f"{self.path} could not be read: {reason}.",
            "It was left as it is. Fix it, or move it away to start again.",
        )


def preferences() -> JsonFile:
    """Return the file that holds the saved model, permission rules and bridge switches."""
    return JsonFile(store_root() / "preferences.json")
