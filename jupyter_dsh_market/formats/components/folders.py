"""Finds the Markdown components in a folder."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..records import Components, Diagnostic, Rule, Skill, Subagent
from ..text.paths import join
from ..text.source_tree import SourceTree
from . import markdown_components as documents
from .markdown_components import Document

Named = TypeVar("Named", Skill, Subagent, Rule)
Found = tuple[Components, tuple[Diagnostic, ...]]

MARKDOWN = (".md", ".mdc", ".markdown")
_SUFFIX = re.compile(r"(?:\.agent|\.prompt)?\.\w+\Z", re.IGNORECASE)


def read_folder(root: Path, boundary: Path | None = None) -> Found:
    """A folder laid out as `.claude/` is. Its links may lead anywhere under `boundary`."""
    tree = SourceTree(str(root), str(boundary or root))
    if not root.is_dir():
        return Components(), ()
    components = Components(
        skills=_own_skills(tree, "skills"),
        commands=unique(tree, find_files(tree, "commands", documents.command)),
        agents=unique(tree, find_files(tree, "agents", documents.subagent)),
        rules=unique(tree, find_files(tree, "rules", documents.project_rule)),
    )
    return components, tree.diagnostics


def read_skills(folder: Path, boundary: Path | None = None) -> Found:
    """A folder that holds nothing but skills."""
    tree = SourceTree(str(folder), str(boundary or folder))
    return Components(skills=_own_skills(tree, "") if folder.is_dir() else ()), tree.diagnostics


def _own_skills(tree: SourceTree, folder: str) -> tuple[Skill, ...]:
    """Outside a plugin, `<name>.md` is a skill too."""
    if tree.kind(folder) != "folder":
        return ()
    found = find_skills(tree, folder, below=True)
    skills = [documents.folder_skill(document, name) for name, document in found]
    skills += find_files(tree, folder, documents.skill, nested=False)
    return unique(tree, skills)


def skill_file(tree: SourceTree, folder: str) -> str:
    """The path of the SKILL.md in `folder`, in whatever letter case, or empty."""
    path = join(folder, "SKILL.md")
    if tree.kind(path) == "file":
        return path
    paths = (join(folder, name) for name in tree.names(folder) if name.lower() == "skill.md")
    return next((path for path in paths if tree.kind(path) == "file"), "")


def find_skills(
    tree: SourceTree, folder: str, *, below: bool = False, nested: bool = True, depth: int = 0
) -> Iterator[tuple[str, Document]]:
    """The name and file of the skill that `folder` is, or else of each one under it."""
    if not below and (path := skill_file(tree, folder)):
        if document := documents.load(tree, path):
            yield "-".join(folder.rpartition("/")[2].split()), document
    elif nested or not depth:
        for _, child, kind in _visible_first(tree.children(folder, depth + 1)):
            if kind == "folder":
                yield from find_skills(tree, child, nested=nested, depth=depth + 1)


def _visible_first(children: Iterable[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Hidden folders mostly hold copies made for one host or another."""
    return sorted(children, key=lambda child: child[0][0] == ".")


def find_files(
    tree: SourceTree,
    path: str,
    build: Callable[[Document, str], Named],
    suffixes: tuple[str, ...] = MARKDOWN,
    *,
    nested: bool = True,
) -> Iterator[Named]:
    """The component that `path` is, or each one under it. Subfolders become parts of the name."""

    def walk(path: str, kind: str, parts: tuple[str, ...]) -> Iterator[Named]:
        if kind == "file" and (document := documents.load(tree, path)):
            name = _SUFFIX.sub("", ":".join(parts) or path.rpartition("/")[2])
            yield build(document, "-".join(name.split()))
        elif kind == "folder" and (nested or not parts):
            for name, child, child_kind in tree.children(path, len(parts)):
                if _is_component(name, child_kind, suffixes):
                    yield from walk(child, child_kind, (*parts, name))

    return walk(path, tree.kind(path), ())


def _is_component(name: str, kind: str, suffixes: tuple[str, ...]) -> bool:
    if name[0] in "._" or name.lower() == "readme.md":
        return False
    return kind == "folder" or name.lower().endswith(suffixes)


def unique(tree: SourceTree, components: Iterable[Named]) -> tuple[Named, ...]:
    """The first of each name. A later one goes by its declared name if that is free."""
    kept: dict[str, Named] = {}
    paths = set()
    for component in components:
        if component.path in paths:
            continue
        paths.add(component.path)
        first = kept.setdefault(component.name, component)
        if first is component or replace(component, path=first.path) == first:
            continue
        if not isinstance(component, Rule) and component.alias and component.alias not in kept:
            kept[component.alias] = replace(component, name=component.alias, alias="")
        else:
            message = f"It is not loaded, because {first.path} is also named {first.name!r}."
            tree.warn(component.path, message, "Rename one of them.")
    return tuple(kept.values())
