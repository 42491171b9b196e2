"""Builds the variables that tell a plugin where its folders are and what its options are."""

import json
import logging
import re
from pathlib import Path

from ...formats.records import Dialect
from ...system.secrets import register_secret
from .loadout import Origin

log = logging.getLogger(__name__)

_CLAUDE = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR")
_NEUTRAL = ("PLUGIN_ROOT", "PLUGIN_DATA")
_EXPORTED: dict[Dialect, tuple[str, ...]] = {
    "claude": _CLAUDE,
    "cursor": (*_CLAUDE, "CURSOR_PLUGIN_ROOT", "CURSOR_PROJECT_DIR"),
    "kimi": (*_CLAUDE, "KIMI_PLUGIN_ROOT"),
}
"""Scripts detect their host by its variables, so each dialect gets only its own."""


def path_variables(origin: Origin, project: Path) -> dict[str, str]:
    """Return the root, data and project folders, under every dialect's names for them."""
    variables = dict.fromkeys(("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR"), str(project))
    if origin.kind == "plugin":
        roots = ("CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "KIMI_PLUGIN_ROOT", "PLUGIN_ROOT")
        variables |= dict.fromkeys(roots, str(origin.root))
    if origin.data:
        try:
            origin.data.mkdir(parents=True, exist_ok=True)
        except OSError as error:  # few plugins use it, and hooks must run on a full disk too
            log.warning("The data folder of %s was not created: %s", origin.id, error)
        variables |= dict.fromkeys(("CLAUDE_PLUGIN_DATA", "PLUGIN_DATA"), str(origin.data))
    return variables


def skill_variables(file: Path) -> dict[str, str]:
    return dict.fromkeys(("CLAUDE_SKILL_DIR", "KIMI_SKILL_DIR"), str(file.parent))


def option_values(origin: Origin) -> dict[str, str]:
    """Return the user's options as text. Sensitive ones are masked in all output from now on."""
    values = {name: _text(value) for name, value in origin.options.items() if value is not None}
    for name in origin.sensitive & values.keys():
        register_secret(values[name])
    return values


def plugin_variables(
    origin: Origin, project: Path, dialect: Dialect = "claude", *, sensitive: bool = True
) -> dict[str, str]:
    """Return what `${NAME}` stands for in a plugin's files.

    For text that goes to the model, pass `sensitive=False`.
    """
    paths = path_variables(origin, project)
    if dialect == "v1":
        return {name: paths[name] for name in _NEUTRAL if name in paths}
    return paths | {
        f"user_config.{name}": value
        for name, value in option_values(origin).items()
        if sensitive or name not in origin.sensitive
    }


def exported_variables(
    origin: Origin, project: Path, dialect: Dialect = "claude"
) -> dict[str, str]:
    """Return the variables that a plugin's child process gets besides the usual environment."""
    paths = path_variables(origin, project)
    exported = _EXPORTED.get(dialect, _CLAUDE + _NEUTRAL)
    return {name: paths[name] for name in exported if name in paths} | {
        "CLAUDE_PLUGIN_OPTION_" + re.sub(r"\W", "_", name).upper(): value
        for name, value in option_values(origin).items()
    }


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value)
