"""Shows an edit of the open notebook as code, in a front end that cannot make it."""

from dataclasses import replace
from functools import partial

from ....agent.context.passages import one_line
from ....agent.tools.cells import short_id
from ....agent.tools.edit import NOTEBOOK_EDIT
from ....agent.types.tool import Call, Result, Tool
from ....display.html import draw_blocks
from ....display.report import Block, Code, Text
from ....system.secrets import redact
from ..ran_cells import RanCells

NOT_MADE = (
    "The notebook was not changed, because this front end does not let you edit it. "
    "The user has been shown the edit, to make by hand."
)


def suggesting_tool(ran: RanCells) -> Tool:
    """Return a NotebookEdit that changes nothing, and so needs no permission."""
    run = partial(_suggest, ran)
    return replace(NOTEBOOK_EDIT, run=run, effect="none", path_argument="", recorded=True)


async def _suggest(ran: RanCells, call: Call) -> Result:
    drawing = draw_blocks(_blocks(call, _name(ran, call.arguments.get("cell_id", ""))))

    def show() -> None:
        from IPython.display import publish_display_data

        with call.ctx.code_hosts[0].capture(call.ctx):  # This keeps it in order among the steps.
            publish_display_data(drawing.bundle(["report"]))

    await call.ctx.run_on_main_thread(show)
    has_source = call.arguments.get("edit_mode") != "delete"
    return Result(NOT_MADE, data={"suggested": True} if has_source else None)


def _name(ran: RanCells, wanted: str) -> str:
    """Name a cell by its start, if it has run, since a front end does not show ids."""
    sources = (cell.source for id, cell in ran.finished().items() if wanted in (id, short_id(id)))
    start = one_line(redact(next(sources, "")), 50)
    return f"the cell that starts with `{start}`" if start else f"cell {wanted}"


def _blocks(call: Call, cell: str) -> list[Block]:
    arguments = call.arguments
    mode = arguments.get("edit_mode", "replace")
    if mode == "delete":
        return [Text(f"The agent suggests that you delete {cell}.", "heading")]
    kind = arguments.get("cell_type", "code")
    what = f"a new {kind} cell" if mode == "insert" else f"this source for {cell}"
    return [
        Text(f"The agent suggests {what}:", "heading"),
        Code(redact(arguments["new_source"]), "python" if kind == "code" else kind),
        Text("Copy it, or run `%dsh insert` in the cell where you want it.", "muted"),
    ]
