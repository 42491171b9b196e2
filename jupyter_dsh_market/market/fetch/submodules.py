"""Checks out a repository with its submodules, and records those that could not be fetched."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ...errors import DshError
from ...system.files import replace_file
from ...system.hashing import hash_values
from ..store.content_hash import flag_vendored
from ..store.records import Pin
from ..store.store import Store
from ..store.urls import public_url
from .remote import RemoteRepository

DEPTH = 3


@dataclass(frozen=True)
class MissingSubmodule:
    path: str
    """Its path from the top of the checkout."""
    url: str
    commit: str
    depth: int
    cause: str = ""


def check_out(
    store: Store, pin: Pin, scratch: Path, tree: Path, at: str = "", depth: int = 0
) -> tuple[str, list[MissingSubmodule]]:
    """Write the pin's files to `tree / at`. Return the commit and the missing submodules."""
    remote = RemoteRepository(store, pin.url, scratch, tree / at)
    commit = remote.check_out(pin.ref, pin.commit, pin.folder if pin.sparse else "")
    flag_vendored(remote.vendored())
    missing = []
    for path, url, sha in remote.submodules() if depth < DEPTH else ():
        wanted = MissingSubmodule(Path(at, path).as_posix(), url, sha, depth + 1)
        missing += check_out_submodule(store, wanted, scratch, tree)
    return commit, missing


def check_out_submodule(
    store: Store, wanted: MissingSubmodule, scratch: Path, tree: Path
) -> list[MissingSubmodule]:
    """Fetch a submodule. Return what is still missing: itself, some of its own, or nothing."""
    place = public_url(wanted.url), wanted.commit
    if place not in store.unreachable:
        pin = Pin("git", wanted.path, wanted.url, commit=wanted.commit)
        own = scratch / hash_values(wanted.path)[:8]
        try:
            return check_out(store, pin, own, tree, wanted.path, wanted.depth)[1]
        except DshError as error:
            store.job.check()
            store.unreachable[place] = error
    return [replace(wanted, url=place[0], cause=store.unreachable[place].cause)]


def read_missing(tree: Path, folder: str = "") -> list[MissingSubmodule]:
    """Return the missing submodules that a plugin in `folder` holds, lies in, or links to."""
    record = missing_file(tree)
    if not record.is_file():
        return []
    found = [MissingSubmodule(**one) for one in json.loads(record.read_bytes())]
    if not folder:
        return found
    top = tree.resolve()
    links = (
        Path(os.path.realpath(path)) for path in (top / folder).rglob("*") if path.is_symlink()
    )
    reached = [top / folder, *(link for link in links if link.is_relative_to(top))]
    return [
        submodule
        for submodule in found
        if any(
            (top / submodule.path).is_relative_to(p) or p.is_relative_to(top / submodule.path)
            for p in reached
        )
    ]


def write_missing(tree: Path, missing: list[MissingSubmodule]) -> None:
    if missing:
        replace_file(missing_file(tree), json.dumps(list(map(asdict, missing))))
    else:
        missing_file(tree).unlink(missing_ok=True)


def missing_file(tree: Path) -> Path:
    return tree.with_name("gaps.json")


def incomplete_error(missing: list[MissingSubmodule]) -> DshError:
    return DshError(
        " ".join(
            f"Its submodule {submodule.path} is missing. {submodule.cause}" for submodule in missing
        ),
        "Try again once that repository can be reached.",
    )
