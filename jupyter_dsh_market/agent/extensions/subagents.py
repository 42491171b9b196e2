"""Subagents: the `Agent` tool and `/agent-<name>`. Each has a conversation of its own."""

from collections.abc import Sequence
from dataclasses import replace

from ...errors import DshError
from ...formats.records import Subagent
from ...market.loadout.build import resolve
from ...market.loadout.loadout import Active
from ..context.system_prompt import SUBAGENT
from ..permissions.rules import names_tool
from ..permissions.tool_lists import lists_tool
from ..replay.tape import failure_key
from ..runtime.loop import converse
from ..runtime.opening import open_with
from ..runtime.turn_state import Scope
from ..tools.results import checksum
from ..types.extension import Extension, Passage
from ..types.messages import Input
from ..types.tool import Call, Result, Tool
from .skills.invocation import fill_rules, invoke, render_body

LISTING_BYTES = 2_500
DEEPEST = 3

_READING = ("Read", "Glob", "Grep", "Inspect", "Bash", "WebFetch", "LSP")
_BUILT_IN = {
    "general-purpose": Subagent("general-purpose", ""),
    "Explore": Subagent("Explore", "", tools=_READING),
    "Plan": Subagent("Plan", "", tools=_READING),
}
"""Claude Code's own, which plugins call by name."""


def _find(scope: Scope, name: str) -> Active[Subagent] | None:
    """None for one that is built in."""
    if name in _BUILT_IN and name not in scope.loadout.agents:
        return None
    return resolve(scope.loadout.agents, name, "subagent")


async def _run(call: Call) -> Result:
    parent, arguments = call.scope, call.arguments
    name = arguments.get("subagent_type") or "general-purpose"
    active = _find(parent, name)
    agent = active.component if active else _BUILT_IN[name]
    scope = Scope(parent.work, agent_id=call.id, agent_type=active.name if active else name)
    scope.follow()
    scope.model = arguments.get("model") or agent.model or parent.model
    scope.effort = agent.effort or parent.effort
    _limit(scope, parent, _filled(scope, active) if active else agent)
    scope.system = render_body(scope, active) if active else SUBAGENT
    verdict = await scope.fire("SubagentStart", scope.agent_type, prompt=arguments["prompt"])
    if verdict.blocked is not None:
        return Result(f"A hook blocked this subagent: {verdict.blocked}", is_error=True)
    given = [*verdict.context]
    for skill in agent.skills:
        given += await _preload(scope, active.origin.namespace if active else "", skill)
    if active:  # so that replay notices an edit
        version = checksum(scope.comparable(scope.system))
        text = f'<subagent name="{active.name}" version="{version}"/>'
        given.append(Passage("subagent", text, f"subagent:{active.name}", replay="compare"))
    return await _answer(scope, await open_with(scope, arguments["prompt"], given), agent)


async def _answer(scope: Scope, opening: Input, agent: Subagent) -> Result:
    try:
        answer = await converse(scope, opening, agent.max_turns)
    except DshError as error:
        scope.work.completions[failure_key(scope.thread)] = str(error)
        raise
    if isinstance(scope.own[-1], Input):
        return Result(
            f"The subagent was stopped before it finished. {answer}".strip(), is_error=True
        )
    return Result(answer or "The subagent ended without an answer.")


async def _preload(scope: Scope, namespace: str, name: str) -> list[Passage]:
    skills = scope.loadout.skills
    try:
        skill = skills.get(f"{namespace}:{name}") or resolve(skills, name, "skill")
    except DshError as error:
        scope.notice(f"{scope.agent_type} goes without a skill. {error.cause}", "warning")
        return []
    return [await invoke(scope, skill, "", by="model")]


def _filled(scope: Scope, active: Active[Subagent]) -> Subagent:
    agent = active.component
    return replace(
        agent,
        tools=agent.tools and fill_rules(scope, active, agent.tools),
        disallowed_tools=fill_rules(scope, active, agent.disallowed_tools),
    )


def _limit(scope: Scope, parent: Scope, agent: Subagent) -> None:
    """A subagent has what its own lists leave of its parent's tools."""
    depth = scope.agent_id.count(".") + 1
    scope.keeps = lambda tool: parent.keeps(tool) and _keeps(agent, tool, depth)
    scope.tool_lists = (*parent.tool_lists, *filter(None, [agent.tools]))
    scope.grants, scope.withheld = [*parent.grants], [*parent.withheld, *agent.disallowed_tools]


def _keeps(agent: Subagent, tool: Tool, depth: int) -> bool:
    if any(names_tool(pattern, tool) for pattern in agent.disallowed_tools):
        return False
    if agent.tools is None:
        return tool is not AGENT
    return lists_tool(agent.tools, tool) and (tool is not AGENT or depth < DEEPEST)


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
    async def tools(self, scope: Scope) -> Sequence[Tool]:
        return [AGENT]

    async def context(self, scope: Scope, prompt: str) -> Sequence[Passage]:
        agents = list(scope.loadout.agents.values())
        if not agents or not scope.keeps(AGENT):
            return ()
        text = f"<subagents>\nFor the Agent tool:\n{_listing(agents)}\n</subagents>"
        return [Passage("subagents", text, key="subagents")]

    async def expand(self, scope: Scope, name: str, arguments: str) -> Sequence[Passage] | None:
        if not name.startswith("agent-"):
            return None
        agent = name.removeprefix("agent-")
        agent = active.name if (active := _find(scope, agent)) else agent
        answer = await scope.delegate(arguments or "Do your task.", agent)
        text = f"The subagent {agent} has done this request. Pass on its answer:\n{answer}"
        return [Passage("subagents", f"<subagent>\n{text}\n</subagent>")]

    def completions(self, scope: Scope) -> Sequence[str]:
        return [f"/agent-{name}" for name in {**scope.loadout.agents, **_BUILT_IN}]


def _listing(agents: Sequence[Active[Subagent]]) -> str:
    """Descriptions share the room that the names leave; past that, only the names that fit."""
    share = (LISTING_BYTES - sum(len(agent.name) + 5 for agent in agents)) // len(agents)
    if share >= 40:
        descriptions = (" ".join(agent.component.description.split())[:share] for agent in agents)
        return "\n".join(
            f"- {a.name}: {text}" for a, text in zip(agents, descriptions, strict=True)
        )
    names = ", ".join(agent.name for agent in agents)
    if len(names) <= LISTING_BYTES:
        return names
    shown = names[:LISTING_BYTES].rpartition(", ")[0]
    return f"{shown}, and {len(agents) - shown.count(', ') - 1} more that can be called by name."
