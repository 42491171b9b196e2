"""Selects what another agent may use from a loadout: tools, prompts and the files of skills."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...agent.context.passages import settings_of
from ...agent.extensions.mcp.prompts import fetch
from ...agent.extensions.skills.listing import whole_listing
from ...agent.extensions.skills.rendering import file_of
from ...agent.permissions.file_policy import FilePolicy
from ...agent.permissions.rules import matches
from ...agent.runtime.run_context import RunContext
from ...agent.runtime.tool_calls import ToolCallBatch
from ...agent.session import AgentSession
from ...agent.types.messages import Input, Part
from ...agent.types.tool import Call, Tool
from ...connectors.mcp.records import Json, Progress
from ...errors import DshError, NotFoundError
from ...formats.records import Skill
from ...formats.text.paths import confine
from ...market.loadout.build import resolve
from ...market.loadout.loadout import Active

SEARCH = "SkillSearch"
KERNEL_TOOLS = ("Python", "Inspect")
BUILTIN_TOOLS = ("Skill", SEARCH, *KERNEL_TOOLS)
LARGEST_FILE = 10 * 2**20


def without_subagents(ctx: RunContext) -> RunContext:
    """Load a skill that asks for a subagent as text, because the other agent has the model."""
    ctx.allows_tool = lambda tool: tool.name != "Agent"
    return ctx


class ServedLoadout:
    """The loadout at one moment. Anything that a deny rule covers is left out and refused."""

    def __init__(self, session: AgentSession, ctx: RunContext) -> None:
        self._ctx, self._session = ctx, session
        self._denials = self._session.gate.denials()

    async def revision(self) -> object:
        tools = [
            (name, tool.description, tool.schema) for name, tool in (await self.tools()).items()
        ]
        return self._ctx.loadout.revision, self._denials, tools, await self.server_prompts()

    async def tools(self) -> dict[str, Tool]:
        """Return the tools by their served names. A client adds its own `mcp__` prefix."""
        ours = await self._ctx.tools()
        offered = {"Skill": self._with_listing(ours["Skill"]), SEARCH: _search(ours["ToolSearch"])}
        offered |= {name: ours[name] for name in KERNEL_TOOLS if name in ours}
        for tool in await self._session.mcp.tools(self._ctx):
            offered.setdefault(tool.name.removeprefix("mcp__"), tool)
        return {name: tool for name, tool in offered.items() if not self._denies(tool, {})}

    async def call(
        self, name: str, arguments: Mapping[str, Any], progress: Progress | None = None
    ) -> Input:
        """Run a call through the hooks and the gate. Return its result and any added context."""
        tools = await self.tools()
        if name not in tools:
            raise NotFoundError("tool", name, tools, "It may be denied, or wait for trust.")
        arguments = {**arguments, "kind": "skills"} if name == SEARCH else arguments
        self._ctx.turn.progress = progress
        batch = ToolCallBatch(self._ctx, [Part("call", tool=tools[name].name, arguments=arguments)])
        await batch.run()
        return batch.message()

    async def prompts(self) -> dict[str, Active[Skill]]:
        skills = await self._skills()
        return {name: each for name, each in skills.items() if each.component.user_invocable}

    async def prompt(self, name: str, arguments: str) -> Input:
        active = resolve(await self.prompts(), name, "prompt")
        passages = await self._session.skills.expand(self._ctx, active.name, arguments)
        if not passages:
            raise DshError(self._ctx.turn.stop or f"A hook refused {name}.")
        return Input(passages=tuple(passages))

    async def server_prompts(self) -> dict[str, Json]:
        """Return the prompts of MCP servers. A skill hides a prompt that has the same name."""
        found = await self._session.mcp.offered_prompts(self._ctx)
        skills = self._ctx.loadout.skills
        return {name: listed for name, (_, listed) in found.items() if name not in skills}

    async def server_prompt(self, name: str, arguments: Mapping[str, str]) -> Json:
        entry, listed = (await self._session.mcp.offered_prompts(self._ctx))[name]
        return await fetch(self._ctx, entry, listed["name"], arguments)

    async def skills_with_files(self) -> dict[str, Active[Skill]]:
        """Return the skills whose files are served. A command has no folder of its own."""
        return {
            name: each
            for name, each in (await self._skills()).items()
            if each.component.kind == "skill" and each.component.model_invocable
        }

    def files(self, active: Active[Skill]) -> Iterator[str]:
        folder = file_of(active).parent
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if self._is_served(folder, path) and "/." not in f"/{name}":
                yield name

    async def read(self, skill: str, name: str) -> bytes:
        folder = file_of(resolve(await self.skills_with_files(), skill, "skill")).parent
        path = confine(folder, name)
        if not self._is_served(folder, path):
            raise DshError(f"{skill} has no file {name} that may be read.")
        if path.stat().st_size > LARGEST_FILE:
            raise DshError(f"{name} is larger than {LARGEST_FILE // 2**20} MiB.", f"Read {path}")
        return path.read_bytes()

    @cached_property
    def _policy(self) -> FilePolicy:
        return self._session.gate.policy(self._ctx)

    def _is_served(self, folder: Path, path: Path) -> bool:
        """Serve only files that the gate allows, because a client reads them without asking."""
        inside = path.is_file() and path.resolve().is_relative_to(folder.resolve())
        return inside and self._policy.on_path("Read", path).behavior == "allow"

    async def _skills(self) -> dict[str, Active[Skill]]:
        tool = (await self._session.skills.tools(self._ctx))[0]
        skills = self._ctx.loadout.skills.items()
        return {name: each for name, each in skills if not self._denies(tool, {"skill": name})}

    def _with_listing(self, tool: Tool) -> Tool:
        """List the skills in the tool's description, which every client shows to its model."""
        skills = self._session.router.offerable(self._ctx.loadout)
        allowed = (each for each in skills if not self._denies(tool, {"skill": each.name}))
        listing = whole_listing(allowed, settings_of(self._ctx).listing_budget)
        text = f"{tool.description} {SEARCH} finds skills that are not listed.\n{listing}"
        return replace(tool, description=text.strip())

    def _denies(self, tool: Tool, arguments: Mapping[str, Any]) -> bool:
        call = Call("", tool, arguments, self._ctx)
        return any(matches(rule, call) for rule in self._denials)


def _search(tool: Tool) -> Tool:
    """Turn our search tool into one for skills only, since the client has every tool already."""
    limit = tool.schema["properties"]["max_results"]
    properties = {"query": {"type": "string", "description": "Keywords"}, "max_results": limit}
    description = "Find the installed skills that fit a task. Load one with the Skill tool."
    return replace(tool, description=description, schema={**tool.schema, "properties": properties})
