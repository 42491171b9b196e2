"""Turns the project's and the user's own components and settings into origins of the loadout."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from ...config import dsh_home, typed_path
from ...errors import DshError
from ...formats.records import Components, Diagnostic
from ...formats.text.values import table
from ...remedies import CommandLine
from ...system.files import preferences
from ...system.hashing import hash_values
from ..trust.describe import declarations_hash, needs_trust
from ..trust.scripts import covered_code
from .folder_files import FolderContents, read_components, read_mcp_file, read_settings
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
    """The settings that need trust: any of `allow` (permission rules), `model` and `base_url`."""
    grants: Mapping[str, str]
    """The trust key and hash for each folder. It is empty if nothing needs trust."""
    trusted: bool
    scripts: tuple[str, ...]
    """The project's code that its commands run, which the grants cover too."""


def local_origins(market: Workspace) -> tuple[list[Origin], list[Diagnostic]]:
    """Return the project's origins and then the user's, nearest first, with their diagnostics."""
    project, settings = market.project, _settings(market)
    origins: list[Origin] = []
    faults: list[Diagnostic] = []

    def add(
        contents: FolderContents, kind: Literal["project", "user"], label: str, trusted: bool
    ) -> None:
        own = Origin(label, kind, contents.root, contents.components, revision=contents.revision)
        origins.append(replace(own, trusted=trusted))
        faults.extend(contents.diagnostics)

    for folder, all_contents in _project_contents(project, settings).items():
        trusted = _is_trusted(market, _grant(project, folder, all_contents))
        if not trusted:
            faults.append(_untrusted(folder, _joined(all_contents)))
        for each in all_contents:
            add(each, "project", each.path.relative_to(project).as_posix(), trusted)
    for each in _user_contents(settings):
        add(each, "user", short_path(each.path), True)
    return origins, faults


def project_declarations(market: Workspace) -> Declarations:
    by_folder = _project_contents(market.project, _settings(market))
    grants: dict[str, str] = {}
    for folder, own in by_folder.items():
        grants |= _grant(market.project, folder, own)
    all_contents = [each for own in by_folder.values() for each in own]
    trusted = _is_trusted(market, grants)
    scripts = tuple(_scripts(market.project, all_contents))
    return Declarations(
        _joined(all_contents), _settings_needing_trust(all_contents), grants, trusted, scripts
    )


def project_settings(market: Workspace) -> dict[str, Any]:
    """Return the project's `permissions`, and any `model` and `base_url`.

    Until the project is trusted, only its deny and ask rules are returned.
    """
    project, settings = market.project, _settings(market)
    files = _settings_files(project, settings)
    for each in files:
        if not each.settings:  # carrying on would drop its deny rules
            raise DshError(each.diagnostics[0].message, each.diagnostics[0].remedy)
    guarded = _settings_needing_trust(files)
    if guarded:
        grant = _grant(project, project, _project_contents(project, settings)[project])
        guarded = guarded if _is_trusted(market, grant) else {}
    permissions = {behavior: _rules(files, behavior) for behavior in ("deny", "ask")}
    return {"permissions": {**permissions, "allow": guarded.pop("allow", [])}, **guarded}


def folders_down_to(folder: Path, project: Path) -> list[Path]:
    """Return the project's root, and each folder from there down to `folder` if it is inside."""
    inner = [each for each in (folder, *folder.parents) if project in each.parents]
    return [project, *reversed(inner)]


def personal_folders(settings: UserFolderSettings) -> set[Path]:
    """Return the user's own folders, which never count as a project's.

    Otherwise a project in the home folder would load Claude Code's files with the bridge off.
    """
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


def _project_contents(
    project: Path, settings: UserFolderSettings
) -> dict[Path, list[FolderContents]]:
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


def _without_hooks(contents: FolderContents) -> FolderContents:
    own = contents.components
    skills, commands = (
        tuple(replace(each, hooks=()) for each in kind) for kind in (own.skills, own.commands)
    )
    components = replace(own, hooks=(), skills=skills, commands=commands)
    return replace(contents, components=components, revision=f"{contents.revision} without hooks")


def _settings_files(project: Path, settings: UserFolderSettings) -> list[FolderContents]:
    files = _present(read_settings(project / name, project) for name in SETTINGS_FILES)
    return [each for each in files if each.path.parent not in personal_folders(settings)]


def _user_contents(settings: UserFolderSettings) -> list[FolderContents]:
    home = dsh_home()
    folders = [typed_path(folder) for folder in settings.skill_folders]
    folders += [home / "skills", Path.home() / ".agents" / "skills"]
    if bridge_switches().get("skills"):
        folders.append(settings.claude_folder / "skills")
    skills = [read_components(folder, None) for folder in dict.fromkeys(folders)]
    return _present([*skills, read_mcp_file(home / "mcp.json", home)])


def _present(all_contents: Iterable[FolderContents | None]) -> list[FolderContents]:
    return [each for each in all_contents if each]


def _joined(all_contents: Sequence[FolderContents]) -> Components:
    own = [each.components for each in all_contents]
    return Components(
        skills=tuple(skill for each in own for skill in (*each.skills, *each.commands)),
        hooks=tuple(hook for each in own for hook in each.hooks),
        mcp_servers=tuple(server for each in own for server in each.mcp_servers),
    )


def _settings_needing_trust(all_contents: Sequence[FolderContents]) -> dict[str, Any]:
    """Return the allow rules, the model and the base URL, where they are set."""
    found: dict[str, Any] = {"allow": _rules(all_contents, "allow")}
    for each in all_contents:
        found |= {key: each.settings[key] for key in ("model", "base_url") if key in each.settings}
    return {key: value for key, value in found.items() if value}


def _rules(all_contents: Iterable[FolderContents], behavior: str) -> list[str]:
    return [rule for each in all_contents for rule in each.settings.get(behavior, ())]


def _grant(project: Path, folder: Path, all_contents: Sequence[FolderContents]) -> dict[str, str]:
    components, settings = _joined(all_contents), _settings_needing_trust(all_contents)
    if not (needs_trust(components) or settings):
        return {}
    bound = hash_values(declarations_hash(components), settings, _scripts(project, all_contents))
    return {f"project:{folder}": bound}


def _scripts(project: Path, all_contents: Sequence[FolderContents]) -> dict[str, str]:
    """Return the hashes of the covered code.

    Hooks run in the working folder, servers in the project.
    """
    found: dict[str, str] = {}
    for each in all_contents:
        found |= covered_code(each.components, {project, each.root, Path.cwd()}, project)
    return found


def _untrusted(folder: Path, own: Components) -> Diagnostic:
    fault = Diagnostic(str(folder), UNTRUSTED, f"Review them with `{CommandLine('trust')}`.")
    has_hooks = own.hooks or any(skill.hooks for skill in own.skills)
    return replace(fault, severity="error") if has_hooks else fault


def _is_trusted(market: Workspace, grants: Mapping[str, str]) -> bool:
    return all(market.is_trusted(key, value) for key, value in grants.items())
