"""Reads all of a plugin's components, each kind from the one dialect that supplies it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from ...errors import DshError
from ..components import markdown_components as markdown
from ..components.folders import MARKDOWN, Named, find_files, find_skills, skill_file, unique
from ..components.hooks import read_hooks
from ..components.lsp import read_language_servers
from ..components.markdown_components import MarkdownFile
from ..components.mcp import read_bundle, read_servers
from ..limits import PROMPT_BYTES, in_words
from ..records import Components, Dialect, Hook, LspServer, McpServer, Skill
from ..text.markdown import to_text
from ..text.source_tree import SourceTree
from ..text.values import slug, table, text
from . import agent_plugins_v1 as v1
from .layout import Location, declared_in, locate
from .manifests import Manifest
from .npm import npm_packages


class ComponentReader:
    def __init__(self, tree: SourceTree, manifests: Sequence[Manifest], name: str) -> None:
        self.tree = tree
        self.manifests = manifests
        self.name = name
        self.has_manifest = any(manifest.path for manifest in manifests)

    def read(self, *, only_listed_skills: bool) -> Components:
        return Components(
            skills=unique(self.tree, self.skills(only_listed_skills)),
            commands=self.files("commands", markdown.command),
            agents=self.files("agents", markdown.subagent),
            rules=self.files("rules", markdown.rule),
            hooks=self.hooks(),
            mcp_servers=_first_of_each_name(self.mcp_servers()),
            lsp_servers=_first_of_each_name(self.lsp_servers()),
            programs=self.programs(),
            npm_packages=npm_packages(self.tree),
            **(self.kimi_prompts() or self.gemini_context()),
        )

    def skills(self, only_listed: bool) -> Iterator[Skill]:
        dialect, places = locate(self.tree, self.manifests, "skills")
        listed = [place for place in places if not place.is_default and place.path]
        if only_listed and listed:
            places = listed
        elif self.is_root_scanned(has_skills_folder=bool(places)):
            places = [Location("", is_default=True)]
        for place in places:
            if (folder := self.skill_folder(place.path)) is None:
                continue
            # Whoever lists some skills under category folders means to leave the others out.
            is_flat = bool(listed) if place.is_default else not folder
            strict = dialect == "v1"
            found = find_skills(self.tree, folder, nested=not (is_flat or strict), below=strict)
            if not folder and place.is_default and skill_file(self.tree, ""):
                found = chain(found, find_skills(self.tree, "", below=True))
            for name, document in found:
                if not strict or v1.is_conformant(name, document):
                    yield self.skill(name, document)

    def skill_folder(self, path: str) -> str | None:
        if self.tree.kind(path) == "folder":
            return path
        folder, _, name = path.rpartition("/")
        if name.lower() == "skill.md":
            return folder
        self.tree.fail(path, DshError("A skill is a folder.", "Move this to <name>/SKILL.md."))
        return None

    def is_root_scanned(self, has_skills_folder: bool) -> bool:
        """Return whether to look for skills in the whole plugin, and not only in `skills/`.

        The root may be a skill itself, or a collection of skills that has no manifest.
        """
        if any(one.dialect == "v1" or "skills" in one.data for one in self.manifests):
            return False
        if skill_file(self.tree, ""):
            return not (self.has_manifest and has_skills_folder)
        return not (self.has_manifest or has_skills_folder)

    def skill(self, name: str, document: MarkdownFile) -> Skill:
        # The root folder's own name is an accident of where it was checked out.
        name = name or slug(document.fields.get("name")) or self.name
        return markdown.folder_skill(document, name)

    def files(self, key: str, build: Callable[[MarkdownFile, str], Named]) -> tuple[Named, ...]:
        dialect, places = locate(self.tree, self.manifests, key)
        suffixes = (*MARKDOWN, ".txt") if (dialect, key) == ("cursor", "commands") else MARKDOWN
        found = (one for at in places for one in find_files(self.tree, at.path, build, suffixes))
        return unique(self.tree, found) if places else ()

    def configs(self, key: str) -> Iterator[tuple[Any, str, Dialect]]:
        """Yield each JSON value that declares `key`, with its path and its dialect."""
        dialect, places = locate(self.tree, self.manifests, key)
        seen = set()
        for place in places:
            path = self.tree.shown(place.path)
            if place.inline is not None:
                yield place.inline, path, dialect
            elif place.path.endswith((".mcpb", ".dxt")):
                yield place.path, path, dialect
            elif (real := self.tree.real(place.path)) not in seen:
                seen.add(real)
                try:
                    yield self.tree.json(place.path), path, dialect
                except DshError as error:
                    self.tree.fail(place.path, error)

    def hooks(self) -> tuple[Hook, ...]:
        hooks: list[Hook] = []
        for data, path, dialect in self.configs("hooks"):
            found, faults = read_hooks(data, path, dialect)
            self.tree.report(*faults)
            hooks += found
        in_claude_form = [hook for hook in hooks if not hook.native_event]
        # A manifest and its entry often both declare the same hooks.
        return tuple({repr(hook): hook for hook in in_claude_form or hooks}.values())

    def mcp_servers(self) -> Iterator[McpServer]:
        for data, path, dialect in self.configs("mcpServers"):
            if isinstance(data, str):
                servers, faults = read_bundle(data)
            elif dialect == "v1":
                servers, faults = v1.read_servers(self.tree, data, path)
            else:
                servers, faults = read_servers(data, path, dialect)
            self.tree.report(*faults)
            yield from (replace(server, is_gemini=dialect == "gemini") for server in servers)

    def lsp_servers(self) -> Iterator[LspServer]:
        for data, path, _ in self.configs("lspServers"):
            servers, faults = read_language_servers(data, path)
            self.tree.report(*faults)
            yield from servers

    def programs(self) -> tuple[str, ...]:
        if self.tree.kind("bin") != "folder":
            return ()
        files = (name for name, _, kind in self.tree.children("bin") if kind == "file")
        return tuple(name for name in files if name[0] != ".")

    def kimi_prompts(self) -> dict[str, Any]:
        """Read the prompts of a Kimi manifest.

        They are left out if there is also a Claude manifest, because they then only repeat its
        hooks.
        """
        kimi = next((m for m in self.manifests if m.dialect == "kimi"), None)
        if not kimi or any(m.dialect == "claude" and m.path for m in self.manifests):
            return {}
        files = tuple(place.path for place in declared_in(self.tree, kimi, "systemPromptPath"))
        prompts = [self.prompt(kimi, "systemPrompt"), self.prompt_text(kimi, files)]
        return {
            "system_prompt": "\n\n".join(filter(None, prompts)),
            "prompt_files": files,
            "skill_instructions": self.prompt(kimi, "skillInstructions"),
            "start_skill": text(table(kimi.data.get("sessionStart")).get("skill")),
        }

    def gemini_context(self) -> dict[str, Any]:
        gemini = next((m for m in self.manifests if m.dialect == "gemini"), None)
        if not gemini:
            return {}
        files = tuple(place.path for place in declared_in(self.tree, gemini, "contextFileName"))
        return {"system_prompt": self.prompt_text(gemini, files), "prompt_files": files}

    def prompt(self, manifest: Manifest, key: str) -> str:
        value = text(manifest.data.get(key)).strip()
        if len(value.encode()) <= PROMPT_BYTES:
            return value
        cause = f"`{key}` is past the limit of {in_words(PROMPT_BYTES)}."
        self.tree.fail(manifest.path, DshError(cause, "Move the bulk of it into a skill."))
        return ""

    def prompt_text(self, manifest: Manifest, files: Sequence[str]) -> str:
        try:
            return "\n\n".join(to_text(self.short_file(path)).strip() for path in files)
        except DshError as error:
            self.tree.fail(manifest.path, error)
            return ""

    def short_file(self, path: str) -> bytes:
        try:
            return self.tree.read(path, PROMPT_BYTES)
        except DshError as error:
            self.tree.fail(path, error)
            return b""


def _first_of_each_name(servers: Iterator[Any]) -> tuple[Any, ...]:
    kept: dict[str, Any] = {}
    for server in servers:
        kept.setdefault(server.name, server)
    return tuple(kept.values())
