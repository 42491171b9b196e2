"""Connects a session's MCP servers to its turns, and to the user as `session.mcp`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar
from weakref import WeakSet

from ....connectors.event_loop import wait_for
from ....connectors.mcp.pool import Pool, ServerEntry
from ....connectors.mcp.records import Caller, Json, Progress
from ....connectors.mcp.settings import McpSettings
from ....errors import DshError
from ....market.api import Market
from ...main_thread import MainThread
from ...permissions.gate import Gate
from ...types.extension import Extension, ExtensionContext, Passage
from ...types.frontend import Answers, Form, Frontend
from ...types.tool import Call, Result, Tool
from . import prompts
from .content import python_value
from .elicitation import elicitation
from .notices import Notices
from .proxy import NoSuchToolError, ServerProxy, identifier
from .tools import (
    ServerTool,
    agent_tools,
    denied_servers,
    read_resource,
    resource_tools,
    server_tools,
)

T = TypeVar("T")

INSTRUCTIONS_BUDGET = 2048
"""Servers' instructions get this many characters up front. The rest follow a first call."""


class McpExtension(Extension):
    """`session.mcp["server"].tool(**arguments)` calls a tool, with no model."""

    def __init__(self, market: Market, gate: Gate, frontend: Callable[[], Frontend]) -> None:
        self._market, self._gate, self._frontend = market, gate, frontend
        self._notices = Notices()
        self._prepared: WeakSet[ExtensionContext] = WeakSet()
        self._built: object = None
        self._tools: list[Tool] = []
        self._by_server: dict[str, dict[str, ServerTool]] = {}
        self._by_name: dict[str, ServerTool] = {}
        self._proxies: dict[str, ServerProxy] = {}

    @cached_property
    def pool(self) -> Pool:
        market = self._market
        return Pool(market, McpSettings(config=market.config))

    @property
    def is_running(self) -> bool:
        return "pool" in vars(self) and self.pool.is_running

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        await self._prepare(ctx)
        self._build()
        return self._tools

    async def expand(
        self, ctx: ExtensionContext, name: str, arguments: str
    ) -> Sequence[Passage] | None:
        await self._prepare(ctx)
        passage = await prompts.expand(ctx, self._gate, self.pool, name, arguments)
        return [passage] if passage else None

    async def offered_prompts(self, ctx: ExtensionContext) -> dict[str, tuple[ServerEntry, Json]]:
        await self._prepare(ctx)
        offering = [each for each in self.pool.entries.values() if each.listing.prompts]
        return prompts.listed(self._permitted(offering))

    async def mention(self, ctx: ExtensionContext, name: str) -> Passage | None:
        await self._prepare(ctx)
        return await prompts.attach(ctx, self._gate, self.pool, name)

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        await self._prepare(ctx)
        passages, left = {}, INSTRUCTIONS_BUDGET
        instructing = [each for each in self.pool.entries.values() if each.listing.instructions]
        for entry in self._permitted(instructing):
            passage = _instructions(entry)
            if passage and passage.key not in passages and len(passage.text) <= left:
                passages[passage.key] = passage
                left -= len(passage.text)
        return list(passages.values())

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        own = self._by_name.get(call.tool.name)
        passage = own and _instructions(own.entry)
        return [passage] if passage else []

    def completions(self, ctx: ExtensionContext) -> Sequence[str]:
        self.pool.update(ctx.loadout)
        return list(prompts.completions(self.pool.entries.values()))

    async def close(self) -> None:
        if "pool" in vars(self):
            await self.pool.close()

    def __getitem__(self, name: str) -> ServerProxy:
        name = self.pool.find(name, recent=True).name
        self.tools_of(name)
        return self._proxies.setdefault(name, ServerProxy(self, name))

    def __iter__(self) -> Iterator[str]:
        self.pool.refresh()
        return iter(self.pool.entries)

    def __repr__(self) -> str:
        return f"<MCP servers: {', '.join(self) or 'none'}>"

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def known_functions(self, server: str) -> list[str]:
        """Return the tools' Python names for tab completion, without starting the server."""
        try:
            return [identifier(tool["name"]) for tool in self.pool.find(server).tools]
        except DshError:
            return []

    def tools_of(self, server: str) -> dict[str, ServerTool]:
        """Return a server's tools by its own names, and start it if they are not known."""
        entry = self.pool.find(server, recent=True)
        if entry.ready().listing is None:
            wait_for(entry.ready().connect())
        self._build()
        return self._by_server.get(entry.name, {})

    def find_tool(self, server: str, name: str) -> ServerTool:
        """Find a tool by the name that the server, Python or the model has for it."""
        tools = self.tools_of(server)
        if name in tools:
            return tools[name]
        for own, each in tools.items():
            if name in (identifier(own), each.tool.name):
                return each
        raise NoSuchToolError(f"tool of {server}", name, map(identifier, tools))

    def call(self, tool: ServerTool, arguments: Json, progress: Progress | None = None) -> Json:
        """Call `tool` and return the protocol's own result."""
        tool.check(arguments)
        return self._serve(tool.entry, partial(tool.call, arguments), progress)

    def read(self, server: str, uri: str) -> Any:
        """Read a resource, and return it as text, parsed JSON or bytes."""
        entry = self.pool.find(server)
        return python_value({"content": self._serve(entry, partial(read_resource, entry, uri))})

    def _serve(
        self,
        entry: ServerEntry,
        work: Callable[[Caller], Coroutine[Any, Any, T]],
        progress: Progress | None = None,
    ) -> T:
        main_thread = MainThread(self._frontend())

        async def ask(form: Form) -> Answers:
            answers: Answers = await main_thread.call(partial(main_thread.frontend.ask, form))
            return answers

        return main_thread.serve(work(Caller(progress, elicitation(entry.name, ask))))

    async def _prepare(self, ctx: ExtensionContext) -> None:
        """Update the pool and list unknown tools, once for each agent in a turn."""
        if ctx not in self._prepared:
            self.pool.update(ctx.loadout)
            replaying = ctx.recorder.replaying
            if ctx.preview or (replaying and not ctx.recorder.needs_local_servers):
                return
            unknown = [e for e in self.pool.entries.values() if e.server and not e.server.listing]
            unknown = [
                e for e in unknown if not replaying or e.active.component.transport == "stdio"
            ]
            if wanted := dict.fromkeys(each.ready() for each in self._permitted(unknown)):
                await self.pool.discover(*wanted)
            if replaying:
                return
            if servers := {e.server for e in self.pool.entries.values() if e.server}:
                await asyncio.gather(*(server.refresh_if_stale() for server in servers))
            self._prepared.add(ctx)
            self._notices.tell(ctx, self.pool)

    def _permitted(self, entries: list[ServerEntry]) -> list[ServerEntry]:
        denied = denied_servers(self._gate, self.pool) if entries else {}
        return [entry for entry in entries if entry.server not in denied]

    def _build(self) -> None:
        entries = list(self.pool.entries.values())
        state = [(entry, entry.listing) for entry in entries]
        if state == self._built:
            return
        found = server_tools(entries, self.pool.settings)
        by_server: dict[str, dict[str, ServerTool]] = {}
        for each in found:
            by_server.setdefault(each.entry.name, {})[each.listed["name"]] = each
        self._tools = agent_tools(found) + resource_tools(entries, self.pool.find, self._gate)
        self._by_server, self._by_name = by_server, {each.tool.name: each for each in found}
        self._built = state


def _instructions(entry: ServerEntry) -> Passage | None:
    if not (entry.server and (text := entry.listing.instructions.strip())):
        return None
    name = entry.server.target.name
    heading = f"The MCP server {name} says this about its tools:"
    return Passage("mcp", f"{heading}\n{text[:INSTRUCTIONS_BUDGET]}", key=f"server:{name}")
