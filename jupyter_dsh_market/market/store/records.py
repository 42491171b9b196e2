"""The records in the state and the lock file. People and merges edit both, so they are checked."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from ...system.hashing import hash_values
from ..results import PluginView, Problem

COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?\Z")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def _check_commit(commit: str) -> None:
    if commit and not COMMIT.match(commit):
        raise ValueError(f"{commit!r} is not a full commit")


class Source(Struct, frozen=True, omit_defaults=True):
    """A git repository, a folder or the bundled starter that offers plugins."""

    kind: Literal["git", "folder", "bundled"]
    url: str
    ref: str = ""
    commit: str = ""
    former: str = ""
    """Its URL before `source edit` last changed it. A lock's pins from that URL still match it."""

    def __post_init__(self) -> None:
        _check_commit(self.commit)


STARTER = Source("bundled", "bundled:starter")


class Pin(Struct, frozen=True, omit_defaults=True):
    """Says where a plugin's files come from. The commit and the hash say exactly which files."""

    kind: Literal["git", "archive", "npm", "bundled", "folder"]
    name: str
    url: str = ""
    package: str = ""
    ref: str = ""
    """A git branch or tag, or an npm version."""
    commit: str = ""
    """A git commit, or the SHA-256 of an archive, an npm tarball or a bundled plugin."""
    folder: str = ""
    sparse: bool = False
    """Whether only `folder` is fetched."""
    hash: str = ""
    """The hash of its files. It is empty for a live folder, or while a submodule is missing."""
    entry: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if re.search(r"\A/|[\\:\x00-\x1f]|(?:\A|/)\.\.(?:/|\Z)|[^/]{256}", self.folder):
            raise ValueError(f"the folder {self.folder!r} is not a path inside its repository")
        _check_commit(self.commit)

    @property
    def address(self) -> str:
        """The URL that the administrator's `allowed_urls` are matched against."""
        if self.kind != "npm":
            return self.url
        return f"{self.url.rstrip('/')}/{self.package}" if self.url else f"npm:{self.package}"

    @property
    def content_id(self) -> str:
        """A hash that identifies all that the plugin can reach, whichever mirror served it.

        Trust grants store this value, so the way it is computed must not change.
        """
        place = self.url if self.kind == "folder" else self.commit
        return hash_values(self.kind, self.name, place, self.folder, self.sparse, self.entry)


class Choice(Struct, frozen=True, omit_defaults=True):
    """What the user decided about a plugin, whichever pin it is at."""

    enabled: bool = True
    components: dict[str, bool] = {}
    options: dict[str, Any] = {}
    disabled_in: str = ""
    """The project in which it was disabled. `lock` drops its pin only in that project."""
    whole: bool | None = None
    """False if single skills were installed, so that only what `components` turns on is on. True
    if the user asked for all of a plugin of which a project's lock has single skills."""


@dataclass(frozen=True)
class Offers:
    """What one source offers. Its plugins and their pins are keyed by name."""

    description: str = ""
    plugins: Mapping[str, PluginView] = field(default_factory=dict)
    pins: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    renames: Mapping[str, str | None] = field(default_factory=dict)
    diagnostics: Sequence[Problem] = ()
    revision: str = ""

    def pin(self, name: str) -> Pin | None:
        return Pin(**self.pins[name]) if name in self.pins else None

    def among(self, ids: Iterable[str]) -> list[PluginView]:
        named = ((id, self.plugins.get(id.rpartition("@")[0])) for id in ids)
        return [view for id, view in named if view and view.id == id]

    def renamed(self, name: str) -> str | None:
        """Return the current name of a plugin, or None if it was withdrawn."""
        return name if name in self.plugins else self.renames.get(name, name)


def check_text(where: str, *values: object) -> None:
    """Raise ValueError if a string holds a character that no path or argument can hold."""
    if any(isinstance(value, str) and _NOT_TEXT.search(value) for value in values):
        raise ValueError(f"{where} holds a character that is not text")
