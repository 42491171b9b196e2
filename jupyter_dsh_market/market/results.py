"""What the market's operations return. `to_json()` is what `--json` and the REST API give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import to_builtins

Problem = Mapping[str, str]
"""A diagnostic: `path`, `message`, `remedy` and `severity`."""


class View:
    """The base of every result. Results are frozen dataclasses."""

    def to_json(self) -> dict[str, Any]:
        """Return the result as JSON values, in the shape that `--json` prints."""
        fields = to_builtins(self).items()
        return {name: list(value) if isinstance(value, tuple) else value for name, value in fields}


@dataclass(frozen=True)
class SourceView(View):
    id: str
    kind: Literal["git", "folder", "bundled"]
    url: str
    ref: str
    commit: str
    description: str
    plugins: int
    installed: int
    updates: int
    managed: bool
    """Seeded by the administrator, so it cannot be edited or removed."""
    diagnostics: Sequence[Problem]
    changed: bool = False
    """Whether the operation that returned this view changed what is on offer."""
    error: str = ""
    """Why it could not be refreshed."""


@dataclass(frozen=True)
class PluginView(View):
    id: str
    name: str
    source: str
    description: str = ""
    title: str = ""
    version: str = ""
    author: str = ""
    category: str = ""
    dialect: str = ""
    installable: bool = True
    installed: bool = False
    enabled: bool = False
    trusted: bool = False
    commit: str | None = None
    """The pin if installed, else what is on offer. None for a live folder or a moving ref."""
    components: Mapping[str, Sequence[str]] | None = None
    """None for a remote entry that has not been fetched."""
    diagnostics: Sequence[Problem] = field(default_factory=list)
    tokens: int | None = None
    """An estimate of what listing its components to the model costs."""
    remote: bool = False
    needs_trust: bool = False
    """It holds something that runs or connects."""
    configurable: bool = False
    update_available: bool = False
    project: bool = False
    """Pinned by this project's `dsh.lock`."""
    managed: bool = False
    """Installed for everyone by the administrator."""
    matches: Sequence[str] = field(default_factory=list)
    """In a search result, its components that match."""


@dataclass(frozen=True)
class ComponentView(View):
    key: str
    """`kind/name`. `plugin-id:key` names exactly this component to `enable` and `disable`."""
    kind: str
    name: str
    description: str
    """For a hook or a server, what it runs or connects to."""
    path: str
    tokens: int
    body_tokens: int
    """What loading it adds."""
    enabled: bool


@dataclass(frozen=True)
class PluginDetail(PluginView):
    namespace: str = ""
    """The first part of its components' names."""
    url: str = ""
    folder: str = ""
    root: str = ""
    """Where its files are on this machine."""
    homepage: str = ""
    license: str = ""
    keywords: Sequence[str] = field(default_factory=list)
    dependencies: Sequence[str] = field(default_factory=list)
    previous_commit: str | None = None
    """Where `rollback` would take it."""
    runs: Sequence[str] = field(default_factory=list)
    """What waits for trust."""
    previews: tuple[ComponentView, ...] = ()


@dataclass(frozen=True)
class Page(View):
    plugins: tuple[PluginView, ...]
    total: int
    """How many match, on all pages."""
    offset: int
    counts: Mapping[str, int]
    """`all`, `installed` and `updates`, under every filter but the tab."""
    categories: Mapping[str, int]
    """Under every filter but the category."""


@dataclass(frozen=True)
class TrustRequest(View):
    id: str
    """A plugin's id, or `project`."""
    digest: str
    """Of what is shown. Pass it to `trust`, which refuses if the content has changed since."""
    lines: Sequence[str]
    trusted: bool


@dataclass(frozen=True)
class OptionForm(View):
    id: str
    schema: Mapping[str, Any]
    """The JSON Schema of a flat object. Sensitive options are `writeOnly`."""
    values: Mapping[str, Any]
    """Without the sensitive ones."""
    stored: Sequence[str]
    """The sensitive options that have a value."""
    missing: Sequence[str]
    """The required options that have none."""


@dataclass(frozen=True)
class Change(View):
    kind: str
    name: str
    change: Literal["added", "removed", "changed"]
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Update(View):
    id: str
    status: Literal["current", "available", "updated", "held", "failed"]
    """`held`: it is trusted and the update was not, so it stays at its pin."""
    old_commit: str = ""
    new_commit: str = ""
    old_version: str = ""
    new_version: str = ""
    changes: tuple[Change, ...] = ()
    """Hooks and servers first, then text components, then other files."""
    diff: str = ""
    needs_trust: bool = False
    runs: Sequence[str] = field(default_factory=list)
    """Everything that the new content runs or connects to."""
    digest: str = ""
    """Of the new content."""
    message: str = ""


@dataclass(frozen=True)
class Outcome(View):
    """What `lock`, `sync` or `import` did with one plugin or source."""

    id: str
    status: str
    commit: str = ""
    message: str = ""


@dataclass(frozen=True)
class Freed(View):
    checkouts: int
    bytes: int
