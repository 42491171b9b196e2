"""Remote entries that are not in git: a zip at a URL, and an npm package."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import urllib.request
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...errors import DshError
from ...system.secrets import redact
from ..store.records import Pin
from ..store.store import Store
from .progress import watch, without_model_keys
from .unpacking import LIMIT, check_size, unpack

# npm takes anything else for a path or a repository, whose `prepare` script it would run.
_PACKAGE = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*@(?:[\w^~<>=*][\w^~<>=*|. +-]*)\Z", re.ASCII)
_TARBALL = re.compile(r"\.(?:tgz|tar|tar\.gz)\Z", re.IGNORECASE)
_REMEDIES = {
    r"Error 4(04|10)|E404|ETARGET": "It is not there. `source refresh` may bring a newer entry.",
    r"Error 40[13]|E40[13]|ENEEDAUTH": "It needs a login. Ask the source's author for access.",
    "": "Check your connection, then try again.",
}


def fetch_archive(store: Store, pin: Pin, scratch: Path, tree: Path) -> Pin:
    file = scratch / "archive"
    _download(store, pin, file)
    return _unpack(pin, file, tree)


def fetch_package(store: Store, pin: Pin, scratch: Path, tree: Path) -> Pin:
    """npm does the download, so the user's registry, proxy and tokens apply."""
    spec = f"{pin.package}@{pin.ref or 'latest'}"
    if not _PACKAGE.match(spec) or _TARBALL.search(spec):
        raise DshError(f"{spec!r} is not a package of a registry.", "Tell the source's author.")
    if not (npm := shutil.which("npm")):
        raise DshError(f"{pin.name} is an npm package, and npm was not found.", "Install Node.js.")
    command = [npm, "pack", spec, "--json", "--ignore-scripts", "--no-update-notifier"]
    command += [f"--cache={scratch / 'cache'}", "--loglevel=http"]
    if pin.url:
        scope = f"{pin.package.partition('/')[0]}:" if pin.package.startswith("@") else ""
        command.append(f"--{scope}registry={pin.url}")
    store.job.report(f"{pin.name}: asking npm")
    with subprocess.Popen(
        command,
        cwd=scratch,
        env=os.environ | without_model_keys(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            patience = store.settings.fetch_timeout
            ended = watch(process, store.job, patience, lambda line: line.startswith("npm http"))
        except TimeoutError:
            raise _failed(spec, f"npm made no progress for {patience:g} s, the limit") from None
    if ended.status:
        raise _failed(spec, " ".join(ended.errors[:2]))
    version = json.loads(ended.output)[0]["version"]
    return _unpack(replace(pin, ref=version), next(scratch.glob("*.tgz")), tree)


def _download(store: Store, pin: Pin, file: Path) -> None:
    def check(url: str) -> None:
        parts = urlsplit(url)
        loopback = parts.hostname in ("localhost", "127.0.0.1", "::1")
        if parts.scheme != "https" and not (parts.scheme == "http" and loopback):
            raise DshError(f"The archive of {pin.name} is not at an https URL.", "Tell its author.")
        store.settings.check_url(url)

    class Redirects(urllib.request.HTTPRedirectHandler):
        def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
            check(arguments[-1])
            return super().redirect_request(*arguments)

    with file.open("wb") as out:
        try:
            check(pin.url)
            opener = urllib.request.build_opener(Redirects)
            with opener.open(pin.url, timeout=store.settings.fetch_timeout) as reply:
                total = reply.length or 0
                while max(total, out.tell()) <= LIMIT and (block := reply.read1(1 << 16)):
                    store.job.check()
                    out.write(block)
                    done = out.tell() / total if total else None
                    store.job.report(f"{pin.name}: downloading", done)
        except (OSError, HTTPException, ValueError) as error:
            raise _failed(pin.url.partition("?")[0], str(error)) from error
        check_size(pin.name, [max(total, out.tell())])
        if out.tell() < total:
            raise _failed(
                pin.url.partition("?")[0], f"it stopped at byte {out.tell():,} of {total:,}"
            )


def _unpack(pin: Pin, file: Path, tree: Path) -> Pin:
    with file.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    if pin.commit and found != pin.commit:
        raise DshError(
            f"The archive of {pin.name} has SHA-256 {found}, where {pin.commit} was expected.",
            "It was changed after it was published. Nothing of it was kept.",
        )
    unpacked = unpack(pin.name, file)
    tree.rmdir()
    unpacked.rename(tree)
    return replace(pin, commit=found)


def _failed(what: str, reason: str) -> DshError:
    remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, reason))
    return DshError(redact(f"Could not fetch {what}: {reason}"), remedy)
