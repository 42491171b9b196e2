"""Checks what a plugin would run or permit, which otherwise fails only once it is in use."""

import os
import re
from collections.abc import Iterator, Sequence

from ...errors import DshError
from ..components.hooks import check_shell_line
from ..components.tool_rules import split_rule
from ..records import Components, Hook, LspServer, McpServer, Plugin
from ..templates.shell_words import INTERPRETER, SCRIPT, shell_words
from ..text.paths import normalise
from ..text.source_tree import SourceTree

_UNDER_ROOT = re.compile(r"\$\{?(?:[A-Z]+_)?PLUGIN_ROOT\}?/([\w./ -]+)")
_RELATIVE = re.compile(r"(\./[\w./ -]+)")
_BEFORE_PROGRAM = (";", "&", "|", "(", "\n", "exec")


def check_commands(tree: SourceTree, plugin: Plugin, found: Components) -> None:
    skills = (*found.skills, *found.commands)
    hooks = [("", hook) for hook in found.hooks]
    hooks += [(skill.path, hook) for skill in skills for hook in skill.hooks]
    for path, hook in hooks:
        _check_hook(tree, path, hook)
    runners: list[Hook | McpServer | LspServer] = [*found.mcp_servers, *found.lsp_servers]
    for one in (*(hook for _, hook in hooks), *runners):
        _check_options(tree, plugin, one)
        words = shell_words(one.command) if one.args is None else [one.command, *one.args]
        for path, is_program in _scripts(words, isinstance(one, Hook) and one.cwd == "."):
            _check_script(tree, path, is_program)
    for skill in skills:
        _check_tool_list(tree, skill.path, (*skill.allowed_tools, *skill.disallowed_tools))
    for agent in found.agents:
        _check_tool_list(tree, agent.path, (*(agent.tools or ()), *agent.disallowed_tools))


def _check_hook(tree: SourceTree, path: str, hook: Hook) -> None:
    try:
        if hook.condition:
            split_rule(hook.condition)
        if hook.args is None:
            check_shell_line(hook.command)
    except DshError as error:
        cause = f"A {hook.native_event or hook.event} hook cannot run: {error.cause}"
        tree.fail(path, DshError(cause, error.remedy))


def _check_options(tree: SourceTree, plugin: Plugin, one: Hook | McpServer | LspServer) -> None:
    declared = {option.name for option in plugin.options}
    for name in re.findall(r"\$\{user_config\.([\w.-]+)\}", repr(one)):
        if name not in declared:
            cause = f"A hook or server needs the option {name}, which nobody can set."
            tree.fail("", DshError(cause, "Declare it in the manifest's `userConfig`."))


def _check_tool_list(tree: SourceTree, path: str, entries: Sequence[str]) -> None:
    """One with no brackets may be another host's tool, such as `github/*`."""
    for entry in entries:
        try:
            if "(" in entry or ")" in entry:
                split_rule(entry)
        except DshError as error:
            tree.warn(path, error.cause, "Write Tool, or Tool(specifier).")


def _scripts(words: Sequence[str], runs_in_root: bool) -> Iterator[tuple[str, bool]]:
    """The plugin's files that `words` run, each with whether it is started as a program.

    Any other path, such as a log's, need not exist yet.
    """
    before = ";"
    for word in words:
        own = _UNDER_ROOT.fullmatch(word) or (runs_in_root and _RELATIVE.fullmatch(word))
        is_program = before in _BEFORE_PROGRAM
        is_run = is_program or INTERPRETER.fullmatch(before) or SCRIPT.fullmatch(word)
        if before == "-c" and " " in word:
            yield from _scripts(shell_words(word), runs_in_root)
        elif own and is_run and not before.startswith(">"):
            yield own[1], is_program
        runs_in_root = runs_in_root and word != "cd"
        before = before if re.match(r"\w+=", word) and is_program else word


def _check_script(tree: SourceTree, path: str, is_program: bool) -> None:
    try:
        path = normalise(path)
        if not tree.kind(path):
            raise DshError("A hook or server runs it, but it does not exist.", "Add it.")
        if is_program and not os.access(tree.real(path), os.X_OK):
            cause = "A hook or server runs it, but it is not executable."
            raise DshError(cause, "Run `chmod +x` on it, and commit that.")
    except DshError as error:
        tree.fail(path, error)
