"""A repository with its submodules. One that cannot be fetched is a gap, to be filled later."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ...errors import DshError
from ...system.files import replace_file
from ...system.hashing import hash_values
from ..store.content_hash import mark_shipped
from ..store.records import Pin
from ..store.store import Store
from ..store.urls import public_url
from .remote import Remote

DEPTH = 3


@dataclass(frozen=True)
class Gap:
    path: str
    """From the top of the checkout."""
    url: str
    commit: str
    depth: int
    cause: str = ""


def check_out(
    store: Store, pin: Pin, scratch: Path, tree: Path, at: str = "", depth: int = 0
) -> tuple[str, list[Gap]]:
    """Write the pin's files at `at` under `tree`. Gives the commit, and what is missing."""
    remote = Remote(store, pin.url, scratch, tree / at)
    commit = remote.check_out(pin.ref, pin.commit, pin.folder if pin.sparse else "")
    mark_shipped(remote.vendored())
    missing = []
    for path, url, sha in remote.submodules() if depth < DEPTH else ():
        wanted = Gap(Path(at, path).as_posix(), url, sha, depth + 1)
        missing += check_out_inner(store, wanted, scratch, tree)
    return commit, missing


def check_out_inner(store: Store, wanted: Gap, scratch: Path, tree: Path) -> list[Gap]:
    """Gives what is still missing: this submodule, some of its own, or nothing."""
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


def read_gaps(tree: Path, folder: str = "") -> list[Gap]:
    """Those that a plugin in `folder` would hold, be part of, or link to."""
    record = record_of(tree)
    if not record.is_file():
        return []
    found = [Gap(**one) for one in json.loads(record.read_bytes())]
    if not folder:
        return found
    top = tree.resolve()
    links = (
        Path(os.path.realpath(path)) for path in (top / folder).rglob("*") if path.is_symlink()
    )
    reached = [top / folder, *(link for link in links if link.is_relative_to(top))]
    return [
        gap
        for gap in found
        if any(
            (top / gap.path).is_relative_to(p) or p.is_relative_to(top / gap.path) for p in reached
        )
    ]


def write_gaps(tree: Path, gaps: list[Gap]) -> None:
    if gaps:
        replace_file(record_of(tree), json.dumps(list(map(asdict, gaps))))
    else:
        record_of(tree).unlink(missing_ok=True)


def record_of(tree: Path) -> Path:
    return tree.with_name("gaps.json")


def incomplete(gaps: list[Gap]) -> DshError:
    return DshError(
        " ".join(f"Its submodule {gap.path} is missing. {gap.cause}" for gap in gaps),
        "Try again once that repository can be reached.",
    )
