"""Loads skills through the `Skill` tool, through `/name`, and when a Kimi plugin starts."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ....errors import DshError, NotFoundError
from ....formats.records import Skill
from ....market.loadout.build import resolve
from ....market.loadout.loadout import Active, Origin
from ...tools.results import OUTPUT_LIMIT
from ...types.extension import Extension, ExtensionContext, Passage
from ...types.tool import Call, Result, Tool
from . import plugin_rules as rules
from . import saving
from .invocation import apply_frontmatter, check_caller, fork, invoke, render
from .needs import needs_passages
from .uninstalled import suggest

_DESCRIPTION = (
    "Load a skill's instructions, then follow them. When a listed skill fits the request, "
    "call this first."
)
_SCHEMA = {
    "type": "object",
    "properties": {"skill": {"type": "string"}, "args": {"type": "string"}},
    "required": ["skill"],
}


class Skills(Extension):
    def __init__(self) -> None:
        self._tool = Tool("Skill", _DESCRIPTION, _SCHEMA, self._run, effect="none")
        self._overlong: dict[str, Passage] = {}
        """Skills that are too long for a result, by call id. Each is sent after the result."""
        self._typed: list[str] = []
        """The skill that the prompt names with a slash, until its needs have been sent."""

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        # It is offered even with no skills, so that the first install keeps the prompt cache valid.
        return [self._tool] if ctx.agent_id else [self._tool, saving.SAVE_SKILL]

    async def expand(
        self, ctx: ExtensionContext, name: str, arguments: str
    ) -> Sequence[Passage] | None:
        try:
            active = resolve(ctx.loadout.skills, name, "skill")
        except NotFoundError:
            return [saving.guide(ctx)] if name == saving.COMMAND else None
        check_caller(active, "user")
        hook_result = await ctx.run_hooks(
            "UserPromptExpansion",
            active.name,
            expansion_type="slash_command",
            command_name=active.name,
            command_args=arguments,
            command_source=active.origin.kind,
            prompt=f"/{name} {arguments}".strip(),
        )
        if hook_result.blocked is not None:
            ctx.stop(f"A hook refused /{name}.")
        if ctx.stopped:
            return ()
        self._typed = [active.name]
        if not await _forks(ctx, active):
            return [*hook_result.context, await invoke(ctx, active, arguments, "user")]
        answer = await fork(ctx, active, arguments)
        ctx.follow_cwd()
        text = f"A subagent has done {active.name}. Pass on its answer:\n{answer}"
        return [*hook_result.context, Passage("skill", f"<subagent>\n{text}\n</subagent>")]

    async def mention(self, ctx: ExtensionContext, name: str) -> Passage | None:
        return rules.for_mention(ctx, name)

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        passages = rules.for_prompt(ctx, prompt)
        for origin in ctx.loadout.origins:
            if origin.components.start_skill and not ctx.agent_id:
                try:
                    passages += await _load_start_skill(ctx, origin)
                except DshError as error:  # Other plugins must still get their rules.
                    ctx.notice(str(error), "warning")
        typed, self._typed = self._typed, []
        return passages + await needs_passages(ctx, [*ctx.waiting_skills, *typed])

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        overlong = self._overlong.pop(call.id, None)
        passages = [overlong] if overlong else list(rules.for_call(call))
        if call.tool.name == "Skill" and isinstance(result.data, dict) and "skill" in result.data:
            passages += await needs_passages(call.ctx, [result.data["skill"]])
        return [*passages, *await saving.after_call(call, result)]

    def completions(self, ctx: ExtensionContext) -> Sequence[str]:
        skills = (each for each in ctx.loadout.skills.values() if each.component.user_invocable)
        names = [*(each.name for each in skills), saving.COMMAND]
        return [*map("/{}".format, names), *map("@{}".format, ctx.loadout.rules)]

    async def _run(self, call: Call[ExtensionContext]) -> Result:
        ctx, arguments = call.ctx, call.arguments.get("args", "")
        name = call.arguments["skill"].strip().lstrip("/")
        try:  # A skill that was suggested as `plugin@source:skill` may be installed by now.
            active = resolve(ctx.loadout.skills, re.sub(r"@[^:]*:", ":", name), "skill")
        except NotFoundError:
            if suggested := await suggest(ctx, name):
                return suggested
            raise
        data = {"skill": active.name}
        if not ctx.agent_id and await _forks(ctx, active):
            check_caller(active, "model")
            return Result(await fork(ctx, active, arguments), data=data)
        passage = await invoke(ctx, active, arguments, "model")
        if len(passage.text) <= OUTPUT_LIMIT:
            return Result(passage.text, passage.images, data=data)
        self._overlong[call.id] = replace(passage, replay="compare")
        return Result(f"{active.name} is loaded. Its instructions follow.", data=data)


async def _forks(ctx: ExtensionContext, active: Active[Skill]) -> bool:
    """Whether the skill runs in a subagent. Without the Agent tool, it loads like any other."""
    return active.component.fork and "Agent" in await ctx.tools()


async def _load_start_skill(ctx: ExtensionContext, origin: Origin) -> list[Passage]:
    wanted = origin.components.start_skill
    own: list[Active[Skill]] = [
        each
        for each in ctx.loadout.skills.values()
        if each.origin is origin and wanted in (each.component.name, each.component.alias)
    ]
    if not own or any(each.key == f"skill:{own[0].name}" for each in ctx.passages()):
        return []
    passage = await render(ctx, own[0], "")
    apply_frontmatter(ctx, own[0])
    return [passage]
