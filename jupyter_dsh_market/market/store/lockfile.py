"""Parses and formats `dsh.lock`, which holds a project's pins in a portable form."""

import re
from collections.abc import Mapping
from os.path import realpath
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import Struct, convert, to_builtins
from msgspec.structs import astuple, replace

from ...errors import DshError
from ...system.secrets import is_secret_name
from .records import Pin, check_text
from .urls import public_url

LOCK_NAME = "dsh.lock"
_HASH = re.compile(r"sha256:[0-9a-f]{64}\Z")


class LockEntry(Struct, frozen=True):
    """One plugin in a lock file."""

    pin: Pin
    source: str = ""
    """The repository of the marketplace that lists it, where that is not the pin's own."""
    disabled: tuple[str, ...] = ()
    """The components that were switched off when it was locked."""
    only: tuple[str, ...] = ()
    """The components that are on, if single skills were installed and not the whole plugin."""
    files: dict[str, str] = {}
    """The hash of each file of a live folder, so that a mismatch can name what differs."""
    bundles: dict[str, str] = {}
    """The SHA-256 of each MCP bundle at a URL, by the name of its server."""


class _LockFile(Struct):
    plugins: dict[str, Any] = {}


def parse_lock(data: Mapping[str, Any], project: Path) -> dict[str, LockEntry]:
    """Return the entries by id. Raise ValueError, naming the plugin, if one is invalid."""
    found = {}
    for id, entry in sorted(convert(data, _LockFile).plugins.items()):
        try:
            found[id] = _parse_entry(id, entry, project)
        except ValueError as error:
            raise ValueError(f"in {id}, {error}") from error
    return found


def dump_lock(plugins: Mapping[str, LockEntry]) -> dict[str, Any]:
    return {id: _dump_entry(plugins[id]) for id in sorted(plugins)}


def check_portable(pin: Pin, project: Path) -> None:
    """Refuse a pin that a colleague could not fetch, or should not see."""
    if pin.kind == "folder":
        if not Path(pin.url, pin.folder).is_relative_to(project):
            raise DshError(
                f"It is read live from {Path(pin.url, pin.folder)}, outside the project, "
                "so nobody else could restore it.",
                "Move it into the project, install it from a git URL, or uninstall it.",
            )
    elif pin.url.lower().startswith("file:"):
        if _is_in_home(Path(unquote(urlsplit(pin.url).path))):
            raise DshError(
                "It comes from a repository in your home, which nobody else can fetch.",
                "Push it to a server, then use `source edit` and `update`; or disable it.",
            )
    elif any(_is_credential(name) for name, _ in parse_qsl(pin.url.partition("?")[2])):
        raise DshError("Its URL holds a credential.", "Disable it, then lock again.")


def _is_in_home(path: Path) -> bool:
    """Compare both the given and the real paths, since either one may be a link."""
    homes = (Path.home(), Path(realpath(Path.home())))
    return any(one.is_relative_to(home) for one in (path, Path(realpath(path))) for home in homes)


def _is_credential(parameter: str) -> bool:
    name = parameter.replace("-", "_").lower()
    return is_secret_name(name) or name.endswith(("sig", "signature"))


def _parse_entry(id: str, entry: object, project: Path) -> LockEntry:
    values = convert(entry, dict[str, Any])
    name, _, source = id.rpartition("@")
    if not name or not source:
        raise ValueError("the id is not name@source")
    # The file has the fields of a pin and of its entry side by side.
    pin = convert(values | {"name": name}, Pin)
    locked = convert(values | {"pin": pin}, LockEntry)
    check_text("the entry", *astuple(pin), locked.source, *locked.disabled, *locked.only)
    if not _HASH.match(pin.hash):
        raise ValueError("the hash is missing or is not a SHA-256")
    if any(url != public_url(url) for url in (pin.url, locked.source)):
        raise ValueError("the URL holds a credential")
    if pin.kind == "folder":
        pin = replace(pin, url=str(project), commit="")
    elif not pin.commit:
        raise ValueError("the commit is missing")
    return replace(locked, pin=pin)


def _dump_entry(locked: LockEntry) -> dict[str, Any]:
    pin = replace(locked.pin, url="") if locked.pin.kind == "folder" else locked.pin
    entry: dict[str, Any] = to_builtins(pin)
    del entry["name"]
    more = {
        "source": locked.source,
        "disabled": sorted(locked.disabled),
        "only": sorted(locked.only),
        "files": dict(sorted(locked.files.items())),
        "bundles": dict(sorted(locked.bundles.items())),
    }
    return entry | {key: value for key, value in more.items() if value}
