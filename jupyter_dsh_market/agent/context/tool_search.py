"""Leaves most built-in tools, and a large set of MCP tools, out of requests until needed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from ...formats.text.values import table, text
from ...search import RELATED, Document, Hit, Segment, build_segment, rank
from ..permissions.gate import Gate
from ..permissions.rules import matches
from ..types.extension import Extension, ExtensionContext, Passage
from ..types.tool import Call, Result, Tool
from .on_demand import is_on_demand, listing, loaded_tools
from .passages import (
    SHORTLIST_CHARACTERS,
    entry,
    settings_of,
    size,
    tagged,
    tally,
    with_retractions,
)
from .router import Match, SkillRouter

MOST_TOOLS = 128
"""Providers accept at most this many tools in one request."""
DEFAULT_RESULTS = 5
MAX_RESULTS = 20
MAX_HINTS = 3
HINT_CHARACTERS = 200


def definition(tool: Tool) -> str:
    """Return the JSON with which a request describes `tool`."""
    described = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return json.dumps(described, ensure_ascii=False, separators=(",", ":"), default=dict)


class ToolIndex:
    """A search index of the tools that may be left out of a request."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self.tools = {tool.name: tool for tool in tools}

    @cached_property
    def size(self) -> int:
        return sum(size(definition(tool)) for tool in self.tools.values())

    @cached_property
    def _segment(self) -> Segment:
        return build_segment(map(_document, self.tools.values()), with_phrases=True)

    def search(self, query: str, limit: int) -> list[Hit]:
        return rank([self._segment], query, limit)

    def named(self, names: Iterable[str]) -> list[str]:
        """Return the tools that have these names, with or without the server's prefix."""
        found = (
            tool.name
            for name in names
            for tool in self.tools.values()
            if name in tool.names or tool.name.endswith(f"__{name}")
        )
        return list(dict.fromkeys(found))[:MAX_RESULTS]

    def entry(self, name: str) -> str:
        return entry(name, self.tools[name].description, HINT_CHARACTERS)


class ToolSearch(Extension):
    """Chooses the tools that a request describes, and offers a tool that finds the others.

    That tool is always offered, so that installing a skill keeps the prompt cache valid.
    """

    def __init__(self, router: SkillRouter, gate: Gate) -> None:
        self._router, self._gate = router, gate
        self._latest = self._searched = ToolIndex(())
        self._tool = Tool(
            "ToolSearch",
            "Find skills for the Skill tool, and load more tools, which you can then call.",
            {
                "type": "object",
                "properties": {
                    "query": {"type": "string", "description": "Keywords, or select:name,name"},
                    "kind": {"type": "string", "enum": ["skills", "tools"]},
                    "max_results": {"type": "integer", "minimum": 1, "maximum": MAX_RESULTS},
                },
                "required": ["query"],
            },
            self._search,
            effect="none",
            recorded=True,
        )

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return [self._tool]

    def offer(self, ctx: ExtensionContext, tools: Sequence[Tool]) -> Sequence[Tool]:
        built_in = self._on_demand(ctx, tools)
        deferred = self._deferred(ctx, tools)
        waiting = {tool.name: tool for tool in built_in} | (deferred.tools if deferred else {})
        fixed = [
            self._naming(built_in) if tool is self._tool else tool
            for tool in sorted(tools, key=lambda tool: tool.deferrable)
            if tool.name not in waiting
        ]
        loaded = [
            replace(tool, is_late=True)
            for tool in loaded_tools(ctx.context_messages, waiting.values())
        ]
        return [*fixed, *loaded[max(0, len(fixed) + len(loaded) - MOST_TOOLS) :]]

    def _on_demand(self, ctx: ExtensionContext, tools: Iterable[Tool]) -> list[Tool]:
        """Return the built-in tools that wait until needed. A subagent gets them all at once."""
        can_wait = not ctx.agent_id and ctx.allows_tool(self._tool)
        return list(filter(is_on_demand, tools)) if can_wait else []

    def _naming(self, built_in: Sequence[Tool]) -> Tool:
        names = f" Built in: {listing(built_in)}." if built_in else ""
        return replace(self._tool, description=self._tool.description + names)

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        deferred = self._deferred(ctx, list((await ctx.tools()).values()))
        if deferred is None:
            return with_retractions(ctx, "mcp", [])
        summary = Passage("mcp", _summary(deferred), "mcp:deferred")
        hits = deferred.search(prompt, MAX_HINTS)
        loaded = {tool.name for tool in loaded_tools(ctx.context_messages, deferred.tools.values())}
        names = [hit.key for hit in hits if hit.score >= RELATED and hit.key not in loaded]
        if not names:
            return [summary]
        lines = map(deferred.entry, names)
        heading = "MCP tools that may fit this prompt. ToolSearch gives their arguments:"
        return [summary, Passage("mcp", tagged("mcp", heading, *lines))]

    def _index(self, tools: Iterable[Tool]) -> ToolIndex:
        deferrable = [tool for tool in tools if tool.deferrable]
        if deferrable != list(self._latest.tools.values()):
            self._latest = ToolIndex(deferrable)
        return self._latest

    def _searchable(self, ctx: ExtensionContext, tools: Sequence[Tool]) -> ToolIndex:
        found = [*self._on_demand(ctx, tools), *(tool for tool in tools if tool.deferrable)]
        if found != list(self._searched.tools.values()):
            self._searched = ToolIndex(found)
        return self._searched

    def _deferred(self, ctx: ExtensionContext, tools: Sequence[Tool]) -> ToolIndex | None:
        """Return the tools to leave out, or None if they all fit or this agent cannot search."""
        index = self._index(tools)
        if not index.tools or not ctx.allows_tool(self._tool):
            return None
        fits = len(tools) <= MOST_TOOLS and index.size <= settings_of(ctx).tool_budget
        return None if fits else index

    async def _search(self, call: Call[ExtensionContext]) -> Result:
        ctx, arguments = call.ctx, call.arguments
        query, kind = arguments["query"].strip(), arguments.get("kind")
        words, limit = (
            query.removeprefix("select:"),
            int(arguments.get("max_results", DEFAULT_RESULTS)),
        )
        index = self._searchable(ctx, list((await ctx.tools()).values()))
        names = re.findall(r"[^\s,]+", words)
        only_names = words != query or all(index.named([name]) for name in names)
        named = index.named(names) if only_names else []
        tools = [] if kind == "skills" else named or [hit.key for hit in index.search(words, limit)]
        wants_skills = kind == "skills" or not (kind or named)
        skills = await self._skills(ctx, words, limit) if wants_skills else []
        lines = ["Tools, which you can now call:"] if tools else []
        lines += [index.entry(name) for name in tools]
        lines += ["Skills, for the Skill tool:"] if skills else []
        lines += [entry(match.name, match.description, SHORTLIST_CHARACTERS) for match in skills]
        data = {"tools": tools, "skills": [match.name for match in skills]}
        return Result("\n".join(lines) or "Nothing matches. Try other words.", data=data)

    async def _skills(self, ctx: ExtensionContext, words: str, limit: int) -> list[Match]:
        """Return the best skills for `words` that no permission rule denies."""
        tool = (await ctx.tools()).get("Skill")
        denials = self._gate.denials()

        def is_denied(match: Match) -> bool:
            return tool is not None and any(
                matches(rule, Call("", tool, {"skill": match.name}, ctx)) for rule in denials
            )

        room = limit + (MAX_RESULTS if denials else 0)
        found = self._router.route(ctx.loadout, words, room, gate=False)
        return [match for match in found if not is_denied(match)][:limit]


def _document(tool: Tool) -> Document:
    properties = table(tool.schema.get("properties")).items()
    arguments = (f"{name} {text(table(each).get('description'))}" for name, each in properties)
    server, _, name = tool.name.removeprefix("mcp__").rpartition("__")
    return Document(tool.name, name, f"{server} {tool.description}", " ".join(arguments))


def _summary(index: ToolIndex) -> str:
    return tagged(
        "mcp",
        f"{len(index.tools)} MCP tools are available but not described. Find them with ToolSearch.",
        tally(name.removeprefix("mcp__").rpartition("__")[0] for name in index.tools),
        name="deferred",
    )
