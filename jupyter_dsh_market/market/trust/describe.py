"""Describes, for a trust request, everything in a plugin that runs or connects."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ...formats.records import Components, Hook, LspServer, McpServer, Skill, without_defaults
from ...formats.templates.placeholders import names
from ...system.hashing import hash_values
from ...system.secrets import MASK, is_secret_name
from ..store.urls import public_url

_BUILT_IN_VARIABLE = re.compile(r"(?:\w+_)?(?:PLUGIN_(?:ROOT|DATA)|PROJECT_DIR|SKILL_DIR)\Z")


def describe(components: Components) -> list[str]:
    """Return one line for each thing that needs trust."""
    lines = [f"hook {hook.event}: {describe_hook(hook)}" for hook in components.hooks]
    lines += [f"MCP server {one.name}: {describe_mcp(one)}" for one in components.mcp_servers]
    lines += [f"LSP server {one.name}: {describe_lsp(one)}" for one in components.lsp_servers]
    for skill in (*components.skills, *components.commands):
        lines += [f"{skill.kind} {skill.name}: {line}" for line in describe_skill(skill)]
    if components.programs:
        lines.append(f"programs: adds {', '.join(components.programs)} to the shell's PATH")
    if components.npm_packages:
        packages = ", ".join(components.npm_packages)
        lines.append(f"npm: installs {packages} and the rest of its lock file, with no scripts")
    return [escape_invisible(line) for line in lines]


def needs_trust(components: Components) -> bool:
    servers = components.hooks or components.mcp_servers or components.lsp_servers
    return bool(
        servers
        or components.programs
        or components.npm_packages
        or _skills_needing_trust(components)
    )


def declarations_hash(components: Components) -> str:
    """Return a hash of what `describe` covers. Editing a component's text does not change it.

    Trust grants store this value, so the way it is computed must not change.
    """
    acting = [
        (s.name, s.inline_shell, s.allowed_tools, s.hooks, s.shell)
        for s in _skills_needing_trust(components)
    ]
    servers = (components.hooks, components.mcp_servers, components.lsp_servers)
    declared = (servers, components.programs, acting, *components.npm_packages)
    return hash_values(without_defaults(declared))


def is_covered_by_content(components: Components) -> bool:
    """Whether every release shows all that these run, so that trust in their files covers it.

    Release 0.1.0 did not show npm packages, bundles or Gemini's servers. Trust in a plugin that has
    any is bound to what it declares as well. Add here whatever a later release learns to run.
    """
    servers = components.mcp_servers
    return not (components.npm_packages or any(one.bundle or one.is_gemini for one in servers))


def describe_hook(hook: Hook) -> str:
    when = " ".join(filter(None, (hook.matcher, hook.condition)))
    prefix = f"on {when}, " if when else ""
    if hook.type == "prompt":
        return f"{prefix}asks the model: {hook.prompt}"
    if hook.type == "http":
        return prefix + _connects(hook.url, hook.headers, *hook.allowed_env)
    command = hook.command if hook.args is None else _join(hook.command, *hook.args)
    windows = f" (on Windows: {hook.command_windows})" if hook.command_windows else ""
    return prefix + _runs(command + windows, hook.env)


def describe_mcp(server: McpServer) -> str:
    if server.bundle:
        return f"unpacks the bundle {public_url(server.bundle)}, and runs the program that it names"
    if server.transport == "stdio":
        place = f" in {server.cwd}" if server.cwd else ""
        text = _runs(_join(server.command, *server.args) + place, server.env)
    else:
        oauth = (name for value in server.oauth.values() for name in names(str(value)))
        text = _connects(server.url, server.headers, server.bearer_variable, *oauth)
    if server.headers_helper:
        text += f"; for headers, {_runs(server.headers_helper, {})}"
    return text


def describe_lsp(server: LspServer) -> str:
    return _runs(_join(server.command, *server.args), server.env)


def describe_skill(skill: Skill) -> Iterator[str]:
    yield from (f"runs {command}" for command in skill.inline_shell)
    if skill.allowed_tools:
        yield f"may use {', '.join(skill.allowed_tools)} without asking"
    yield from (f"hook {hook.event}: {describe_hook(hook)}" for hook in skill.hooks)


def _skills_needing_trust(components: Components) -> list[Skill]:
    skills = (*components.skills, *components.commands)
    return [skill for skill in skills if skill.inline_shell or skill.allowed_tools or skill.hooks]


def _runs(command: str, env: Mapping[str, str]) -> str:
    settings = [f"{name}={_shown(value, is_secret_name(name))}" for name, value in env.items()]
    given = _variables(command, *env.values())
    return f"runs {command}" + _clause("with", settings) + _clause("is given", given)


def _connects(url: str, headers: Mapping[str, str], *variables: str) -> str:
    shown = [f"{name}: {_shown(value, True)}" for name, value in headers.items()]
    sent = [*_variables(url, *headers.values()), *(f"${name}" for name in variables if name)]
    if not url:
        return "has no URL, so it connects to nothing"
    # A variable before the `@` can end the host there, so such a URL is shown whole.
    target = url if "$" in url.rpartition("@")[0] else public_url(url)
    return f"connects to {target}" + _clause("with", shown) + _clause("sends", sent)


def _shown(value: str, secret: bool) -> str:
    return MASK if secret and value and "$" not in value else value


def _variables(*texts: str) -> list[str]:
    found = (
        f"${name}" for text in texts for name in names(text) if not _BUILT_IN_VARIABLE.match(name)
    )
    return [name.replace("$user_config.", "your option ") for name in found]


def _clause(verb: str, items: list[Any]) -> str:
    return f"; {verb} {', '.join(dict.fromkeys(items))}" if items else ""


def _join(*words: str) -> str:
    return " ".join(shlex.quote(word) if not word or " " in word else word for word in words)


def escape_invisible(line: str) -> str:
    """Escape line breaks, control codes and direction marks, which could hide a command."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)
