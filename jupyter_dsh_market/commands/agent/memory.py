"""`memory` and `bridge`: what is remembered of this project, by us and by Claude Code."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from ...agent.context.claude_files import found_parts, locations
from ...agent.context.memory_files import Memory, MemoryFolder, State, first_line
from ...agent.context.settings import BRIDGE_PARTS, ContextSettings
from ...agent.types.frontend import Form
from ...display.report import Block, Code, Report, Table, Text
from ...errors import DshError, NotFoundError
from ...formats.text.values import slug
from ...market.loadout.from_folders import bridge_switches, short_path
from ...system.files import preferences
from ..parser.context import Context
from ..parser.spec import Argument, Command
from ..parser.typed import free_text, verbatim

STATES: tuple[State, ...] = ("draft", "active", "forgotten")


def list_memories(context: Context) -> Report:
    """List the project's memories, the drafts that wait for approval, and what was forgotten."""
    memories = _every(context)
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


def show(context: Context, name: str) -> Report:
    """Show a memory, with any draft that would replace it and the version before it."""
    memories = _every(context)
    found = [each for each in memories if each.name in (name, slug(name))]
    if not found:
        raise NotFoundError("memory", name, (each.name for each in memories))
    blocks: list[Block] = []
    for each in found:
        blocks.append(Text(f"{each.name} ({each.state}): {each.description}", "heading"))
        blocks += [Code(each.problem or each.body), Text(str(each.path), "muted")]
    return Report([_data(each) for each in found], blocks)


def add(context: Context, name: str, text: list[str], description: str = "") -> Report:
    """Remember something, with no draft."""
    return _done("Remembered", [_folder(context).write(name, free_text(text), description)])


def edit(context: Context, name: str, text: list[str], description: str = "") -> Report:
    """Change a memory, or its draft if it has one. Without TEXT, asks for it."""
    folder = _folder(context)
    drafts = folder.all("draft")
    memory = drafts.get(name) or drafts.get(slug(name)) or folder.get(name)
    body = free_text(text) or (memory.body if description else _ask_text(context, memory))
    if not description and memory.description != first_line(memory.body):
        description = memory.description
    return _done("Changed", [folder.write(memory.name, body, description, memory.state)])


def approve(context: Context, names: list[str]) -> Report:
    """Keep drafts that the agent wrote."""
    return _each(context, names, "draft", "Approved", lambda f, name: f.activate(name, "draft"))


def reject(context: Context, names: list[str]) -> Report:
    """Delete drafts that the agent wrote."""
    return _each(context, names, "draft", "Rejected", MemoryFolder.reject)


def forget(context: Context, names: list[str]) -> Report:
    """Stop recalling memories. `memory restore` brings them back."""
    return _each(context, names, "active", "Forgot", MemoryFolder.forget)


def restore(context: Context, names: list[str]) -> Report:
    """Bring back memories that were forgotten, or their version before the last change."""
    return _each(context, names, "forgotten", "Restored", lambda f, n: f.activate(n, "forgotten"))


def bridge(context: Context, parts: list[str], switch: str = "") -> Report:
    """Share Claude Code's instructions, skills and memory with your model, or show what is."""
    if switch:
        with preferences().edit() as data:
            changed = dict.fromkeys(parts or BRIDGE_PARTS, switch == "on")
            data["bridge"] = bridge_switches() | changed
    settings, project = ContextSettings(config=context.market.config), context.market.project
    switches, found = bridge_switches(), set(found_parts(settings, project))
    places = locations(settings, project)
    state = {
        part: {"on": switches.get(part, False), "found": part in found, "path": str(path)}
        for part, path in places.items()
    }
    rows = [
        (
            part,
            Text("on", "success") if switches.get(part) else "off",
            short_path(path) + ("" if part in found else " (nothing there)"),
        )
        for part, path in places.items()
    ]
    blocks: list[Block] = [Table(("Part", "Shared", "Read from"), rows)]
    if switch == "off":
        blocks.append(Text("What was sent stays in its conversation until `reset`.", "muted"))
    return Report(state, blocks)


def _folder(context: Context) -> MemoryFolder:
    return MemoryFolder(context.market.project)


def _every(context: Context) -> list[Memory]:
    return [memory for state in STATES for memory in _folder(context).all(state).values()]


def _ask_text(context: Context, memory: Memory) -> str:
    field = {"type": "string", "title": "New text", "default": memory.body}
    schema = {"type": "object", "properties": {"text": field}, "required": ["text"]}
    answers = context.ask(Form(f"Edit {memory.name}", memory.description, schema))
    if not answers:
        raise DshError("No text was given.", f"Add it to the command, or edit {memory.path}.")
    return str(answers["text"])


def _each(
    context: Context,
    names: list[str],
    state: State,
    verb: str,
    action: Callable[[MemoryFolder, str], Memory],
) -> Report:
    """One wrong name changes nothing."""
    folder = _folder(context)
    known = dict.fromkeys(folder.get(name, state).name for name in names)
    return _done(verb, [action(folder, name) for name in known])


def _done(verb: str, memories: Sequence[Memory]) -> Report:
    lines = [Text(f"{verb} {each.name}: {each.description}", "success") for each in memories]
    return Report([_data(each) for each in memories], lines)


def _data(memory: Memory) -> dict[str, Any]:
    return {**asdict(memory), "path": str(memory.path)}


def _names(*states: State) -> Callable[[Context], Iterable[str]]:
    return lambda context: [name for state in states for name in _folder(context).all(state)]


def _several(state: State) -> tuple[Argument, ...]:
    return (Argument("names", "Their names.", "many", "NAME", complete=_names(state)),)


NAME = Argument("name", "The memory's name.", complete=_names(*STATES))
TEXT = Argument("text", "What to remember.", "many", type=verbatim)
DESCRIPTION = Argument("--description", "Its line in the index.", metavar="TEXT")

COMMANDS = (
    Command("memory", list_memories),
    Command("memory list", list_memories),
    Command("memory show", show, (NAME,)),
    Command("memory add", add, (NAME, TEXT, DESCRIPTION)),
    Command(
        "memory edit",
        edit,
        (NAME, Argument("text", "Its new text.", "any", type=verbatim), DESCRIPTION),
    ),
    Command("memory approve", approve, _several("draft")),
    Command("memory reject", reject, _several("draft")),
    Command("memory forget", forget, _several("active")),
    Command("memory restore", restore, _several("forgotten")),
    Command(
        "bridge",
        bridge,
        (
            Argument("switch", "Turn it on or off.", "optional", choices=("on", "off")),
            Argument("parts", "Only these parts.", "any", choices=BRIDGE_PARTS),
        ),
    ),
)
