"""Keeps one immutable checkout for each repository and commit.

Files are fetched into a staging folder and then renamed into place.
"""

from __future__ import annotations

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import RLock

from msgspec import structs

from ...errors import DshError
from ...formats.records import Diagnostic
from ...formats.text.paths import confine
from ...remedies import advice
from ...system.files import locked, writing
from ...system.hashing import hash_values
from ..store.content_hash import GENERATED, Files, flag_vendored
from ..store.records import Pin, Source
from ..store.store import Store
from ..store.urls import repository
from .remote import RemoteRepository
from .submodules import (
    MissingSubmodule,
    check_out,
    check_out_submodule,
    incomplete_error,
    missing_file,
    read_missing,
    write_missing,
)

STARTER_ROOT = Path(__file__).parents[2] / "starter"

_fetching: defaultdict[str, RLock] = defaultdict(RLock)


def source_pin(source: Source) -> Pin:
    return Pin("git", "", source.url, ref=source.ref, commit=source.commit)


def checkout_name(pin: Pin) -> str:
    return _name(pin.kind, pin.url, pin.package, pin.commit, pin.folder if pin.sparse else "")


@lru_cache(maxsize=1024)  # it is called several times for each plugin that is listed or loaded
def _name(kind: str, url: str, package: str, commit: str, only: str) -> str:
    return hash_values(kind, repository(url), package, commit, only)[:24]


def tree_of(store: Store, pin: Pin) -> Path:
    return (
        Path(pin.url) if pin.kind == "folder" else store.checkouts / f"{checkout_name(pin)}/files"
    )


def root_of(store: Store, pin: Pin) -> Path:
    return tree_of(store, pin) / pin.folder


def is_present(store: Store, pin: Pin) -> bool:
    return tree_of(store, pin).is_dir()


def files_of(store: Store, pin: Pin) -> Files:
    return _files_in(tree_of(store, pin), pin)


def _files_in(tree: Path, pin: Pin) -> Files:
    """Return the plugin's files. Its folder must exist, and must not link out of its source."""
    root = confine(tree, pin.folder)
    if not root.is_dir():
        place = root if pin.kind == "folder" else f"{pin.folder!r} in {pin.address}"
        raise DshError(
            f"There is no folder {place}, where {pin.name} should be.",
            "Fix the path in its entry or in dsh.lock, or put the folder back.",
        )
    return Files(root, tree)


def fetch(store: Store, pin: Pin) -> Pin:
    """Fetch the pin's checkout if it is missing. Return the pin, with the fetched commit."""
    if pin.kind == "folder":
        return pin
    with _fetching[checkout_name(pin)]:
        pin = pin if pin.commit and is_present(store, pin) else _download(store, pin)
        retry_submodules(store, pin)
    return pin


def is_intact(store: Store, pin: Pin) -> bool:
    try:
        files = files_of(store, pin)
    except DshError:
        return False
    identity = f"files {files.root}"
    return store.cache.get(identity, files.fingerprint(), files.content_hash, str) == pin.hash


def restore(store: Store, pin: Pin) -> None:
    """Make the pin's files present and equal to its hash, fetching them again if they differ."""
    with _fetching[checkout_name(pin)]:
        retry_submodules(store, pin)
        if is_intact(store, pin):
            return
        if missing := missing_submodules(store, pin):
            raise incomplete_error(missing)
        try:
            _download(store, pin, repair=True)
        except DshError as error:
            store.job.check()
            if isinstance(error, MismatchError) or not root_of(store, pin).is_dir():
                raise
            found = mismatch_error(pin, files_of(store, pin).content_hash())
            raise DshError(f"{found.cause} {error.cause}", found.remedy) from error


def has_moved(store: Store, source: Source) -> bool:
    if source.ref == source.commit:
        return False
    with staging(store) as stage:
        remote = RemoteRepository(store, source.url, stage / "scratch", stage)
        return not remote.advertises(source.ref, source.commit)


def missing_submodules(store: Store, pin: Pin) -> list[MissingSubmodule]:
    """Return the plugin's submodules that could not be fetched."""
    return read_missing(tree_of(store, pin), pin.folder) if pin.kind == "git" else []


def submodule_diagnostics(store: Store, pin: Pin) -> list[Diagnostic]:
    remedy = "It is tried again when you refresh the source or install the plugin."
    return [
        Diagnostic(submodule.path, f"This submodule is missing. {submodule.cause}", remedy)
        for submodule in missing_submodules(store, pin)
    ]


def retry_submodules(store: Store, pin: Pin) -> bool:
    """Try to fetch the missing submodules again. Return whether any arrived."""
    tree, filled = tree_of(store, pin), False
    for submodule in missing_submodules(store, pin):
        with staging(store) as stage:
            fetched = stage / "files" / submodule.path
            fetched.mkdir(parents=True)
            left = check_out_submodule(store, submodule, stage, stage / "files")
            if any(one.path == submodule.path for one in left):
                continue
            filled = True
            with locked(missing_file(tree)):
                if submodule in (
                    known := read_missing(tree)
                ):  # otherwise another process was first
                    remove_tree(tree / submodule.path)
                    fetched.rename(tree / submodule.path)
                    write_missing(tree, [one for one in known if one != submodule] + left)
    return filled


class MismatchError(DshError):
    """A plugin's files do not match its pinned hash."""


def mismatch_error(pin: Pin, found: str) -> MismatchError:
    return MismatchError(
        f"The content hash of {pin.name} is {found[:19]}…, which does not match "
        f"the pinned {pin.hash[:19]}….",
        "The lock file or the stored copy was edited. Check the history of dsh.lock; "
        + advice(
            "`sync` or `install` fetches a damaged copy again.",
            view="the Fetch button replaces a damaged copy.",
        ),
    )


@contextmanager
def staging(store: Store) -> Iterator[Path]:
    """Yield a temporary folder beside the checkouts, so that one rename moves files in or out."""
    stage = store.root / "staging" / os.urandom(8).hex()
    try:
        with writing(store.root):
            stage.mkdir(parents=True)
            yield stage
    finally:
        remove_tree(stage)


def remove_tree(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # Windows will not delete git's read-only packs
        for file in path.rglob("*"):
            if not file.is_symlink():
                file.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)


def _download(store: Store, pin: Pin, repair: bool = False) -> Pin:
    store.policy.check_url(pin.address)
    if (place := (checkout_name(pin), pin.ref)) in store.unreachable:
        raise store.unreachable[place]
    with staging(store) as stage:
        scratch, tree = stage / "scratch", stage / "checkout" / "files"
        scratch.mkdir()
        tree.mkdir(parents=True)
        try:
            pin = _fill(store, pin, scratch, tree)
        except DshError as error:
            store.unreachable[place] = error
            raise
        if repair and (found := _files_in(tree, pin).content_hash()) != pin.hash:
            missing = read_missing(tree, pin.folder)
            raise incomplete_error(missing) if missing else mismatch_error(pin, found)
        store.job.check()
        target = store.checkouts / checkout_name(pin)
        store.checkouts.mkdir(exist_ok=True)
        if target.exists() and not (is_intact if repair else is_present)(store, pin):
            target.rename(stage / "damaged")
        try:
            tree.parent.rename(target)
        except OSError:
            if not is_present(store, pin):  # otherwise another process was first
                raise
    return pin


def _fill(store: Store, pin: Pin, scratch: Path, tree: Path) -> Pin:
    if pin.kind == "git":
        commit, missing = check_out(store, pin, scratch, tree)
        write_missing(tree, missing)
        return structs.replace(pin, commit=commit)
    if pin.kind == "bundled":
        return _fill_from_starter(pin, tree)
    from .archives import fetch_archive, fetch_package  # defers urllib, zipfile and tarfile

    pin = (fetch_archive if pin.kind == "archive" else fetch_package)(store, pin, scratch, tree)
    flag_vendored([Path(folder) for folder, _, _ in os.walk(tree)])
    return pin


def _fill_from_starter(pin: Pin, tree: Path) -> Pin:
    """Copy a bundled plugin, so that upgrading this package does not change what is installed."""
    folder = STARTER_ROOT / pin.folder
    if Files(folder).content_hash() != f"sha256:{pin.commit}":
        raise DshError(
            f"The starter plugin {pin.name} was pinned from another release of this package.",
            advice(
                f"Install that release, or move the pin: `update {pin.name} --project`.",
                view="Install that release, or update the plugin.",
            ),
        )
    generated = shutil.ignore_patterns(*GENERATED)
    shutil.copytree(folder, tree / pin.folder, ignore=generated, dirs_exist_ok=True)
    return pin
