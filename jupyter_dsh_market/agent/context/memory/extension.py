"""Gives the model the project's memory: an index, entries that fit the prompt, and a tool."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from ....errors import DshError
from ....remedies import CommandLine
from ....search import RELATED, Document, Hit, Segment, build_segment, rank
from ...types.extension import Extension, ExtensionContext, Passage
from ...types.tool import Call, Result, Tool
from ..passages import entry, sent_names, settings_of, size, tagged, with_retractions, within
from ..reading import warn, with_encoding_note
from .files import DESCRIPTION_CHARACTERS, Memory, MemoryFolder

MAX_RECALLED = 3
MAX_SEARCH_RESULTS = 10
MIN_RECALL_SCORE = RELATED / 2
"""Every memory is about this project, so it needs a lower score than a skill does."""
DRAFT_CHARACTERS = 8_000
INDEX = "(index)"


class ProjectMemory(Extension):
    """Sends the index of memories and those that fit the prompt, and offers the Memory tool.

    The tool is offered even with no memories, so that saving one keeps the prompt cache valid.
    """

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return [MEMORY]

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        memories = _readable(ctx) if ctx.allows_tool(MEMORY) else {}
        if not memories:
            return with_retractions(ctx, "memory", [])
        budget = settings_of(ctx).memory_budget
        texts = {_index(memories, budget // 2): INDEX}
        # What was recalled before is kept current, since the model still has the old text.
        texts |= {_text(memories[n]): n for n in sent_names(ctx, "memory") if n in memories}
        hits = (
            hit for hit in _search(memories, prompt, MAX_RECALLED) if hit.score >= MIN_RECALL_SCORE
        )
        recalled = {_text(memories[hit.key]): hit.key for hit in hits}
        room = budget - size(next(iter(texts)))
        texts |= {text: recalled[text] for text in within(recalled, room)}
        current = [Passage("memory", text, f"memory:{name}") for text, name in texts.items()]
        return with_retractions(ctx, "memory", current)

    async def mention(self, ctx: ExtensionContext, name: str) -> Passage | None:
        """`@memory:NAME` attaches that memory whole, whatever the budget."""
        kind, _, memory_name = name.partition(":")
        memory = _readable(ctx).get(memory_name) if kind == "memory" else None
        return Passage("memory", _text(memory)) if memory else None

    def completions(self, ctx: ExtensionContext) -> Sequence[str]:
        return [f"@memory:{name}" for name in MemoryFolder(ctx.loadout.project).all()]


def recall_excess(memories: Mapping[str, Memory], budget: int) -> dict[str, int]:
    """Return the memories that cannot be recalled within `budget`, and by how many bytes."""
    room = budget - size(_index(memories, budget // 2))
    excess = {name: size(_text(memory)) + 1 - room for name, memory in memories.items()}
    return {name: count for name, count in excess.items() if count > 0}


def _readable(ctx: ExtensionContext) -> dict[str, Memory]:
    memories = MemoryFolder(ctx.loadout.project).all()
    for memory in memories.values():
        if memory.problem:
            warn(ctx, f"The memory {memory.name}", DshError(memory.problem))
    return {
        name: replace(memory, body=with_encoding_note(ctx, memory.path, memory.path.name, body))
        for name, memory in memories.items()
        if (body := memory.body)
    }


def _index(memories: Mapping[str, Memory], budget: int) -> str:
    lines = within(map(_entry, memories.values()), budget)
    more = len(memories) - len(lines)
    heading = "This project's memories. The Memory tool reads them:"
    return tagged("memory", heading, *lines, f"and {more} more." if more else "", name=INDEX)


def _entry(memory: Memory) -> str:
    return entry(memory.name, memory.description, DESCRIPTION_CHARACTERS)


def _text(memory: Memory) -> str:
    return tagged("memory", memory.body, name=memory.name)


def _search(memories: Mapping[str, Memory], query: str, limit: int) -> list[Hit]:
    return rank([_segment(tuple(memories.values()))], query, limit)


@lru_cache(maxsize=1)
def _segment(memories: tuple[Memory, ...]) -> Segment:
    documents = (Document(each.name, each.name, each.description, each.body) for each in memories)
    return build_segment(documents, with_phrases=True)


async def _run(call: Call[ExtensionContext]) -> Result:
    ctx, arguments = call.ctx, call.arguments
    folder = MemoryFolder(ctx.loadout.project)
    name, text = arguments.get("name", ""), arguments.get("text", "")
    if arguments["action"] == "read":
        memory = folder.get(name)
        body = with_encoding_note(ctx, memory.path, memory.path.name, memory.body)
        return Result(memory.problem or body, is_error=bool(memory.problem))
    if arguments["action"] == "search":
        memories = _readable(ctx)
        lines = [
            _entry(memories[hit.key]) for hit in _search(memories, text or name, MAX_SEARCH_RESULTS)
        ]
        return Result("\n".join(lines) or "No memory matches.")
    if len(text) > DRAFT_CHARACTERS:  # llama.cpp rejects a schema with such a `maxLength`.
        return Result(f"A memory holds at most {DRAFT_CHARACTERS:,} characters.", is_error=True)
    draft = folder.write(name, text, arguments.get("description", ""), "draft")
    ctx.notice(
        f"The agent wants to remember: {draft.description}\n"
        f"Read it with `{CommandLine('memory show', draft.name)}`, "
        f"and keep it with `{CommandLine('memory approve', draft.name)}`."
    )
    return Result(f"Saved {draft.name} as a draft. It is remembered once the user approves it.")


MEMORY = Tool(
    "Memory",
    "This project's notes, kept between conversations: read one by name, search them by text, or "
    "save a lasting fact or preference. What you save waits for the user's approval.",
    {
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": ["read", "search", "save"]},
            "name": {"type": "string"},
            "description": {"type": "string", "description": "One line, for the index"},
            "text": {"type": "string"},
        },
        "required": ["action"],
    },
    _run,
    effect="none",
    recorded=True,
)
