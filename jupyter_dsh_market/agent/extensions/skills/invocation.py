"""Invokes a skill or command: renders its text, attaches its files and applies its frontmatter."""

from collections.abc import Sequence
from typing import Any, Literal

from ....errors import DshError
from ....formats.records import Skill
from ....formats.templates.placeholders import expand
from ....market.loadout.loadout import Active
from ...tools.builtin import attach
from ...types.extension import ExtensionContext, Passage
from .inline import run_commands, with_own_rules
from .rendering import assemble, file_of, plain_text, substitution_for, text_variables

Caller = Literal["user", "model"]

_SHELL_VARIABLES = (
    *("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR", "CLAUDE_SKILL_DIR"),
    "CLAUDE_CODE_SESSION_ID",
)


async def invoke(
    ctx: ExtensionContext, active: Active[Skill], arguments: str, by: Caller
) -> Passage:
    """Load a skill into this agent's conversation. No model is called, even for `context: fork`."""
    check_caller(active, by)
    passage = await render(ctx, active, arguments)
    apply_frontmatter(ctx, active)
    return passage


async def fork(ctx: ExtensionContext, active: Active[Skill], arguments: str) -> str:
    """Have a subagent do the skill, and return its answer."""
    skill, passage = active.component, await render(ctx, active, arguments)
    own_agent = f"{active.origin.namespace}:{skill.agent}"
    agent = own_agent if own_agent in ctx.loadout.agents else skill.agent
    inner = with_own_rules(ctx)
    apply_frontmatter(inner, active)
    return await inner.delegate(passage.text, agent, skill.model)


def check_caller(active: Active[Skill], by: Caller) -> None:
    if by == "user" and not active.component.user_invocable:
        raise DshError(f"Only the model may invoke {active.name}.", "Ask for it in a prompt.")
    if by == "model" and not active.component.model_invocable:
        raise DshError(f"Only the user may invoke {active.name}.", f"They can type /{active.name}.")


async def render(ctx: ExtensionContext, active: Active[Skill], arguments: str) -> Passage:
    """Return the skill's text as the model reads it. A preview shows commands but runs none."""
    substitution = substitution_for(active, _variables(ctx, active), arguments)
    outputs = None
    if not ctx.preview:
        grants, environment = _grants(ctx, active), _environment(ctx, active)
        outputs = await run_commands(ctx, active, substitution, grants, environment)
    attached = await _attach(ctx, active, substitution.mentions())
    folder = file_of(active).parent
    parts = (
        f'<skill name="{active.name}">',
        f"Its own files are in {folder}" if active.component.kind == "skill" else "",
        assemble(substitution, outputs),
        active.origin.components.skill_instructions,
        *(each.text for each in attached),
        "</skill>",
    )
    images = tuple(image for each in attached for image in each.images)
    return Passage("skill", "\n\n".join(filter(None, parts)), f"skill:{active.name}", images)


def apply_frontmatter(ctx: ExtensionContext, active: Active[Skill]) -> None:
    """Apply permission rules, model and effort to this turn, and hooks and variables for good."""
    skill = active.component
    ctx.grants += _grants(ctx, active)
    ctx.withheld += fill_rules(ctx, active, skill.disallowed_tools)
    ctx.model, ctx.effort = skill.model or ctx.model, skill.effort or ctx.effort
    if not ctx.preview:
        ctx.activate_skill(active.name, _environment(ctx, active))


def render_body(ctx: ExtensionContext, active: Active[Any]) -> str:
    """Return the text of a subagent or a rule."""
    return plain_text(active, _variables(ctx, active))


def fill_rules(ctx: ExtensionContext, active: Active[Any], rules: Sequence[str]) -> tuple[str, ...]:
    """Expand the variables in a component's list of tools."""
    variables = _variables(ctx, active) if rules else {}
    spelled = (rule.replace("{baseDir}", "${CLAUDE_SKILL_DIR}") for rule in rules)
    return tuple(expand(rule, variables)[0] for rule in spelled)


def _variables(ctx: ExtensionContext, active: Active[Any]) -> dict[str, str]:
    return text_variables(active, ctx.loadout.project) | {
        "CLAUDE_SESSION_ID": ctx.session_id,
        "CLAUDE_CODE_SESSION_ID": ctx.session_id,
        "CLAUDE_EFFORT": ctx.effort or ctx.default_effort or "default",
    }


def _environment(ctx: ExtensionContext, active: Active[Skill]) -> dict[str, str]:
    variables = _variables(ctx, active)
    return {name: variables[name] for name in _SHELL_VARIABLES if name in variables}


def _grants(ctx: ExtensionContext, active: Active[Skill]) -> tuple[str, ...]:
    rules = active.component.allowed_tools if active.origin.trusted else ()
    return fill_rules(ctx, active, rules)


async def _attach(
    ctx: ExtensionContext, active: Active[Skill], names: Sequence[str]
) -> list[Passage]:
    """Attach the files after `@`. A plugin named them, so each must pass the gate as a Read."""
    attached = []
    for name in names:
        for place in (name, str(file_of(active).parent / name)):
            if passage := await attach(ctx, place, typed=False):
                attached.append(passage)
                break
    return attached
