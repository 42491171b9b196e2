"""What an author wants to know before publishing, beyond what stops a plugin from loading here."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...errors import DshError
from ..components import markdown_components as documents
from ..plugins import agent_plugins_v1 as v1
from ..plugins.catalog import MARKETPLACE_PATHS, read_catalog
from ..plugins.component_reader import ComponentReader
from ..plugins.layout import MARKDOWN_KEYS
from ..plugins.manifests import MANIFEST_PATHS, read_manifests
from ..records import Catalog, Components, Diagnostic, Plugin
from ..text.source_tree import SourceTree
from ..text.values import table, text
from .lint_commands import check_commands

_KEBAB_CASE = re.compile(r"[a-z0-9]+(?:[-.][a-z0-9]+)*")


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
    """The folder that a manifest or marketplace file speaks for."""
    path = path.resolve()
    if not path.exists():
        raise DshError(f"{path} does not exist.", "Name the folder of a plugin or marketplace.")
    if path.is_dir():
        return path
    known = (own for _, own in (*MANIFEST_PATHS, *MARKETPLACE_PATHS) if path.match(own))
    return path.parents[max((own.count("/") for own in known), default=0)]


def _check_marketplaces(tree: SourceTree) -> None:
    """Only the first is read here, but each other one has a host that reads it."""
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
        if len(manifests) > 1:  # the files of a dialect that another one outranks here
            ComponentReader(tree, [manifest], plugin.name).read(only_listed_skills=False)
    if found == Components() and not plugin.dependencies and not plugin.diagnostics:
        tree.warn("", "The plugin has no components.", "Add one, such as skills/<name>/SKILL.md.")
    _check_skills(tree, found)
    check_commands(tree, plugin, found)
    return tree.diagnostics


def _check_skills(tree: SourceTree, found: Components) -> None:
    for skill in found.skills:
        document = documents.load(tree, skill.path)
        if document and document.is_yaml and (fault := v1.skill_fault(skill.name, document)):
            message = f"Hosts that enforce the Agent Skills specification skip it: {fault}."
            tree.warn(skill.path, message, "Mend its frontmatter.")


def _unknown_dependencies(catalog: Catalog) -> Iterator[Diagnostic]:
    names = {plugin.name for plugin in catalog.plugins}
    for plugin in catalog.plugins:
        for needed in plugin.dependencies:
            name = catalog.renames.get(needed.name, needed.name)
            if needed.source in ("", catalog.name) and name not in names:
                message = f"{plugin.name} depends on {needed.name!r}, which is not in this source."
                yield Diagnostic(plugin.path or ".", message, "Add it, or name its `marketplace`.")
