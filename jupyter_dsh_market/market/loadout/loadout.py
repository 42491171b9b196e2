"""The loadout: every component that is active in a folder, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from ...formats.records import (
    Components,
    Diagnostic,
    Hook,
    LspServer,
    McpServer,
    Rule,
    Skill,
    Subagent,
)

Component = TypeVar("Component")


@dataclass(frozen=True)
class Origin:
    """A plugin, or one of the project's or the user's own folders, with what is enabled in it."""

    id: str
    """This is `name@source` for a plugin, and otherwise a label such as `.claude`."""
    kind: Literal["project", "user", "plugin"]
    root: Path
    components: Components
    namespace: str = ""
    """The first part of its components' names. It is empty outside a plugin."""
    data: Path | None = None
    """A plugin's data folder. Whoever hands it to the plugin creates it."""
    trusted: bool = False
    revision: str = ""
    """A value that changes whenever the components or their files do."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    sensitive: frozenset[str] = frozenset()
    """The options that must not reach the model."""


@dataclass(frozen=True)
class Active(Generic[Component]):
    """A component in use. Its name is `plugin:name`, or bare outside a plugin."""

    name: str
    component: Component
    origin: Origin = field(repr=False)


@dataclass(frozen=True)
class Loadout:
    """Every component that is active in a folder. Hooks and servers are here only if trusted."""

    project: Path
    revision: str = ""
    """A value that is equal for equal loadouts, in any process."""
    origins: tuple[Origin, ...] = ()
    skills: Mapping[str, Active[Skill]] = field(default_factory=dict)
    """The skills and the commands, by their full names."""
    agents: Mapping[str, Active[Subagent]] = field(default_factory=dict)
    rules: Mapping[str, Active[Rule]] = field(default_factory=dict)
    hooks: tuple[Active[Hook], ...] = ()
    mcp_servers: Mapping[str, Active[McpServer]] = field(default_factory=dict)
    lsp_servers: Mapping[str, Active[LspServer]] = field(default_factory=dict)
    shadowed: tuple[Active[Any], ...] = ()
    """Components that lost their name to a nearer one."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The problems that kept something from loading. The next turn shows them to the user."""

    def skill_folders(self, names: Iterable[str]) -> dict[str, Path]:
        """Return the folder of each of these skills. A command is a single file, and has none."""
        return {
            each.name: (each.origin.root / each.component.path).parent
            for each in map(self.skills.get, names)
            if each and each.component.kind == "skill"
        }
