"""Checks a plugin for its author, including faults that only show later or in other agents."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import DshError
from ..components import markdown_components as markdown
from ..components.hooks import check_shell_line
from ..components.tool_rules import split_rule
from ..plugins import agent_plugins_v1 as v1
from ..plugins.catalog import MARKETPLACE_PATHS, read_catalog
from ..plugins.component_reader import ComponentReader
from ..plugins.layout import MARKDOWN_KEYS
from ..plugins.manifests import MANIFEST_PATHS, read_manifests
from ..records import Catalog, Components, Diagnostic, Hook, LspServer, McpServer, Plugin
from ..templates.shell_words import INTERPRETER, SCRIPT, shell_words
from ..text.paths import normalise
from ..text.source_tree import SourceTree
from ..text.values import table, text

_KEBAB_CASE = re.compile(r"[a-z0-9]+(?:[-.][a-z0-9]+)*")
_UNDER_ROOT = re.compile(r"\$\{?(?:[A-Z]+_)?PLUGIN_ROOT\}?/([\w./ -]+)")
_RELATIVE = re.compile(r"(\./[\w./ -]+)")
_BEFORE_PROGRAM = (";", "&", "|", "(", "\n", "exec")


def lint(path: Path) -> tuple[Catalog, list[Diagnostic]]:
    """Read a marketplace, plugin or skill, and list every fault in it, errors first."""
    root = _root_of(path)
    try:
        catalog = read_catalog(root, root.name)
    except DshError as error:
        return Catalog(root.name), [Diagnostic(".", error.cause, error.remedy, "error")]
    tree = SourceTree(str(root))
    tree.report(*catalog.diagnostics)
    _check_marketplaces(tree)
    if not catalog.plugins:
        remedy = "Name a folder with a marketplace file, a plugin.json or a SKILL.md."
        tree.fail("", DshError("There is no plugin here.", remedy))
    for plugin in catalog.plugins:
        for fault in plugin.diagnostics:  # an entry's path is only that of the marketplace file
            named = replace(fault, message=f"{plugin.name}: {fault.message}")
            tree.report(fault if plugin.components else named)
        if plugin.components and plugin.installable:
            tree.report(*_check_plugin(tree.below(plugin.path), plugin, plugin.components))
    tree.report(*_unknown_dependencies(catalog))
    return catalog, sorted(tree.diagnostics, key=lambda fault: (fault.severity, fault.path))


def _root_of(path: Path) -> Path:
    """Return the folder to check, given that folder or a manifest or marketplace file in it."""
    path = path.resolve()
    if not path.exists():
        raise DshError(f"{path} does not exist.", "Name the folder of a plugin or marketplace.")
    if path.is_dir():
        return path
    known = (own for _, own in (*MANIFEST_PATHS, *MARKETPLACE_PATHS) if path.match(own))
    return path.parents[max((own.count("/") for own in known), default=0)]


def _check_marketplaces(tree: SourceTree) -> None:
    """Check every marketplace file.

    Only the first is loaded here, but other agents read the rest.
    """
    for dialect, path in MARKETPLACE_PATHS:
        if not path.startswith(".") or tree.kind(path) != "file":
            continue
        try:
            data = table(tree.json(path))
        except DshError as error:
            tree.fail(path, error)
            continue
        if dialect != "kimi" and not text(data.get("name")):
            tree.fail(path, DshError("The marketplace has no `name`.", "Give it one."))
        if dialect == "claude" and not table(data.get("owner")).get("name"):
            tree.warn(path, "It has no `owner`, which Claude Code needs.", 'Add {"name": "..."}.')


def _check_plugin(tree: SourceTree, plugin: Plugin, found: Components) -> tuple[Diagnostic, ...]:
    manifests, _ = read_manifests(tree)
    for manifest in manifests:
        name = text(manifest.data.get("name"))
        if not name and manifest.dialect != "codex":
            tree.fail(manifest.path, DshError("The manifest has no `name`.", "Give it one."))
        elif name and not _KEBAB_CASE.fullmatch(name) and manifest.dialect != "kimi":
            tree.warn(manifest.path, f"The name {name!r} is not kebab-case.", "Write my-plugin.")
        folder = manifest.path.rpartition("/")[0]
        for key in (*MARKDOWN_KEYS, "hooks"):
            if folder and key not in manifest.data and tree.kind(f"{folder}/{key}"):
                tree.warn(f"{folder}/{key}", "Nothing is read from here.", f"Move it to ./{key}.")
        if len(manifests) > 1:  # also check the dialects that are not loaded here
            ComponentReader(tree, [manifest], plugin.name).read(only_listed_skills=False)
    if found == Components() and not plugin.dependencies and not plugin.diagnostics:
        tree.warn("", "The plugin has no components.", "Add one, such as skills/<name>/SKILL.md.")
    _check_skills(tree, found)
    _check_commands(tree, plugin, found)
    return tree.diagnostics


def _check_skills(tree: SourceTree, found: Components) -> None:
    for skill in found.skills:
        document = markdown.load(tree, skill.path)
        if document and document.is_yaml and (fault := v1.skill_fault(skill.name, document)):
            message = f"Hosts that enforce the Agent Skills specification skip it: {fault}."
            tree.warn(skill.path, message, "Fix its frontmatter.")


def _unknown_dependencies(catalog: Catalog) -> Iterator[Diagnostic]:
    names = {plugin.name for plugin in catalog.plugins}
    for plugin in catalog.plugins:
        for needed in plugin.dependencies:
            name = catalog.renames.get(needed.name, needed.name)
            if needed.source in ("", catalog.name) and name not in names:
                message = f"{plugin.name} depends on {needed.name!r}, which is not in this source."
                yield Diagnostic(plugin.path or ".", message, "Add it, or name its `marketplace`.")


def _check_commands(tree: SourceTree, plugin: Plugin, found: Components) -> None:
    """Check what the plugin would run or permit, which would otherwise fail only in use."""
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
    """Check the entries that have brackets.

    Others may be another agent's tools, like `github/*`.
    """
    for entry in entries:
        try:
            if "(" in entry or ")" in entry:
                split_rule(entry)
        except DshError as error:
            tree.warn(path, error.cause, "Write Tool, or Tool(specifier).")


def _scripts(words: Sequence[str], runs_in_root: bool) -> Iterator[tuple[str, bool]]:
    """Yield the plugin's files that `words` run, and whether each is started as a program.

    Any other path, such as that of a log, does not have to exist yet.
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
