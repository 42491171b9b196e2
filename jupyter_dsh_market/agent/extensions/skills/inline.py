"""The commands in a skill's body. They run after trust, through the gate, and never ask."""

from collections.abc import Mapping, Sequence
from copy import copy

from ....errors import DshError
from ....formats.records import Skill
from ....formats.templates.substitution import Substitution
from ....market.loadout.loadout import Active
from ....remedies import CommandLine, HowToAllow
from ....system.processes import run_process, shell_command
from ...tools.results import presentable
from ...types.extension import ExtensionContext
from ...types.tool import Call, Result
from .statuses import one_means_no

SECONDS = 120

_LOOKING = (
    *("basename", "cat", "date", "diff", "dirname", "du", "echo", "find", "grep", "head", "ls"),
    *("pwd", "sort", "stat", "tail", "test", "true", "uname", "wc", "which", "whoami"),
    *("git branch --show-current", "git diff", "git log", "git ls-files", "git remote -v"),
    *("git rev-parse", "git show", "git status"),
)
"""Claude Code runs these unasked, so authors leave them out of `allowed-tools`. Here that holds
only for a command exactly as the user saw it when they trusted the plugin."""


async def run_commands(
    ctx: ExtensionContext,
    active: Active[Skill],
    filling: Substitution,
    grants: Sequence[str],
    variables: Mapping[str, str],
) -> list[str]:
    """The output of each command. None runs unless the gate allows them all."""
    lines = filling.commands()
    if lines and not active.origin.trusted:
        remedy = trust_line(active)
        ctx.notice(f"The commands in {active.name} wait for trust: {remedy}", "warning")
        return [f"[not run, because the user has not trusted it: `{line}`]" for line in lines]
    sources = (piece.text for piece in filling.pieces if piece.kind == "command")
    for source, line in zip(sources, lines, strict=True):
        looking = () if filling.takes_arguments(source) else _LOOKING
        await _check(ctx, active, line, [*grants, *(f"Bash({each} *)" for each in looking)])
    return [await _run(ctx, active, line, variables) for line in lines]


def trust_line(active: Active[Skill]) -> str:
    """What the user has to run before its commands may, if anything."""
    plugin = [active.origin.id] if active.origin.kind == "plugin" else []
    return "" if active.origin.trusted else str(CommandLine("trust", *plugin))


def aside(ctx: ExtensionContext) -> ExtensionContext:
    """The same agent, with tool rules that can be changed without changing its own."""
    other = copy(ctx)
    other.grants, other.withheld = [*ctx.grants], [*ctx.withheld]
    return other


async def _check(
    ctx: ExtensionContext, active: Active[Skill], line: str, grants: list[str]
) -> None:
    trial = aside(ctx)
    trial.grants += grants
    cause = f"{active.name} was not loaded: it runs `{line}`, which is not allowed."
    bash = (await ctx.tools()).get("Bash")
    if bash is None:
        raise DshError(cause, "This agent has no Bash tool.")
    decision = ctx.decide(Call("", bash, {"command": line}, trial))
    if decision.behavior != "allow":
        allow = str(HowToAllow(decision.rules))
        raise DshError(cause, allow if decision.rules else decision.reason)


async def _run(
    ctx: ExtensionContext, active: Active[Skill], line: str, variables: Mapping[str, str]
) -> str:
    finished = await run_process(
        shell_command(line, active.component.shell),
        cwd=ctx.cwd,
        env={**ctx.shell_environment(), **variables},
        timeout=SECONDS,
        merge=True,
    )
    output = presentable(Result(finished.stdout.strip())).text
    if finished.timed_out:
        raise DshError(f"{active.name} was not loaded: `{line}` took more than {SECONDS} s.")
    if finished.status and not (finished.status == 1 and one_means_no(line)):
        cause = f"{active.name} was not loaded: `{line}` exited with status {finished.status}."
        raise DshError(cause, output[-2000:])
    return output
