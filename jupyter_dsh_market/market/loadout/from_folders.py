"""The project's and the user's own components and settings, as origins of the loadout."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from ...config import dsh_home, typed_path
from ...errors import DshError
from ...formats.records import Components, Diagnostic
from ...formats.text.values import table
from ...system.files import preferences
from ...system.hashing import hash_values
from ..trust.describe import declared_digest, needs_trust
from ..trust.scripts import covered_code
from .folder_files import Reading, read_components, read_mcp_file, read_settings
from .loadout import Origin

if TYPE_CHECKING:
    from traitlets.config import Config

    from .settings import UserFolderSettings

PROJECT_FOLDERS = (".dsh", ".agents", ".claude")
SETTINGS_FILES = (".dsh/settings.json", ".claude/settings.local.json", ".claude/settings.json")
MCP_FILES = (".dsh/mcp.json", ".mcp.json")
UNTRUSTED = "Its own hooks, servers, inline commands and allow rules are off until it is trusted."


class Workspace(Protocol):
    """What this module needs to know of a `Market`."""

    @property
    def project(self) -> Path: ...

    @property
    def config(self) -> Config: ...

    def is_trusted(self, key: str, digest: str) -> bool: ...


@dataclass(frozen=True)
class Declarations:
    """What a project's own files would run, connect to or permit."""

    components: Components
    settings: Mapping[str, Any]
    """Any of `allow` (rules), `model` and `base_url`."""
    grants: Mapping[str, str]
    """The trust keys and digests that cover it, one for each folder. Empty if none is needed."""
    trusted: bool
    scripts: tuple[str, ...]
    """The project's files that its commands start, which the grants cover too."""


def local_origins(market: Workspace) -> tuple[list[Origin], list[Diagnostic]]:
    """The project's origins and then the user's, nearest first, with their faults."""
    project, settings = market.project, _settings(market)
    origins: list[Origin] = []
    faults: list[Diagnostic] = []

    def add(reading: Reading, kind: Literal["project", "user"], label: str, trusted: bool) -> None:
        own = Origin(label, kind, reading.root, reading.components, revision=reading.revision)
        origins.append(replace(own, trusted=trusted))
        faults.extend(reading.diagnostics)

    for folder, readings in _project_readings(project, settings).items():
        trusted = _is_trusted(market, _grant(project, folder, readings))
        if not trusted:
            faults.append(_untrusted(folder, _joined(readings)))
        for each in readings:
            add(each, "project", each.path.relative_to(project).as_posix(), trusted)
    for each in _user_readings(settings):
        add(each, "user", short_path(each.path), True)
    return origins, faults


def project_declarations(market: Workspace) -> Declarations:
    by_folder = _project_readings(market.project, _settings(market))
    grants: dict[str, str] = {}
    for folder, own in by_folder.items():
        grants |= _grant(market.project, folder, own)
    readings = [each for own in by_folder.values() for each in own]
    trusted = _is_trusted(market, grants)
    scripts = tuple(_scripts(market.project, readings))
    return Declarations(_joined(readings), _guarded(readings), grants, trusted, scripts)


def project_settings(market: Workspace) -> dict[str, Any]:
    """`permissions`, and any `model` and `base_url`. Until trusted, only deny and ask rules."""
    project, settings = market.project, _settings(market)
    files = _settings_files(project, settings)
    for each in files:
        if not each.settings:  # carrying on would drop its deny rules
            raise DshError(each.diagnostics[0].message, each.diagnostics[0].remedy)
    guarded = _guarded(files)
    if guarded:
        grant = _grant(project, project, _project_readings(project, settings)[project])
        guarded = guarded if _is_trusted(market, grant) else {}
    permissions = {behavior: _rules(files, behavior) for behavior in ("deny", "ask")}
    return {"permissions": {**permissions, "allow": guarded.pop("allow", [])}, **guarded}


def folders_down_to(folder: Path, project: Path) -> list[Path]:
    """The project's root, and each folder from there down to `folder` if that is inside it."""
    inner = [each for each in (folder, *folder.parents) if project in each.parents]
    return [project, *reversed(inner)]


def personal_folders(settings: UserFolderSettings) -> set[Path]:
    """Not a project's, even when it is the home folder: that would get round the bridge."""
    home = Path.home().resolve()
    own = {settings.claude_folder.resolve(), dsh_home().resolve()}
    return own | {home / ".agents", home / ".claude"}


def bridge_switches() -> dict[str, bool]:
    """Return the parts of the bridge that the user has turned on or off. The others are off."""
    return {part: on is True for part, on in table(preferences().read().get("bridge")).items()}


def short_path(path: Path) -> str:
    home = Path.home()
    return f"~/{path.relative_to(home).as_posix()}" if home in path.parents else str(path)


def _settings(market: Workspace) -> UserFolderSettings:
    from .settings import user_folder_settings  # defers traitlets

    return user_folder_settings(market.config)


def _project_readings(project: Path, settings: UserFolderSettings) -> dict[Path, list[Reading]]:
    personal = personal_folders(settings)
    found = {}
    for folder in reversed(folders_down_to(Path.cwd(), project)):
        paths = (folder / name for name in PROJECT_FOLDERS if folder / name not in personal)
        found[folder] = _present(read_components(path, project) for path in paths)
    paths = (project / name for name in MCP_FILES if (project / name).parent not in personal)
    found[project] += _settings_files(project, settings)
    found[project] += _present(read_mcp_file(path, project) for path in paths)
    switches = (each.settings.get("hooks_off") for each in found[project])
    if next((switch for switch in switches if switch is not None), False):
        return {folder: list(map(_without_hooks, own)) for folder, own in found.items()}
    return found


def _without_hooks(reading: Reading) -> Reading:
    own = reading.components
    skills, commands = (
        tuple(replace(each, hooks=()) for each in kind) for kind in (own.skills, own.commands)
    )
    components = replace(own, hooks=(), skills=skills, commands=commands)
    return replace(reading, components=components, revision=f"{reading.revision} without hooks")


def _settings_files(project: Path, settings: UserFolderSettings) -> list[Reading]:
    files = _present(read_settings(project / name, project) for name in SETTINGS_FILES)
    return [each for each in files if each.path.parent not in personal_folders(settings)]


def _user_readings(settings: UserFolderSettings) -> list[Reading]:
    home = dsh_home()
    folders = [typed_path(folder) for folder in settings.skill_folders]
    folders += [home / "skills", Path.home() / ".agents" / "skills"]
    if bridge_switches().get("skills"):
        folders.append(settings.claude_folder / "skills")
    skills = [read_components(folder, None) for folder in dict.fromkeys(folders)]
    return _present([*skills, read_mcp_file(home / "mcp.json", home)])


def _present(readings: Iterable[Reading | None]) -> list[Reading]:
    return [each for each in readings if each]


def _joined(readings: Sequence[Reading]) -> Components:
    own = [each.components for each in readings]
    return Components(
        skills=tuple(skill for each in own for skill in (*each.skills, *each.commands)),
        hooks=tuple(hook for each in own for hook in each.hooks),
        mcp_servers=tuple(server for each in own for server in each.mcp_servers),
    )


def _guarded(readings: Sequence[Reading]) -> dict[str, Any]:
    """The settings that need trust."""
    found: dict[str, Any] = {"allow": _rules(readings, "allow")}
    for each in readings:
        found |= {key: each.settings[key] for key in ("model", "base_url") if key in each.settings}
    return {key: value for key, value in found.items() if value}


def _rules(readings: Iterable[Reading], behavior: str) -> list[str]:
    return [rule for each in readings for rule in each.settings.get(behavior, ())]


def _grant(project: Path, folder: Path, readings: Sequence[Reading]) -> dict[str, str]:
    components, settings = _joined(readings), _guarded(readings)
    if not (needs_trust(components) or settings):
        return {}
    bound = hash_values(declared_digest(components), settings, _scripts(project, readings))
    return {f"project:{folder}": bound}


def _scripts(project: Path, readings: Sequence[Reading]) -> dict[str, str]:
    """Hooks run in the working folder, and servers in the project."""
    found: dict[str, str] = {}
    for each in readings:
        found |= covered_code(each.components, {project, each.root, Path.cwd()}, project)
    return found


def _untrusted(folder: Path, own: Components) -> Diagnostic:
    fault = Diagnostic(str(folder), UNTRUSTED, "Review them with `%dsh trust`.")
    has_guard = own.hooks or any(skill.hooks for skill in own.skills)
    return replace(fault, severity="error") if has_guard else fault


def _is_trusted(market: Workspace, grants: Mapping[str, str]) -> bool:
    return all(market.is_trusted(key, value) for key, value in grants.items())
