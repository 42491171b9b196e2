"""`allow`, `ask` and `deny` list and change the permission rules."""

from collections.abc import Sequence

from ...agent.permissions.gate import Gate
from ...agent.permissions.rules import BEHAVIORS, ActiveRule, Behavior, parse_rule
from ...display.report import Block, Report, Table, Text
from ...errors import DshError
from ...market.loadout.from_folders import short_path
from ..context import CommandContext
from ..parser.spec import Argument, command


def _arguments(behavior: Behavior) -> tuple[Argument, ...]:
    def complete(context: CommandContext) -> list[str]:
        current = [str(each.rule) for each in _gate(context).entries() if each.behavior == behavior]
        return ["Bash", "Edit", "Python", "Read", "WebFetch", *current]

    examples = 'Such as Python, "Bash(git status *)", "Edit(/src/**)" or mcp__server.'
    return (
        Argument("rules", examples, "any", metavar="RULE", complete=complete),
        Argument("--save", "Keep the rules for every kernel. The terminal always does.", "flag"),
        Argument("--remove", "Remove the rules, from this kernel and from those saved.", "flag"),
    )


@command("allow", *_arguments("allow"))
def allow(context: CommandContext, rules: Sequence[str], save: bool, remove: bool) -> Report:
    """Let tool calls run without asking. With no rule, list every rule."""
    return _change(context, "allow", rules, save, remove)


@command("ask", *_arguments("ask"))
def ask(context: CommandContext, rules: Sequence[str], save: bool, remove: bool) -> Report:
    """Make tool calls ask first, even if a rule allows them. With no rule, list every rule."""
    return _change(context, "ask", rules, save, remove)


@command("deny", *_arguments("deny"))
def deny(context: CommandContext, rules: Sequence[str], save: bool, remove: bool) -> Report:
    """Stop tool calls from running. With no rule, list every rule."""
    return _change(context, "deny", rules, save, remove)


def _change(
    context: CommandContext, behavior: Behavior, words: Sequence[str], save: bool, remove: bool
) -> Report:
    gate, rules = _gate(context), _whole_rules(words)
    blocks: list[Block] = []
    if remove:
        if not rules:
            raise DshError("--remove needs a rule.", f"`{behavior}` lists them.")
        gate.remove(behavior, rules)
        blocks.append(Text(f"Removed {behavior} {', '.join(rules)}.", "success"))
        blocks += _remaining_rules(gate, behavior, rules)
    elif rules:
        save = save or context.surface == "terminal"
        gate.add(behavior, rules, save=save)
        span = "Saved for every kernel" if save else "For this kernel"
        blocks.append(Text(f"{span}: {behavior} {', '.join(rules)}", "success"))
        blocks += _overriding_rules(gate, behavior, rules)
    entries = gate.entries()
    rows = [(entry.behavior, str(entry.rule), entry.origin) for entry in entries]
    if not blocks:
        nothing = Text("No rules. Reading the project is allowed, and the rest asks.", "muted")
        shown = [(each.behavior, str(each.rule), _where_from(each, gate)) for each in entries]
        blocks.append(Table(("Behavior", "Rule", "From"), shown) if rows else nothing)
    keys = ("behavior", "rule", "origin")
    return Report([dict(zip(keys, row, strict=True)) for row in rows], blocks)


def _where_from(entry: ActiveRule, gate: Gate) -> str:
    if set(entry.anchors) <= {gate.anchor()}:
        return entry.origin
    folders = dict.fromkeys(short_path(each.folder) for each in entry.anchors)
    return f"{entry.origin}, typed in {', '.join(folders)}"


def _gate(context: CommandContext) -> Gate:
    return context.session.gate if context.surface == "kernel" else Gate(context.market)


def _whole_rules(words: Sequence[str]) -> list[str]:
    """Put `Bash(git status *)` together again when it was typed without quotes."""
    rules: list[str] = []
    for word in words:
        if rules and "(" in rules[-1] and not rules[-1].endswith(")"):
            rules[-1] += f" {word}"
        else:
            rules.append(word)
    return rules


def _remaining_rules(gate: Gate, behavior: Behavior, rules: Sequence[str]) -> list[Block]:
    removed = [parse_rule(text) for text in rules]
    return [
        Text(f"The {behavior} rule {each.rule} ({each.origin}) still holds.", "warning")
        for each in gate.entries()
        if each.behavior == behavior and each.rule in removed
    ]


def _overriding_rules(gate: Gate, behavior: Behavior, rules: Sequence[str]) -> list[Block]:
    added = [parse_rule(text) for text in rules]
    return [
        Text(f"The {each.behavior} rule {each.rule} ({each.origin}) still comes first.", "warning")
        for each in gate.entries()
        if each.behavior in BEHAVIORS[: BEHAVIORS.index(behavior)]
        and any(
            each.rule.tool == r.tool and each.rule.specifier in ("", r.specifier) for r in added
        )
    ]
