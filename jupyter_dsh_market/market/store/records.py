"""What the state and the lock file hold. People and merges edit both, so both are checked."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache, cached_property
from typing import Any, Literal, TypeVar, get_args, get_origin

from .content_hash import digest

Record = TypeVar("Record")

COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?\Z")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def _check_commit(commit: str) -> None:
    if commit and not COMMIT.match(commit):
        raise ValueError(f"{commit!r} is not a full commit")


@dataclass(frozen=True)
class Source:
    kind: Literal["git", "folder", "bundled"]
    url: str
    ref: str = ""
    commit: str = ""
    former: str = ""
    """Its URL before `source edit` last changed that. A lock's pins from there follow it."""

    def __post_init__(self) -> None:
        _check_commit(self.commit)


STARTER = Source("bundled", "bundled:starter")


@dataclass(frozen=True)
class Pin:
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
    entry: Mapping[str, Any] = field(default_factory=dict)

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

    @cached_property
    def content(self) -> str:
        """Names all that the plugin can reach in its checkout, whichever mirror served it."""
        place = self.url if self.kind == "folder" else self.commit
        return digest(self.kind, self.name, place, self.folder, self.sparse, self.entry)


@dataclass(frozen=True)
class Choice:
    """What the user decided about a plugin, whichever pin it is at."""

    enabled: bool = True
    components: Mapping[str, bool] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    disabled_in: str = ""
    """The project in which it was disabled. Only there does `lock` drop its pin."""


def plain(record: Any) -> dict[str, Any]:
    """A flat record as JSON, without the fields that have their default."""
    kind: Any = type(record)
    own = vars(record)
    return {name: own[name] for name, usual, _, _ in _fields(kind) if own[name] != usual}


def checked(kind: type[Record], data: object) -> Record:
    """The inverse of `plain`. Raises ValueError for any other shape."""
    values = typed(data, dict, "an entry")
    known = {}
    for name, usual, shape, choices in _fields(kind):  # type: ignore[arg-type]
        if name not in values:
            if usual is MISSING:
                raise ValueError(f"an entry has no {name!r}")
        elif shape is not Literal:
            known[name] = typed(values[name], shape, repr(name))
        elif values[name] in choices:
            known[name] = values[name]
        else:
            raise ValueError(f"{values[name]!r} is not a known {name}")
    return kind(**known)


def typed(value: Any, kind: Any, what: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{what} has the wrong type")
    if kind is str and _UNWRITABLE.search(value):
        raise ValueError(f"{what} holds a character that is not text")
    return value


@cache
def _fields(kind: Any) -> list[tuple[str, Any, Any, tuple[Any, ...]]]:
    """Each field's name, default and type, and the arguments of that type."""
    return [
        (
            spec.name,
            spec.default if spec.default_factory is MISSING else spec.default_factory(),
            get_origin(spec.type) or spec.type,
            get_args(spec.type),
        )
        for spec in fields(kind)
    ]
