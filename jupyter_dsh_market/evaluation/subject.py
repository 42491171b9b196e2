"""Finds the skill or plugin to evaluate, and makes a loadout that holds nothing else."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import store_root, typed_path
from ..errors import DshError, NotFoundError
from ..formats.plugins.plugin import plugin_in
from ..formats.records import Components, Skill
from ..formats.text.source_tree import SourceTree
from ..formats.text.values import slug
from ..market.api import Market
from ..market.loadout.build import merge_origins, resolve
from ..market.loadout.loadout import Active, Loadout, Origin

if TYPE_CHECKING:
    from traitlets.config import Config


@dataclass(frozen=True)
class Subject:
    name: str
    folder: Path
    origin: Origin
    """It holds only the components that are being tested."""
    plugin: str = ""
    """The id of the installed plugin that it is, or is part of."""
    may_run_commands: bool = False
    """Whether the user's trust in that plugin covers the commands of its test cases."""

    @property
    def folders(self) -> list[Path]:
        """The folders that may hold test cases."""
        return [self.folder, *map(self.folder_of, self.origin.components.skills)]

    @property
    def key(self) -> str:
        """What its results are kept under. For a plugin, this stays the same after an update."""
        return f"{self.plugin} {self.name}" if self.plugin else str(self.folder)

    def folder_of(self, skill: Skill) -> Path:
        return _folder_of(self.origin, skill)


class IsolatedMarket(Market):
    """A market whose loadout holds only `origins`."""

    def __init__(self, *origins: Origin, config: "Config | None" = None) -> None:
        super().__init__(config=config)
        self._loadout = merge_origins(self.project, origins, ())

    def loadout(self) -> Loadout:
        return self._loadout


def find_subject(market: Market, name: str) -> Subject:
    """Find a folder, an installed plugin or an active skill, in that order."""
    loadout, path = market.loadout(), typed_path(name).resolve()
    plugins = [origin for origin in loadout.origins if origin.kind == "plugin"]
    if path.exists():
        folder = path.parent if path.is_file() else path
        folder = folder.parent if folder.name == "evals" else folder
        plugins = [origin for origin in plugins if origin.root.resolve() == folder]
        skills = [each for each in loadout.skills.values() if _is_in(each, folder)]
        if not (plugins or skills):
            return _on_disk(market, folder)
    else:
        plugins = [each for each in plugins if name in (each.id, each.id.rpartition("@")[0])]
        skills = [] if plugins else [_named_skill(loadout, name)]
    if len(plugins) > 1:
        ids = ", ".join(origin.id for origin in plugins)
        raise DshError(f"More than one plugin matches {name!r}.", f"Name one of {ids}.")
    if plugins:
        return _active(market, plugins[0].namespace, plugins[0].root.resolve(), plugins[0])
    skill = skills[0]
    origin = replace(skill.origin, components=Components(skills=(skill.component,)))
    return _active(market, skill.name, _folder_of(origin, skill.component), origin)


def _named_skill(loadout: Loadout, name: str) -> Active[Skill]:
    try:
        return resolve(loadout.skills, name, "skill")
    except NotFoundError:
        names = [*loadout.skills, *(origin.namespace for origin in loadout.origins)]
        raise NotFoundError("folder, enabled plugin or skill", name, names) from None


def _active(market: Market, name: str, folder: Path, origin: Origin) -> Subject:
    if origin.kind != "plugin":
        return Subject(name, folder, replace(origin, kind="user"))
    # Whoever pushes to the project can change the test cases in it without losing the trust.
    is_shared = folder.is_relative_to(market.project) and not folder.is_relative_to(store_root())
    return Subject(name, folder, origin, origin.id, origin.trusted and not is_shared)


def _on_disk(market: Market, folder: Path) -> Subject:
    plugin = plugin_in(SourceTree(str(folder)), "", {}, default_name=slug(folder.name) or "plugin")
    id = f"{plugin.name}@{folder.parent.name}"
    market.settings.check_plugin(id, str(folder))
    if not plugin.components or plugin.components == Components():
        raise DshError(
            f"There is no skill or plugin in {folder}.",
            "Name a folder with a SKILL.md or a plugin.json. `validate` shows what is wrong.",
        )
    origin = Origin(id, "plugin", folder, plugin.components, plugin.namespace)
    return Subject(plugin.name, folder, origin)


def _is_in(active: Active[Skill], folder: Path) -> bool:
    skill = active.component
    return skill.kind == "skill" and _folder_of(active.origin, skill) == folder


def _folder_of(origin: Origin, skill: Skill) -> Path:
    return (origin.root / skill.path).parent.resolve()
