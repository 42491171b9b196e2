"""Hashes of content, and fingerprints of files. Every hash is a SHA-256, in hexadecimal.

Trust grants, locks and recordings store these hashes, so what a function returns must not change.
"""

import hashlib
import json
import os
from pathlib import Path


def hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_text(text: str) -> str:
    """Hash `text` as UTF-8. Half of a surrogate pair, as in an odd file name, is accepted."""
    return hash_bytes(text.encode(errors="surrogatepass"))


def hash_values(*values: object) -> str:
    """Hash JSON values. The order of an object's keys makes no difference."""
    return hash_text(json.dumps(values, sort_keys=True))


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(path: Path | str) -> str:
    """Return text that changes when the file is written, without reading it. Empty if missing."""
    try:
        status = os.stat(path)  # noqa: PTH116 - callers that walk a folder have plain strings
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
