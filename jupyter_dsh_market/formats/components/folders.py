"""Finds the skills, commands, subagents and rules in a folder."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..records import Components, Diagnostic, Rule, Skill, Subagent
from ..text.paths import join
from ..text.source_tree import SourceTree
from . import markdown_components as markdown
from .markdown_components import MarkdownFile

Named = TypeVar("Named", Skill, Subagent, Rule)
Found = tuple[Components, tuple[Diagnostic, ...]]

MARKDOWN = (".md", ".mdc", ".markdown")
_SUFFIX = re.compile(r"(?:\.agent|\.prompt)?\.\w+\Z", re.IGNORECASE)


def read_folder(root: Path, boundary: Path | None = None) -> Found:
    """Read a folder that is laid out like `.claude/`. Its links may lead within `boundary`."""
    tree = SourceTree(str(root), str(boundary or root))
    if not root.is_dir():
        return Components(), ()
    components = Components(
        skills=_own_skills(tree, "skills"),
        commands=unique(tree, find_files(tree, "commands", markdown.command)),
        agents=unique(tree, find_files(tree, "agents", markdown.subagent)),
        rules=unique(tree, find_files(tree, "rules", markdown.project_rule)),
    )
    return components, tree.diagnostics


def read_skills(folder: Path, boundary: Path | None = None) -> Found:
    """Read a folder that holds nothing but skills."""
    tree = SourceTree(str(folder), str(boundary or folder))
    return Components(skills=_own_skills(tree, "") if folder.is_dir() else ()), tree.diagnostics


def _own_skills(tree: SourceTree, folder: str) -> tuple[Skill, ...]:
    """Read skills outside a plugin, where a single `<name>.md` also counts as a skill."""
    if tree.kind(folder) != "folder":
        return ()
    found = find_skills(tree, folder, below=True)
    skills = [markdown.folder_skill(document, name) for name, document in found]
    skills += find_files(tree, folder, markdown.skill, nested=False)
    return unique(tree, skills)


def skill_file(tree: SourceTree, folder: str) -> str:
    """Return the path of the SKILL.md in `folder`, in any letter case, or "" if it has none."""
    path = join(folder, "SKILL.md")
    if tree.kind(path) == "file":
        return path
    paths = (join(folder, name) for name in tree.names(folder) if name.lower() == "skill.md")
    return next((path for path in paths if tree.kind(path) == "file"), "")


def find_skills(
    tree: SourceTree, folder: str, *, below: bool = False, nested: bool = True, depth: int = 0
) -> Iterator[tuple[str, MarkdownFile]]:
    """Yield the name and file of the skill in `folder`, or else of each skill under it.

    With `below`, `folder` itself is never a skill. Without `nested`, only its direct children are
    looked at.
    """
    if not below and (path := skill_file(tree, folder)):
        if document := markdown.load(tree, path):
            yield "-".join(folder.rpartition("/")[2].split()), document
    elif nested or not depth:
        for _, child, kind in _visible_first(tree.children(folder, depth + 1)):
            if kind == "folder":
                yield from find_skills(tree, child, nested=nested, depth=depth + 1)


def _visible_first(children: Iterable[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Sort hidden folders last, because they mostly hold copies made for a particular agent."""
    return sorted(children, key=lambda child: child[0][0] == ".")


def find_files(
    tree: SourceTree,
    path: str,
    build: Callable[[MarkdownFile, str], Named],
    suffixes: tuple[str, ...] = MARKDOWN,
    *,
    nested: bool = True,
) -> Iterator[Named]:
    """Yield the component at `path`, or each one under it. Subfolders become part of the name."""

    def walk(path: str, kind: str, parts: tuple[str, ...]) -> Iterator[Named]:
        if kind == "file" and (document := markdown.load(tree, path)):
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
    """Keep the first component of each name. A later one takes its alias if that is free."""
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
