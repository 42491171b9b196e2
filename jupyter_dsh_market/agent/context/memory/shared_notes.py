"""Gives each session the project's notes before its next step, and a tool to post one."""

from collections.abc import Sequence

from ...types.extension import Extension, ExtensionContext, Passage
from ...types.tool import Call, Result, Tool
from ..passages import tagged, with_retractions, within
from .note_file import NOTES_BYTES, NoteFile


class SharedNotes(Extension):
    """Sends each note as a passage with a key, so that a conversation gets it only once."""

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return [POST_NOTE]

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        return _passages(ctx)

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        return _passages(call.ctx)


def _passages(ctx: ExtensionContext) -> list[Passage]:
    notes = NoteFile(ctx.loadout.project).in_force().values()
    fitting = set(within([note.text for note in notes][::-1], NOTES_BYTES + len(notes)))
    if any(note.text not in fitting for note in notes):  # A merge can join two full files.
        ctx.notice_once(f"The notes pass {NOTES_BYTES:,} bytes, so the oldest were not sent.")
    current = []
    for note in (each for each in notes if each.text in fitting):
        heading = f"A note to this project's notebooks from the {note.author}, {note.date[:10]}:"
        text = tagged("note", heading, note.text, name=note.id)
        current.append(Passage("note", text, f"note:{note.id}"))
    return with_retractions(ctx, "note", current)


async def _post(call: Call) -> Result:
    note = NoteFile(call.ctx.loadout.project).post(call.arguments["text"], "agent")
    return Result(f"Posted the note {note.id}.")


POST_NOTE = Tool(
    "PostNote",
    "Tell the agents in this project's other notebooks something that they need to know now.",
    {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    _post,
    effect="remote",  # It reaches other sessions, so it asks first and replay does not repeat it.
)
