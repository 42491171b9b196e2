"""Runs subagents, each in its own conversation, for the `Agent` tool and `/agent-<name>`."""

from collections.abc import Sequence
from dataclasses import replace

from ...errors import DshError
from ...formats.records import Subagent
from ...formats.text.values import table
from ...market.loadout.build import resolve
from ...market.loadout.loadout import Active
from ..context.system_prompt import SUBAGENT
from ..permissions.rules import names_tool
from ..permissions.tool_lists import lists_tool
from ..tools.results import checksum
from ..types.extension import Extension, ExtensionContext, Passage
from ..types.tool import Call, Result, Tool
from .skills.invocation import fill_rules, invoke, render_body

LISTING_BYTES = 2_500
MAX_DEPTH = 3

_READING_TOOLS = ("Read", "Glob", "Grep", "Inspect", "Bash", "WebFetch", "LSP")
_BUILT_IN = {
    "general-purpose": Subagent("general-purpose", ""),
    "Explore": Subagent("Explore", "", tools=_READING_TOOLS),
    "Plan": Subagent("Plan", "", tools=_READING_TOOLS),
}
"""Claude Code has these built in, and plugins call them by name."""


def _find(ctx: ExtensionContext, name: str) -> Active[Subagent] | None:
    """Return the subagent called `name`, or None if it is a built-in one."""
    if name in _BUILT_IN and name not in ctx.loadout.agents:
        return None
    return resolve(ctx.loadout.agents, name, "subagent")


async def _run(call: Call[ExtensionContext]) -> Result:
    parent, arguments = call.ctx, call.arguments
    name = arguments.get("subagent_type") or "general-purpose"
    active = _find(parent, name)
    agent = active.component if active else _BUILT_IN[name]
    ctx = parent.subagent(call.id, active.name if active else name)
    ctx.follow_cwd()
    ctx.model = arguments.get("model") or agent.model or parent.model
    ctx.effort = agent.effort or parent.effort
    _restrict_tools(ctx, parent, _expand_tool_lists(ctx, active) if active else agent)
    ctx.system = render_body(ctx, active) if active else SUBAGENT
    hook_result = await ctx.run_hooks("SubagentStart", ctx.agent_type, prompt=arguments["prompt"])
    if hook_result.blocked is not None:
        return Result(f"A hook blocked this subagent: {hook_result.blocked}", is_error=True)
    given = [*hook_result.context]
    for skill in agent.skills:
        given += await _preload(ctx, active.origin.namespace if active else "", skill)
    if active:  # The hash lets a replay notice that the subagent was edited.
        version = checksum(ctx.recorder.comparable(ctx.system))
        text = f'<subagent name="{active.name}" version="{version}"/>'
        given.append(Passage("subagent", text, f"subagent:{active.name}", replay="compare"))
    return await ctx.run(arguments["prompt"], given, agent.max_turns)


async def _preload(ctx: ExtensionContext, namespace: str, name: str) -> list[Passage]:
    skills = ctx.loadout.skills
    try:
        skill = skills.get(f"{namespace}:{name}") or resolve(skills, name, "skill")
    except DshError as error:
        ctx.notice(f"{ctx.agent_type} goes without a skill. {error.cause}", "warning")
        return []
    return [await invoke(ctx, skill, "", by="model")]


def _expand_tool_lists(ctx: ExtensionContext, active: Active[Subagent]) -> Subagent:
    agent = active.component
    return replace(
        agent,
        tools=agent.tools and fill_rules(ctx, active, agent.tools),
        disallowed_tools=fill_rules(ctx, active, agent.disallowed_tools),
    )


def _restrict_tools(ctx: ExtensionContext, parent: ExtensionContext, agent: Subagent) -> None:
    """Give a subagent those of its parent's tools that its own lists allow."""
    depth = ctx.agent_id.count(".") + 1
    ctx.allows_tool = lambda tool: parent.allows_tool(tool) and _allows_tool(agent, tool, depth)
    ctx.tool_lists = (*parent.tool_lists, *filter(None, [agent.tools]))
    ctx.grants, ctx.withheld = [*parent.grants], [*parent.withheld, *agent.disallowed_tools]


def _allows_tool(agent: Subagent, tool: Tool, depth: int) -> bool:
    if any(names_tool(pattern, tool) for pattern in agent.disallowed_tools):
        return False
    if agent.tools is None:
        return tool is not AGENT
    return lists_tool(agent.tools, tool) and (tool is not AGENT or depth < MAX_DEPTH)


AGENT = Tool(
    "Agent",
    "Hand a task to a subagent, which sees only your prompt and returns one answer. Several calls "
    "in one reply run in parallel. Built in: general-purpose (default), Explore (to search).",
    {
        "type": "object",
        "properties": {
            "description": {"type": "string", "description": "A few words, for the user"},
            "prompt": {"type": "string"},
            "subagent_type": {"type": "string"},
            "model": {"type": "string"},
        },
        "required": ["prompt"],
    },
    _run,
    effect="none",
    aliases=("Task",),
)


class Subagents(Extension):
    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return [AGENT]

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        agents = list(ctx.loadout.agents.values())
        if not agents or not ctx.allows_tool(AGENT):
            return ()
        text = _described(agents)
        if not text and not ctx.agent_id and "ToolSearch" in await ctx.tools():
            text = f"{len(agents)} subagents, which ToolSearch names when it loads that tool."
        return [_passage(text or _names(agents), "subagents")]

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        agents = list(call.ctx.loadout.agents.values())
        loaded = table(result.data).get("tools", ()) if call.tool.name == "ToolSearch" else ()
        if AGENT.name not in loaded or not agents or _described(agents):
            return ()
        return [_passage(_names(agents), "subagents:names")]

    async def expand(
        self, ctx: ExtensionContext, name: str, arguments: str
    ) -> Sequence[Passage] | None:
        if not name.startswith("agent-"):
            return None
        agent = name.removeprefix("agent-")
        agent = active.name if (active := _find(ctx, agent)) else agent
        answer = await ctx.delegate(arguments or "Do your task.", agent)
        text = f"The subagent {agent} has done this request. Pass on its answer:\n{answer}"
        return [Passage("subagents", f"<subagent>\n{text}\n</subagent>")]

    def completions(self, ctx: ExtensionContext) -> Sequence[str]:
        return [f"/agent-{name}" for name in {**ctx.loadout.agents, **_BUILT_IN}]


def _passage(listing: str, key: str) -> Passage:
    return Passage("subagents", f"<subagents>\nFor the Agent tool:\n{listing}\n</subagents>", key)


def _described(agents: Sequence[Active[Subagent]]) -> str:
    """List the subagents with shortened descriptions, or return nothing if they do not fit."""
    share = (LISTING_BYTES - sum(len(agent.name) + 5 for agent in agents)) // len(agents)
    if share >= 40:
        descriptions = (" ".join(agent.component.description.split())[:share] for agent in agents)
        return "\n".join(
            f"- {a.name}: {text}" for a, text in zip(agents, descriptions, strict=True)
        )
    return ""


def _names(agents: Sequence[Active[Subagent]]) -> str:
    names = ", ".join(agent.name for agent in agents)
    if len(names) <= LISTING_BYTES:
        return names
    shown = names[:LISTING_BYTES].rpartition(", ")[0]
    return f"{shown}, and {len(agents) - shown.count(', ') - 1} more that can be called by name."
