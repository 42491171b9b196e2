"""Reads the manifest of an unpacked MCP bundle (`.mcpb`, formerly `.dxt`)."""

import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import DshError
from ..records import McpServer, Option
from ..templates.placeholders import expand
from ..text.source_tree import SourceTree
from ..text.values import listed, table, text, texts
from .mcp import read_server

MANIFEST = "manifest.json"


def read_manifest(folder: Path) -> Mapping[str, Any]:
    """Return a bundle's manifest. Raises DshError if it has none, or is not for this system."""
    tree = SourceTree(str(folder))
    manifest = table(tree.json(MANIFEST)) if tree.kind(MANIFEST) == "file" else {}
    if not table(manifest.get("server")):
        raise DshError(f"The bundle has no {MANIFEST} that declares a server.", "Tell its author.")
    platforms = texts(table(manifest.get("compatibility")).get("platforms"))
    if platforms and sys.platform not in platforms:
        raise DshError(f"The bundle runs only on {', '.join(platforms)}.")
    return manifest


def with_folders_filled(option: Option) -> Option:
    """Fill in the folders that a default such as `${HOME}/Desktop` names."""

    def fill(value: Any) -> Any:
        return expand(value, _user_folders())[0] if isinstance(value, str) else value

    default = option.default
    return replace(
        option, default=[*map(fill, default)] if isinstance(default, list) else fill(default)
    )


def bundle_server(
    name: str, folder: Path, options: Mapping[str, Option], values: Mapping[str, Any]
) -> McpServer:
    """Return the server in `folder`.

    It may name its own options, but no variable of the environment.
    """
    config = _config(folder)
    blank = {key for key, option in options.items() if not (option.required or key in values)}
    known = {f"user_config.{key}": "" for key in blank} | _user_folders()
    known |= {"__dirname": str(folder), "pathSeparator": os.sep}

    def fill(value: Any) -> str:
        return expand(text(value).replace("${/}", os.sep), known)[0]

    def arguments() -> Iterator[str]:
        for word in texts(config.get("args")):
            key = word.removeprefix("${user_config.").removesuffix("}")
            if (
                key != word
                and key in options
                and options[key].multiple
                and key in {*values, *blank}
            ):
                yield from map(text, listed(values.get(key)))
            else:
                yield fill(word)

    command = fill(config.get("command"))
    filled = {
        "command": str(folder / command) if (folder / command).is_file() else command,
        "args": list(arguments()),
        "env": {key: fill(value) for key, value in config["env"].items()},
        "cwd": str(folder),
    }
    return replace(read_server(name, filled, "claude"), expansion="options")


def declared_server(name: str, folder: Path) -> McpServer:
    """Return the server in `folder` as its manifest spells it, with no variable filled in."""
    config = _config(folder)
    env = {key: text(value) for key, value in config["env"].items()}
    return McpServer(
        name, command=text(config.get("command")), args=tuple(texts(config.get("args"))), env=env
    )


def _config(folder: Path) -> dict[str, Any]:
    """Return how the bundle's server is started on this system."""
    declared = table(read_manifest(folder)["server"])
    config = dict(table(declared.get("mcp_config")))
    if not config and declared.get("type") == "uv":
        config = {"command": "uv", "args": ["run", text(declared.get("entry_point"))]}
    override = table(table(config.get("platform_overrides")).get(sys.platform))
    env = {**table(config.get("env")), **table(override.get("env"))}
    return {**config, **override, "env": env}


def _user_folders() -> dict[str, str]:
    home = Path.home()
    below = {name.upper(): str(home / name) for name in ("Desktop", "Documents", "Downloads")}
    return {"HOME": str(home), **below}
