"""Where settings, the store and the project are. Server, kernel and terminal all ask here."""

from __future__ import annotations

import os
from importlib import import_module
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_core.paths import jupyter_config_path

from .errors import DshError, NotFoundError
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
"""Each class of settings, and its module."""
_DENIALS = (
    ("MarketSettings", "deny"),
    ("MarketSettings", "denied_plugins"),
    ("PermissionSettings", "deny"),
)


def config_paths() -> list[str]:
    """Wherever a `jupyter_dsh_config.{py,json}` would count, the nearest last."""
    names = ("jupyter_dsh_config.py", "jupyter_dsh_config.json")
    return [f"{folder}/{name}" for folder in reversed(jupyter_config_path()) for name in names]


def load_config() -> Config:
    from traitlets.config.loader import Config, JSONFileConfigLoader, PyFileConfigLoader

    config = Config()
    for path in map(Path, filter(os.path.isfile, config_paths())):
        loader = PyFileConfigLoader if path.suffix == ".py" else JSONFileConfigLoader
        try:
            _merge(config, loader(path.name, path=str(path.parent)).load_config())
        except Exception as error:  # a Python file can raise anything
            raise DshError(f"{path} could not be loaded: {error}", "Mend that file.") from error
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
    """A Python plugin may have a class of any name, but not nearly ours and with our settings."""
    from difflib import SequenceMatcher

    names = set(values) if isinstance(values, dict) else set()
    for ours in SETTINGS:
        is_near = SequenceMatcher(None, kind.lower(), ours.lower()).ratio() > 0.9
        if is_near and names & set(settings_class(ours).class_trait_names(config=True)):
            raise NotFoundError("class of settings", kind, [ours], f"Mend it in {path}.")


def _merge(config: Config, nearer: Config) -> None:
    """Lists of what is denied add up, so that a user who denies more lifts nothing by accident."""
    for kind, name in _DENIALS:
        earlier, later = (each[kind].get(name) for each in (config, nearer))
        if isinstance(earlier, list | tuple) and isinstance(later, list | tuple):
            nearer[kind][name] = [*earlier, *(one for one in later if one not in earlier)]
    config.merge(nearer)


def typed_path(text: str | Path) -> Path:
    """A path that the user wrote, made absolute. As in a shell, `~nobody` is only a name."""
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 - Path's would raise


def dsh_home() -> Path:
    return typed_path(os.environ.get("DSH_HOME") or "~/.dsh")


def store_root() -> Path:
    """The one folder outside a project that we write to."""
    return dsh_home() / "market"


def find_project(folder: Path | None = None) -> Path:
    """The nearest folder upward with `.git` or `dsh.lock`, else `folder` itself."""
    try:
        start = folder.resolve() if folder else Path.cwd()
    except FileNotFoundError as error:
        raise DshError("The working folder has been deleted.", "`cd` to another.") from error
    for candidate in (start, *start.parents):
        if exists(f"{candidate}/.git") or exists(f"{candidate}/dsh.lock"):  # noqa: PTH110
            return candidate
    return start
