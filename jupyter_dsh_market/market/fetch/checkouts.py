"""Checkouts: immutable, one for each repository and commit, staged and then renamed in."""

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
from ...system.files import locked, writing
from ...system.hashing import hash_values
from ..store.content_hash import LITTER, Files, mark_shipped
from ..store.records import Pin, Source
from ..store.store import Store
from ..store.urls import repository
from .remote import Remote
from .submodules import (
    Gap,
    check_out,
    check_out_inner,
    incomplete,
    read_gaps,
    record_of,
    write_gaps,
)

STARTER_ROOT = Path(__file__).parents[2] / "starter"

_fetching: defaultdict[str, RLock] = defaultdict(RLock)


def source_pin(source: Source) -> Pin:
    return Pin("git", "", source.url, ref=source.ref, commit=source.commit)


def checkout_name(pin: Pin) -> str:
    return _name(pin.kind, pin.url, pin.package, pin.commit, pin.folder if pin.sparse else "")


@lru_cache(maxsize=1024)  # it is asked several times for each plugin that is listed or loaded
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
    """The plugin's folder must exist, and must not be a link out of its source."""
    root = confine(tree, pin.folder)
    if not root.is_dir():
        place = root if pin.kind == "folder" else f"{pin.folder!r} in {pin.address}"
        raise DshError(
            f"There is no folder {place}, where {pin.name} should be.",
            "Mend the path in its entry or in dsh.lock, or put the folder back.",
        )
    return Files(root, tree)


def fetch(store: Store, pin: Pin) -> Pin:
    """Make the pin's checkout present. A pin without a commit gets the one that was fetched."""
    if pin.kind == "folder":
        return pin
    with _fetching[checkout_name(pin)]:
        pin = pin if pin.commit and is_present(store, pin) else _download(store, pin)
        fill_gaps(store, pin)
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
        fill_gaps(store, pin)
        if is_intact(store, pin):
            return
        if missing := gaps(store, pin):
            raise incomplete(missing)
        try:
            _download(store, pin, repair=True)
        except DshError as error:
            store.job.check()
            if isinstance(error, MismatchError) or not root_of(store, pin).is_dir():
                raise
            found = mismatch(pin, files_of(store, pin).content_hash())
            raise DshError(f"{found.cause} {error.cause}", found.remedy) from error


def has_moved(store: Store, source: Source) -> bool:
    if source.ref == source.commit:
        return False
    with staging(store) as stage:
        remote = Remote(store, source.url, stage / "scratch", stage)
        return not remote.advertises(source.ref, source.commit)


def gaps(store: Store, pin: Pin) -> list[Gap]:
    """The plugin's submodules that could not be fetched."""
    return read_gaps(tree_of(store, pin), pin.folder) if pin.kind == "git" else []


def gap_faults(store: Store, pin: Pin) -> list[Diagnostic]:
    remedy = "`source refresh` and `install` try it again."
    return [
        Diagnostic(gap.path, f"This submodule is missing. {gap.cause}", remedy)
        for gap in gaps(store, pin)
    ]


def fill_gaps(store: Store, pin: Pin) -> bool:
    """Try the missing submodules again. Gives whether any came."""
    tree, filled = tree_of(store, pin), False
    for gap in gaps(store, pin):
        with staging(store) as stage:
            fetched = stage / "files" / gap.path
            fetched.mkdir(parents=True)
            left = check_out_inner(store, gap, stage, stage / "files")
            if any(one.path == gap.path for one in left):
                continue
            filled = True
            with locked(record_of(tree)):
                if gap in (known := read_gaps(tree)):  # otherwise another process was first
                    remove_tree(tree / gap.path)
                    fetched.rename(tree / gap.path)
                    write_gaps(tree, [one for one in known if one != gap] + left)
    return filled


class MismatchError(DshError):
    """Files are not the ones that their hash promises."""


def mismatch(pin: Pin, found: str) -> MismatchError:
    return MismatchError(
        f"The content hash of {pin.name} is {found[:19]}…, which does not match "
        f"the pinned {pin.hash[:19]}….",
        "The lock file or the stored copy was edited. Check the history of dsh.lock; "
        "`sync` or `install` fetches a damaged copy again.",
    )


@contextmanager
def staging(store: Store) -> Iterator[Path]:
    """A folder beside the checkouts, so that moving in or out of it is one rename."""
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
    store.settings.check_url(pin.address)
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
            missing = read_gaps(tree, pin.folder)
            raise incomplete(missing) if missing else mismatch(pin, found)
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
        write_gaps(tree, missing)
        return structs.replace(pin, commit=commit)
    if pin.kind == "bundled":
        return _fill_from_starter(pin, tree)
    from .archives import fetch_archive, fetch_package  # defers urllib, zipfile and tarfile

    pin = (fetch_archive if pin.kind == "archive" else fetch_package)(store, pin, scratch, tree)
    mark_shipped([Path(folder) for folder, _, _ in os.walk(tree)])
    return pin


def _fill_from_starter(pin: Pin, tree: Path) -> Pin:
    """A copy, so that upgrading this package changes what is on offer and not what is installed."""
    folder = STARTER_ROOT / pin.folder
    if Files(folder).content_hash() != f"sha256:{pin.commit}":
        raise DshError(
            f"The starter plugin {pin.name} was pinned from another release of this package.",
            f"Install that release, or move the pin: `update {pin.name} --project`.",
        )
    litter = shutil.ignore_patterns(*LITTER)
    shutil.copytree(folder, tree / pin.folder, ignore=litter, dirs_exist_ok=True)
    return pin
