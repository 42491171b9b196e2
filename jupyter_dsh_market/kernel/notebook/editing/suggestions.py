"""Shows an edit of the open notebook as code, in a front end that cannot make it."""

from dataclasses import replace

from ....agent.tools.edit import NOTEBOOK_EDIT
from ....agent.types.tool import Call, Result
from ....display.html import draw_blocks
from ....display.report import Block, Code, Text
from ....system.secrets import redact
from ...frontend import CellFrontend

NOT_MADE = (
    "The notebook was not changed, because this front end does not let you edit it. "
    "The user has been shown the edit, to make by hand."
)


async def _suggest(call: Call) -> Result:
    if isinstance(frontend := call.ctx.frontend, CellFrontend):
        drawing = draw_blocks(_blocks(call))
        await call.ctx.run_on_main_thread(lambda: frontend.output_area.show_now(drawing))
    has_source = call.arguments.get("edit_mode") != "delete"
    return Result(NOT_MADE, data={"suggested": True} if has_source else None)


def _blocks(call: Call) -> list[Block]:
    arguments = call.arguments
    mode, cell = arguments.get("edit_mode", "replace"), arguments.get("cell_id", "")
    if mode == "delete":
        return [Text(f"The agent suggests that you delete cell {cell}.", "heading")]
    kind = arguments.get("cell_type", "code")
    what = f"a new {kind} cell" if mode == "insert" else f"this source for cell {cell}"
    return [
        Text(f"The agent suggests {what}:", "heading"),
        Code(redact(arguments["new_source"]), "python" if kind == "code" else kind),
        Text("Copy it, or run `%dsh insert` in the cell where you want it.", "muted"),
    ]


SUGGEST_EDIT = replace(NOTEBOOK_EDIT, run=_suggest, effect="none", path_argument="", recorded=True)
"""It changes nothing, so it needs no permission."""
