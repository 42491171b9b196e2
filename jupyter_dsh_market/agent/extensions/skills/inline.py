"""Runs the shell commands in a skill's body. They need trust and the gate, and never ask."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING

from ....errors import DshError
from ....formats.records import Skill
from ....formats.templates.substitution import Substitution
from ....market.loadout.loadout import Active
from ....remedies import CommandLine, HowToAllow
from ....system.processes import run_process, shell_command
from ...permissions.shell_syntax import bash_language
from ...tools.results import presentable
from ...types.extension import ExtensionContext
from ...types.tool import Call, Result

if TYPE_CHECKING:
    from tree_sitter import Node

TIMEOUT_SECONDS = 120

_READ_ONLY_COMMANDS = (
    *("basename", "cat", "date", "diff", "dirname", "du", "echo", "find", "grep", "head", "ls"),
    *("pwd", "sort", "stat", "tail", "test", "true", "uname", "wc", "which", "whoami"),
    *("git branch --show-current", "git diff", "git log", "git ls-files", "git remote -v"),
    *("git rev-parse", "git show", "git status"),
)
"""Claude Code runs these without asking, so authors leave them out of `allowed-tools`. We allow
them only in a command that takes no arguments, which the user saw when they trusted the plugin."""
_SEARCH_PROGRAMS = {b"grep", b"egrep", b"fgrep", b"rg", b"diff", b"find", b"test"}
_COMPOUND_NODES = ("program", "list", "pipeline", "subshell", "compound_statement")


async def run_commands(
    ctx: ExtensionContext,
    active: Active[Skill],
    substitution: Substitution,
    grants: Sequence[str],
    variables: Mapping[str, str],
) -> list[str]:
    """Return the output of each command. None runs unless the gate allows them all."""
    lines = substitution.commands()
    if lines and not active.origin.trusted:
        remedy = trust_command(active)
        ctx.notice(f"The commands in {active.name} wait for trust: {remedy}", "warning")
        return [f"[not run, because the user has not trusted it: `{line}`]" for line in lines]
    sources = (piece.text for piece in substitution.pieces if piece.kind == "command")
    for source, line in zip(sources, lines, strict=True):
        read_only = () if substitution.takes_arguments(source) else _READ_ONLY_COMMANDS
        await _check(ctx, active, line, [*grants, *(f"Bash({each} *)" for each in read_only)])
    return [await _run(ctx, active, line, variables) for line in lines]


def trust_command(active: Active[Skill]) -> str:
    """Return the command that trusts the skill, or an empty string if it is trusted."""
    plugin = [active.origin.id] if active.origin.kind == "plugin" else []
    return "" if active.origin.trusted else str(CommandLine("trust", *plugin))


def with_own_rules(ctx: ExtensionContext) -> ExtensionContext:
    """Return a copy of `ctx` whose permission rules can change without affecting `ctx`."""
    other = copy(ctx)
    other.grants, other.withheld = [*ctx.grants], [*ctx.withheld]
    return other


async def _check(
    ctx: ExtensionContext, active: Active[Skill], line: str, grants: list[str]
) -> None:
    trial = with_own_rules(ctx)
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
        timeout=TIMEOUT_SECONDS,
        merge=True,
    )
    output = presentable(Result(finished.stdout.strip())).text
    if finished.timed_out:
        raise DshError(
            f"{active.name} was not loaded: `{line}` took more than {TIMEOUT_SECONDS} s."
        )
    if finished.status and not (finished.status == 1 and _may_mean_no_match(line)):
        cause = f"{active.name} was not loaded: `{line}` exited with status {finished.status}."
        raise DshError(cause, output[-2000:])
    return output


def _may_mean_no_match(line: str) -> bool:
    """Whether status 1 may only mean that a search, a comparison or a test found nothing."""
    from tree_sitter import Parser

    tree = Parser(bash_language()).parse(line.encode(errors="replace"))
    return any(map(_is_search, _final_commands(tree.root_node)))


def _final_commands(root: Node) -> Iterator[Node]:
    """Yield the commands whose exit status can become that of the whole line."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        parts = [child for child in node.named_children if child.type != "comment"]
        if node.type == "redirected_statement":
            waiting += parts[:1]
        elif node.type in _COMPOUND_NODES:
            waiting += parts if any(child.type == "&&" for child in node.children) else parts[-1:]
        else:
            yield node


def _is_search(node: Node) -> bool:
    name = node.child_by_field_name("name")
    program = (name.text or b"").rpartition(b"/")[2] if name else b""
    if program == b"git":
        return any(
            each.text in _SEARCH_PROGRAMS for each in node.children_by_field_name("argument")
        )
    return node.type == "test_command" or program in _SEARCH_PROGRAMS
