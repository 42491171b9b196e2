"""Finds the settings, the store and the project, for the server, kernel and terminal alike."""

from __future__ import annotations

import os
from difflib import SequenceMatcher
from importlib import import_module
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_core.paths import jupyter_config_path

from .errors import DshError, NotFoundError
from .system.folders import dsh_home as dsh_home
from .system.folders import store_root as store_root
from .system.folders import typed_path as typed_path
from .system.log import start_log, stop_log

if TYPE_CHECKING:
    from traitlets.config import Config

    from .settings import Settings

SETTINGS = {
    "AgentSettings": "agent.settings",
    "ContextSettings": "agent.context.settings",
    "LogSettings": "settings",
    "MarketSettings": "market.settings",
    "McpSettings": "connectors.mcp.settings",
    "PermissionSettings": "agent.permissions.gate",
    "PythonPluginSettings": "agent.extensions.python_plugins",
}
"""Maps each class of settings to the module that defines it."""
_DENIALS = (
    ("MarketSettings", "deny"),
    ("MarketSettings", "denied_plugins"),
    ("PermissionSettings", "deny"),
)


def config_paths() -> list[str]:
    """List the possible `jupyter_dsh_config` files. Later ones override earlier ones."""
    names = ("jupyter_dsh_config.py", "jupyter_dsh_config.json")
    return [f"{folder}/{name}" for folder in reversed(jupyter_config_path()) for name in names]


def load_config() -> Config:
    """Load and merge the configuration files. Raises DshError if one is broken."""
    from traitlets.config.loader import Config, JSONFileConfigLoader, PyFileConfigLoader

    config = Config()
    for path in map(Path, filter(os.path.isfile, config_paths())):
        loader = PyFileConfigLoader if path.suffix == ".py" else JSONFileConfigLoader
        try:
            _merge(config, loader(path.name, path=str(path.parent)).load_config())
        except Exception as error:  # a Python file can raise anything
            raise DshError(f"{path} could not be loaded: {error}", "Fix that file.") from error
        for kind in config.keys() - SETTINGS.keys():
            _check_spelling(kind, config[kind], path)
    _configure_log(config)
    return config


def _configure_log(config: Config) -> None:
    from .settings import LogSettings

    settings = LogSettings(config=config)
    if settings.level == "off":
        stop_log()
        return
    try:
        start_log(settings.level.upper(), typed_path(settings.file) if settings.file else None)
    except OSError as error:
        cause = f"The log {settings.file} could not be opened: {error.strerror}."
        raise DshError(cause, "Change LogSettings.file in jupyter_dsh_config.") from error


def settings_class(kind: str) -> type[Settings]:
    found: type[Settings] = getattr(import_module(f".{SETTINGS[kind]}", __package__), kind)
    return found


def _check_spelling(kind: str, values: object, path: Path) -> None:
    """Raise if an unknown class of settings looks like a misspelling of one of ours.

    Other unknown classes are accepted, because a Python plugin may define its own.
    """
    names = set(values) if isinstance(values, dict) else set()
    for ours in SETTINGS:
        is_near = SequenceMatcher(None, kind.lower(), ours.lower()).ratio() > 0.9
        if is_near and names & set(settings_class(ours).class_trait_names(config=True)):
            raise NotFoundError("class of settings", kind, [ours], f"Fix it in {path}.")


def _merge(config: Config, nearer: Config) -> None:
    """Merge `nearer` into `config`. Deny lists are joined, so that one never lifts another."""
    for kind, name in _DENIALS:
        if name not in nearer[kind]:
            continue
        earlier, later = (_as_list(each[kind].get(name, [])) for each in (config, nearer))
        if not isinstance(earlier, list):  # It stays, so that it is reported and not passed over.
            later = earlier
        elif isinstance(later, list):
            later = [*earlier, *(one for one in later if one not in earlier)]
        nearer[kind][name] = later
    config.merge(nearer)


def _as_list(value: object) -> object:
    """Return the list that traitlets would make of one text, a tuple or calls of `append`."""
    from traitlets.config.loader import LazyConfigValue

    if isinstance(value, LazyConfigValue):
        return value.get_value([])
    if isinstance(value, str):
        return [value]
    return list(value) if isinstance(value, tuple) else value


def find_project(folder: Path | None = None) -> Path:
    """Return the nearest folder upward that has `.git` or `dsh.lock`, or else `folder` itself."""
    try:
        start = folder.resolve() if folder else Path.cwd()
    except FileNotFoundError as error:
        raise DshError("The working folder has been deleted.", "`cd` to another.") from error
    for candidate in (start, *start.parents):
        if exists(f"{candidate}/.git") or exists(f"{candidate}/dsh.lock"):  # noqa: PTH110
            return candidate
    return start
