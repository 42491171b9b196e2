"""What the state and the lock file hold. People and merges edit both, so both are checked."""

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
    kind: Literal["git", "folder", "bundled"]
    url: str
    ref: str = ""
    commit: str = ""
    former: str = ""
    """Its URL before `source edit` last changed that. A lock's pins from there follow it."""

    def __post_init__(self) -> None:
        _check_commit(self.commit)


STARTER = Source("bundled", "bundled:starter")


class Pin(Struct, frozen=True, omit_defaults=True):
    """Where a plugin's files come from. With a commit and a hash, exactly which files."""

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
    """Only `folder` is fetched."""
    hash: str = ""
    """Empty for a live folder, and for a plugin that was installed with a submodule missing."""
    entry: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if re.search(r"\A/|[\\:\x00-\x1f]|(?:\A|/)\.\.(?:/|\Z)|[^/]{256}", self.folder):
            raise ValueError(f"the folder {self.folder!r} is not a path inside its repository")
        _check_commit(self.commit)

    @property
    def address(self) -> str:
        """What the administrator's allow-list is matched against."""
        if self.kind != "npm":
            return self.url
        return f"{self.url.rstrip('/')}/{self.package}" if self.url else f"npm:{self.package}"

    @property
    def content(self) -> str:
        """Names all that the plugin can reach in its checkout, whichever mirror served it."""
        place = self.url if self.kind == "folder" else self.commit
        return hash_values(self.kind, self.name, place, self.folder, self.sparse, self.entry)


class Choice(Struct, frozen=True, omit_defaults=True):
    """What the user decided about a plugin, whichever pin it is at."""

    enabled: bool = True
    components: dict[str, bool] = {}
    options: dict[str, Any] = {}
    disabled_in: str = ""
    """The project in which it was disabled. Only there does `lock` drop its pin."""


@dataclass(frozen=True)
class Offers:
    """Plugins and pins are by name."""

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
        """What `name` is called now, or None if it was withdrawn."""
        return name if name in self.plugins else self.renames.get(name, name)


def check_text(where: str, *values: object) -> None:
    """Raise ValueError if a string holds a character that no path or argument can hold."""
    if any(isinstance(value, str) and _NOT_TEXT.search(value) for value in values):
        raise ValueError(f"{where} holds a character that is not text")
