"""The commands `memory` and `handoff`, which manage the project's memories."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from ...agent.context.memory.check import check_memories
from ...agent.context.memory.files import Memory, MemoryFolder, State, first_line
from ...agent.context.settings import ContextSettings
from ...agent.types.frontend import Form
from ...display.report import Block, Code, Report, Table, Text
from ...errors import DshError, NotFoundError
from ...formats.text.values import slug
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..parser.words import free_text, verbatim

STATES: tuple[State, ...] = ("draft", "active", "forgotten")


def _names(*states: State) -> Callable[[CommandContext], Iterable[str]]:
    return lambda context: [name for state in states for name in _folder(context).all(state)]


def _names_argument(state: State) -> Argument:
    return Argument("names", "The names of the memories.", "many", "NAME", complete=_names(state))


NAME = Argument("name", "The memory's name.", complete=_names(*STATES))
TEXT = Argument("text", "The text to remember.", "many", type=verbatim)
DESCRIPTION = Argument("--description", "Describe it in the index with this line.", metavar="TEXT")


@command("memory")
def list_memories(context: CommandContext) -> Report:
    """List the project's memories, the drafts that wait for approval, and what was forgotten."""
    memories = _all_memories(context)
    rows = [
        (each.name, each.state, Text(each.problem, "error") if each.problem else each.description)
        for each in memories
    ]
    blocks: list[Block] = [Table(("Memory", "State", "Description"), rows)]
    if not memories:
        blocks = [Text("This project has no memories. `memory add NAME TEXT` writes one.")]
    elif memories[0].state == "draft":
        blocks.append(Text("Drafts are not recalled until `memory approve NAME`.", "muted"))
    return Report([_data(each) for each in memories], blocks)


memory_list = replace(list_memories, name="memory list")


@command("memory show", NAME)
def show(context: CommandContext, name: str) -> Report:
    """Show a memory, with any draft that would replace it and the version before it."""
    memories = _all_memories(context)
    found = [each for each in memories if each.name in (name, slug(name))]
    if not found:
        raise NotFoundError("memory", name, (each.name for each in memories))
    blocks: list[Block] = []
    for each in found:
        blocks.append(Text(f"{each.name} ({each.state}): {each.description}", "heading"))
        blocks += [Code(each.problem or each.body), Text(str(each.path), "muted")]
    return Report([_data(each) for each in found], blocks)


@command("memory add", NAME, TEXT, DESCRIPTION)
def add(context: CommandContext, name: str, text: list[str], description: str = "") -> Report:
    """Save a memory at once, without a draft to approve."""
    return _report("Remembered", [_folder(context).write(name, free_text(text), description)])


@command("memory edit", NAME, Argument("text", "The new text.", "any", type=verbatim), DESCRIPTION)
def edit(context: CommandContext, name: str, text: list[str], description: str = "") -> Report:
    """Change a memory, or its draft if it has one. Without TEXT, a form asks for it."""
    folder = _folder(context)
    drafts = folder.all("draft")
    memory = drafts.get(name) or drafts.get(slug(name)) or folder.get(name)
    body = free_text(text) or (memory.body if description else _ask_text(context, memory))
    if not description and memory.description != first_line(memory.body):
        description = memory.description
    return _report("Changed", [folder.write(memory.name, body, description, memory.state)])


@command("memory approve", _names_argument("draft"))
def approve(context: CommandContext, names: list[str]) -> Report:
    """Keep drafts that the agent wrote."""
    return _change_each(
        context, names, "draft", "Approved", lambda f, name: f.activate(name, "draft")
    )


@command("memory reject", _names_argument("draft"))
def reject(context: CommandContext, names: list[str]) -> Report:
    """Delete drafts that the agent wrote."""
    return _change_each(context, names, "draft", "Rejected", MemoryFolder.reject)


@command("memory forget", _names_argument("active"))
def forget(context: CommandContext, names: list[str]) -> Report:
    """Stop recalling memories. `memory restore` brings them back."""
    return _change_each(context, names, "active", "Forgot", MemoryFolder.forget)


@command("memory restore", _names_argument("forgotten"))
def restore(context: CommandContext, names: list[str]) -> Report:
    """Bring back memories that were forgotten, or their version before the last change."""
    return _change_each(
        context, names, "forgotten", "Restored", lambda f, n: f.activate(n, "forgotten")
    )


@command("memory check")
def check(context: CommandContext) -> Report:
    """Find memories that are duplicates, name missing files, or are too long to be recalled."""
    budget = ContextSettings(config=context.market.config).memory_budget
    problems = check_memories(context.market.project, budget)
    if not problems:
        return Report([], [Text("No memory has a problem.", "success")])
    rows = [(each.memory, Text(each.kind, "warning"), each.message) for each in problems]
    table = Table(("Memory", "Problem", "Detail"), rows)
    return Report([asdict(each) for each in problems], [table], failed=True)


@command("handoff", Argument("name", "The memory to write.", "optional"), only="kernel")
def handoff(context: CommandContext, name: str = "handoff") -> Report:
    """Save the conversation as a memory, from which a new one can go on.

    It holds the goal, the decisions, the open work and your prompts word for word.
    """
    memory = context.session.handoff(name)
    advice = f"In a new conversation, write: Go on from @memory:{memory.name}"
    blocks: list[Block] = [Code(memory.body), Text(f"Saved as {memory.path}", "success")]
    return Report(_data(memory), [*blocks, Text(advice, "muted")])


def _folder(context: CommandContext) -> MemoryFolder:
    return MemoryFolder(context.market.project)


def _all_memories(context: CommandContext) -> list[Memory]:
    return [memory for state in STATES for memory in _folder(context).all(state).values()]


def _ask_text(context: CommandContext, memory: Memory) -> str:
    field = {"type": "string", "title": "New text", "default": memory.body}
    schema = {"type": "object", "properties": {"text": field}, "required": ["text"]}
    answers = context.ask(Form(f"Edit {memory.name}", memory.description, schema))
    if not answers:
        raise DshError("No text was given.", f"Add it to the command, or edit {memory.path}.")
    return str(answers["text"])


def _change_each(
    context: CommandContext,
    names: list[str],
    state: State,
    verb: str,
    action: Callable[[MemoryFolder, str], Memory],
) -> Report:
    """Apply `action` to each named memory. If any name is wrong, nothing changes."""
    folder = _folder(context)
    known = dict.fromkeys(folder.get(name, state).name for name in names)
    return _report(verb, [action(folder, name) for name in known])


def _report(verb: str, memories: Sequence[Memory]) -> Report:
    lines = [Text(f"{verb} {each.name}: {each.description}", "success") for each in memories]
    return Report([_data(each) for each in memories], lines)


def _data(memory: Memory) -> dict[str, Any]:
    return {**asdict(memory), "path": str(memory.path)}
