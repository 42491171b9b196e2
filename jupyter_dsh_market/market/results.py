"""The results of `Market`'s methods. `to_json()` gives what `--json` and the REST API return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from msgspec import to_builtins

Problem = Mapping[str, str]
"""A diagnostic, with the keys `path`, `message`, `remedy` and `severity`."""


class View:
    """The base of every result. Results are frozen dataclasses."""

    def to_json(self) -> dict[str, Any]:
        """Return the result as JSON values, in the shape that `--json` prints."""
        fields = to_builtins(self).items()
        return {name: list(value) if isinstance(value, tuple) else value for name, value in fields}


@dataclass(frozen=True)
class SourceView(View):
    """A source of plugins. `plugins`, `installed` and `updates` count its plugins."""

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
    """Whether the administrator added it, in which case it cannot be edited or removed."""
    diagnostics: Sequence[Problem]
    changed: bool = False
    """Whether the operation that returned this view changed what is on offer."""
    error: str = ""
    """Why it could not be refreshed."""


@dataclass(frozen=True)
class PinView(View):
    """One pin of an installed plugin: the user's own, or the one in the project's `dsh.lock`."""

    id: str
    """The plugin's id there. A lock may know the plugin under another source's name."""
    project: bool
    commit: str | None
    update_available: bool
    previous_commit: str | None
    """The commit before its last update. It is None if there was none, or after a rollback."""


@dataclass(frozen=True)
class PluginView(View):
    """A plugin as lists show it. Its `id` is `name@source`."""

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
    """The installed commit, else the offered one. It is None for a live folder or a branch."""
    components: Mapping[str, Sequence[str]] | None = None
    """The names of its components by kind, or None for a remote entry that is not fetched yet."""
    diagnostics: Sequence[Problem] = field(default_factory=list)
    tokens: int | None = None
    """An estimate of what listing its enabled components to the model costs."""
    remote: bool = False
    needs_trust: bool = False
    """Whether it holds anything that runs or connects."""
    configurable: bool = False
    update_available: bool = False
    project: bool = False
    """Whether this project's `dsh.lock` pins it."""
    managed: bool = False
    """Whether the administrator installed it for everyone."""
    matches: Sequence[str] = field(default_factory=list)
    """In a search result, the names of the components that match."""
    pins: tuple[PinView, ...] = ()
    """The project's pin and the user's own, where they exist. The one in effect comes first."""
    disabled: tuple[str, ...] = ()
    """Those of `components` that are switched off, as `kind/name`."""
    missing_options: tuple[str, ...] = ()
    """The required options that have no value."""
    needs_fetch: bool = False
    """Whether it is installed, but its files are missing from the store or damaged."""


@dataclass(frozen=True)
class ComponentView(View):
    """One skill, command, subagent, rule, hook event or server of a plugin."""

    key: str
    """This is `kind/name`. `enable` and `disable` take it as `plugin-id:key`."""
    kind: str
    name: str
    description: str
    """What it is for or, for a hook or a server, what it runs or connects to."""
    path: str
    tokens: int
    body_tokens: int
    """An estimate of the tokens that loading it adds."""
    enabled: bool
    missing: Sequence[str] = field(default_factory=list)
    """The packages and programs that a skill needs and this process's environment lacks."""


class LastEvaluation(TypedDict):
    """What the last finished `eval` of a plugin, or of one of its skills, found."""

    subject: str
    model: str
    date: str
    commit: str | None
    cases: int
    with_skill: float
    without_skill: float
    is_clear: bool
    """Whether the 95% interval of the difference leaves out zero."""


@dataclass(frozen=True)
class PluginDetail(PluginView):
    """A plugin with its components, as `Market.info` returns it."""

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
    """The commit that `rollback` would return it to."""
    runs: Sequence[str] = field(default_factory=list)
    """One line for each thing that needs trust before it runs."""
    previews: tuple[ComponentView, ...] = ()
    evaluation: LastEvaluation | None = None


@dataclass(frozen=True)
class Page(View):
    """One page of plugins, as `Market.browse` returns it."""

    plugins: tuple[PluginView, ...]
    total: int
    """How many plugins match, over all pages."""
    offset: int
    counts: Mapping[str, int]
    """How many plugins each tab holds under the other filters: `all`, `installed`, `updates`."""
    categories: Mapping[str, int]
    """How many plugins each category holds under the other filters."""
    unfetched: int = 0
    """How many remote entries the `component` filter left out because they are not fetched."""


@dataclass(frozen=True)
class TrustRequest(View):
    """What trusting a plugin or a project allows. `lines` says it in words, for review."""

    id: str
    """A plugin's id, or `project`."""
    digest: str
    """The hash of what is shown. Given it, `Market.trust` refuses content that has changed."""
    lines: Sequence[str]
    trusted: bool


@dataclass(frozen=True)
class OptionForm(View):
    """The options that a plugin asks its user for, and their values."""

    id: str
    schema: Mapping[str, Any]
    """The JSON Schema of a flat object. Sensitive options are `writeOnly`."""
    values: Mapping[str, Any]
    """The values of the options that are not sensitive."""
    stored: Sequence[str]
    """The sensitive options that have a value."""
    missing: Sequence[str]
    """The required options that have no value."""


@dataclass(frozen=True)
class Change(View):
    """One component or file that an update adds, removes or changes."""

    kind: str
    name: str
    change: Literal["added", "removed", "changed"]
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Update(View):
    """What `Market.update` did, or would do, with one plugin."""

    id: str
    status: Literal["current", "available", "updated", "held", "failed"]
    """`held` means that the new content was not trusted, so the plugin stays at its pin."""
    old_commit: str = ""
    new_commit: str = ""
    old_version: str = ""
    new_version: str = ""
    changes: tuple[Change, ...] = ()
    """Hooks and servers come first, then text components, then other files."""
    diff: str = ""
    needs_trust: bool = False
    runs: Sequence[str] = field(default_factory=list)
    """Everything that the new content runs or connects to."""
    digest: str = ""
    """The hash of the new content, as in `TrustRequest.digest`."""
    message: str = ""
    new_id: str = ""
    """The id that it has after the update, which differs from `id` if it was renamed."""


@dataclass(frozen=True)
class Outcome(View):
    """What `lock`, `sync` or `import` did with one plugin or source."""

    id: str
    status: str
    commit: str = ""
    message: str = ""


@dataclass(frozen=True)
class Freed(View):
    """How many checkouts `Market.gc` deleted, and how many bytes it freed in all."""

    checkouts: int
    bytes: int
