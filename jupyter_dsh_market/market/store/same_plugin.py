"""Tells whether two pins are the same plugin. Ids cannot tell, as each user names their sources."""

import re
from functools import lru_cache
from pathlib import Path

from ...errors import DshError
from ...remedies import advice
from .lockfile import LockEntry
from .records import Pin, Source
from .urls import repository

_TRANSPORT = re.compile(r"\A(?:(?:https?|ssh|git)://(?:[^/@]*@)?|[\w.-]+@)([^/:]+)[/:]", re.I)


def same_repository(url: str, other: str) -> bool:
    """Return whether the URLs name one repository, even if one uses HTTPS and the other SSH."""
    return url == other or _without_transport(url) == _without_transport(other)


def same_place(pin: Pin, other: Pin) -> bool:
    if (pin.kind, pin.package) != (other.kind, other.package):
        return False
    if pin.kind == "folder":
        return Path(pin.url, pin.folder) == Path(other.url, other.folder)
    return same_repository(pin.url, other.url)


def same_listing(entry: LockEntry, other: LockEntry) -> bool:
    """Return whether two entries come from one marketplace. Live folders never match."""
    if "folder" in (entry.pin.kind, other.pin.kind):
        return False
    return same_repository(entry.source or entry.pin.address, other.source or other.pin.address)


def no_source_error(entry: LockEntry) -> DshError:
    url, name = entry.source or entry.pin.address, entry.pin.name
    is_addable = entry.source or entry.pin.kind in ("git", "bundled")
    ref = f" --ref {entry.pin.ref}" if entry.pin.ref and not entry.source else ""
    adding = f"`source add {url}{ref}`" if is_addable else "Add the source that lists it"
    return DshError(
        f"dsh.lock pins {name} from {url}, and none of your sources offers it from there.",
        advice(
            f"{adding}, then try again. To take it from elsewhere, "
            f"`uninstall {name} --project` and then `install {name}@SOURCE --project`.",
            view="Add the source that lists it, then try again.",
        ),
    )


def is_listed_by(entry: LockEntry, source: Source) -> bool:
    if entry.pin.kind == "folder":
        root = Path(entry.pin.url, entry.pin.folder)
        places = filter(None, (source.url, source.former))
        return source.kind == "folder" and any(map(root.is_relative_to, places))
    wanted = entry.source or entry.pin.url
    return same_repository(wanted, source.url) or (
        bool(source.former) and same_repository(wanted, source.former)
    )


def is_pin_of(entry: LockEntry, pin: Pin, source: Source | None) -> bool:
    """Return whether the entry is any version of the plugin that `source` offered as `pin`."""
    if entry.pin.name != pin.name:
        return False
    if source is None or entry.pin.kind == "folder":
        return same_place(entry.pin, pin)
    return same_place(entry.pin, pin) or is_listed_by(entry, source)


@lru_cache(maxsize=1024)
def _without_transport(url: str) -> str:
    return _TRANSPORT.sub(lambda found: f"{found[1].lower()}/", repository(url))
