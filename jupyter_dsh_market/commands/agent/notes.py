"""`note` posts, lists and withdraws the notes that a project's notebooks share."""

from dataclasses import replace

from msgspec.structs import asdict

from ...agent.context.memory.note_file import NoteFile
from ...display.report import Report, Table, Text
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..parser.words import free_text, verbatim


def _file(context: CommandContext) -> NoteFile:
    return NoteFile(context.market.project)


@command("note")
def list_notes(context: CommandContext) -> Report:
    """List the notes in force, which every session in this project is sent."""
    notes = _file(context).in_force().values()
    if not notes:
        return Report([], [Text("This project has no notes. `note post TEXT` posts one.")])
    rows = [(note.id, note.date[:10], note.author, note.text) for note in notes]
    return Report([asdict(note) for note in notes], [Table(("Note", "Date", "By", "Text"), rows)])


note_list = replace(list_notes, name="note list")


@command("note post", Argument("text", "What to say.", "many", type=verbatim))
def post(context: CommandContext, text: list[str]) -> Report:
    """Post a note. Each session in this project gets it before its next step."""
    note = _file(context).post(free_text(text), "user")
    return Report(asdict(note), [Text(f"The note {note.id} is in force.", "success")])


@command(
    "note withdraw",
    Argument("id", "The note's id.", complete=lambda context: _file(context).in_force()),
)
def withdraw(context: CommandContext, id: str) -> Report:
    """Withdraw a note. Sessions that were sent it are told to disregard it."""
    note = _file(context).withdraw(id)
    return Report(asdict(note), [Text(f"Withdrew the note {note.id}: {note.text}", "success")])
