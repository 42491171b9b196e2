"""Fills the placeholders of a declared MCP server, to get exactly what to start or connect to."""

import json
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qsl

from ...formats.records import McpServer
from ...formats.templates.placeholders import expand, names
from ...market.loadout.loadout import Active, Loadout, Origin
from ...market.loadout.variables import exported_variables, option_values, plugin_variables
from ...remedies import CommandLine
from ...system.hashing import hash_text
from ...system.secrets import is_secret_name, register_secret
from ..environment import process_environment
from .errors import SetupError

_EDITOR_INPUT = re.compile(r"\$\{input:[\w.-]+\}")


@dataclass(frozen=True)
class Target:
    """A server's declaration with every value filled in."""

    name: str
    server: McpServer = field(repr=False)
    """Its placeholders are filled, so it may hold secrets."""
    origin: Origin = field(repr=False)
    loadout: Loadout = field(repr=False)
    variables: Mapping[str, str | None] = field(repr=False)
    """The environment variables that the declaration names, with their values at the time."""

    @cached_property
    def key(self) -> str:
        """A hash that is equal for two declarations of the same server, whatever their names."""
        own = self.server
        words = [own.transport, own.command, *own.args, own.cwd, own.url, own.headers_helper]
        maps = [dict(own.env), dict(own.headers), dict(own.oauth)]
        if own.transport == "stdio" or own.headers_helper:  # what `environment` tells its process
            maps.append(option_values(self.origin))
            words += [str(self.loadout.project), own.name if own.headers_helper else ""]
        # A shell line finds its plugin through the environment, so its text alone says too little.
        root = str(self.origin.root) if own.headers_helper or "PLUGIN_" in " ".join(words) else ""
        return hash_text(json.dumps([words, maps, root], sort_keys=True))[:32]

    def environment(self) -> dict[str, str]:
        """Return the environment of its process or `headersHelper`, with only declared secrets."""
        exported = exported_variables(self.origin, self.loadout.project, "codex")
        return {**process_environment(self.loadout), **self.server.env, **exported}


def resolve_target(active: Active[McpServer], loadout: Loadout) -> Target:
    """Fill in a declaration. Raises SetupError, which says what to set, if it cannot start."""
    declared, origin = active.component, active.origin
    if declared.problem:
        raise SetupError(active.name, f"needs setup: {declared.problem}", _how_to_declare(active))
    if asked := _EDITOR_INPUT.search(repr(declared)):
        problem = f"needs setup: {asked[0]} is for VS Code to ask"
        remedy = "Write `${NAME}` in its place, and set that variable in the environment."
        raise SetupError(active.name, problem, remedy)
    filler = _Filler(active, loadout.project)
    server = filler.fill_server()
    if filler.missing:
        raise _unset(active, list(filler.missing))
    if not (server.command if server.transport == "stdio" else server.url):
        blank = declared.command or declared.url
        problem = f"needs setup: {blank} is empty" if blank else "needs setup: it has no URL"
        raise SetupError(active.name, problem, _how_to_declare(active))
    if server.transport == "stdio":
        server = _locate(server, origin, loadout.project)
    for _, value in secrets_of(server):
        register_secret(value)
    register_headers(server.headers)
    variables = {name: os.environ.get(name) for name in filler.named}
    return Target(active.name, server, origin, loadout, variables)


def register_headers(headers: Mapping[str, str]) -> None:
    """Have the values of credential headers masked wherever they appear."""
    for name, value in headers.items():
        if _is_secret_header(name):
            register_secret(value)
            register_secret(value.rpartition(" ")[2])  # without its scheme, such as "Bearer"


def secrets_of(server: McpServer) -> list[tuple[str, str]]:
    """List the names and values of the credentials in a declaration.

    Only values with a credential's name count. Masking a project's id, say, would spoil every
    result.
    """
    words = [part for word in server.args for part in word.split("=", 1)]
    options = [(flag, value) for flag, value in pairwise(words) if flag.startswith("-")]
    query = parse_qsl(server.url.partition("?")[2])
    named = (*server.env.items(), *server.oauth.items(), *options, *query)
    headers = [pair for pair in server.headers.items() if _is_secret_header(pair[0])]
    return [(name, value) for name, value in named if _is_secret(name)] + headers


class _Filler:
    """Expands as the server's dialect says, and collects the names that have no value."""

    def __init__(self, active: Active[McpServer], project: Path) -> None:
        self._declared = active.component
        self._strict = self._declared.expansion == "root"
        self.missing: dict[str, None] = {}
        self.named: set[str] = set()
        values = plugin_variables(active.origin, project, "v1" if self._strict else "claude")
        self._values = ChainMap(values)
        if not self._strict:
            editors = {"workspaceFolder": str(project), "userHome": str(Path.home())}
            self._values.maps += [editors, option_values(active.origin)]
        if self._declared.expansion == "environment":
            self._values.maps.append(os.environ)

    def fill_server(self) -> McpServer:
        own = self._declared
        server = replace(
            own,
            args=tuple(map(self._fill, own.args)),
            env={name: self._fill(value) for name, value in own.env.items()},
            cwd=self._fill(own.cwd),
        )
        if self._strict:
            return server
        return replace(
            server,
            command=self._fill(own.command),
            url=self._fill(own.url).strip(),
            headers={name: self._fill(value).strip() for name, value in own.headers.items()}
            | self._bearer(),
            oauth={k: self._fill(v) if isinstance(v, str) else v for k, v in own.oauth.items()},
        )

    def _fill(self, text: str) -> str:
        self.named.update(names(text))
        filled, missing = expand(text, self._values, defaults=not self._strict)
        if not self._strict:
            self.missing |= dict.fromkeys(missing)
        return filled

    def _bearer(self) -> dict[str, str]:
        variable = self._declared.bearer_variable
        if not variable:
            return {}
        self.named.add(variable)
        if token := os.environ.get(variable, "").strip():
            return {"Authorization": f"Bearer {token}"}
        self.missing[variable] = None
        return {}


def _locate(server: McpServer, origin: Origin, project: Path) -> McpServer:
    """Choose the working folder: the project, unless the server sets one or names a plugin file."""
    base = origin.root if origin.kind == "plugin" else project
    relative = [word for word in (server.command, *server.args) if not Path(word).is_absolute()]
    # Unlike Path.is_file, this does not raise for an argument that is too long to be a path.
    names_file = any(os.path.isfile(base / word) for word in relative)  # noqa: PTH113
    folder = base if server.cwd or names_file or server.expansion == "root" else project
    return replace(server, cwd=str(folder / server.cwd))


def _is_secret_header(name: str) -> bool:
    return _is_secret(name) or bool(re.search(r"(?i)auth(orization)?$|cookie", name))


def _is_secret(name: str) -> bool:
    return is_secret_name(name.replace("-", "_"))


def _unset(active: Active[McpServer], missing: list[str]) -> SetupError:
    own = active.component
    variables = [
        name
        for name in missing
        if name == own.bearer_variable
        or not (own.expansion == "options" or name.startswith("user_config."))
    ]
    remedies = []
    if variables:
        remedies.append(f"Set {' and '.join(variables)} in the environment.")
    if len(variables) < len(missing):
        configure = CommandLine("configure", active.origin.id)
        remedies.append(f"Give the plugin its options with `{configure}`.")
    unset = ", ".join(name.removeprefix("user_config.") for name in missing)
    verb = "is" if len(missing) == 1 else "are"
    return SetupError(active.name, f"needs setup: {unset} {verb} not set", " ".join(remedies))


def _how_to_declare(active: Active[McpServer]) -> str:
    if active.origin.kind == "plugin":
        return f"Declare a working one of your own with `{CommandLine('mcp add NAME URL')}`."
    return f"Fix its entry in {active.origin.id}."
