"""Gives the agent NotebookEdit and RunCell for the open notebook, and protects that one's file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....agent.done_line import done_summary
from ....agent.permissions.targets import real, shown, target
from ....agent.prompt_cell import prompt_of
from ....agent.tools.edit import NOTEBOOK_EDIT
from ....agent.tools.schemas import STRING, record
from ....agent.types.extension import DoneBefore, Extension, ExtensionContext
from ....agent.types.frontend import Approval
from ....agent.types.tool import Call, CallCheck, Result, Tool
from ....errors import DshError
from ...request import current_request
from ..channel import open_page
from ..ran_cells import track_cells
from ..reading import saved_notebook
from .cells import cell_named, live_cells
from .running import run_cell
from .suggestions import suggesting_tool
from .turn_edits import EditCall, TurnEdits

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

EDIT_CELL = (
    "Replace, insert or delete a cell of the open notebook. "
    "insert adds below cell_id, or below this prompt."
)
RUN_CELL = "Run a cell to check your edit; its output goes there. Default: the last one edited."


class NotebookEditing(Extension):
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._edits: TurnEdits | None = None
        self._edit_tool = replace(
            NOTEBOOK_EDIT,
            description=EDIT_CELL,
            schema=record({}, NOTEBOOK_EDIT.schema["properties"]),
            run=self._edit,
            reviewer=self._review,
            recorded=True,
        )
        self._suggest_tool = suggesting_tool(track_cells(shell))
        self._run_tool = Tool(
            "RunCell",
            RUN_CELL,
            record({}, {"cell_id": STRING}),
            _never_run,
            aliases=("Python",),
            checked_late=True,
        )

    async def done_before(self, ctx: ExtensionContext, prompt: str) -> DoneBefore | None:
        request = current_request(self._shell)
        if request.aside or not (done := done_summary(request.code, prompt)):
            return None
        return DoneBefore(f"This turn has already edited the notebook: {done}.", request.answer)

    async def end_turn(self, ctx: ExtensionContext, answer: str) -> None:
        if self._edits:
            await self._edits.keep_answer(answer)

    async def begin_turn(self, ctx: ExtensionContext, prompt: str) -> None:
        self._edits = None
        if page := open_page():
            self._edits = TurnEdits(page, current_request(self._shell), prompt)

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return (self._edit_tool, self._run_tool) if open_page() else ()

    async def redirect(self, call: EditCall) -> EditCall:
        if call.tool is self._run_tool:
            return await self._as_python(call)
        if not call.tool.edits_file:
            return call
        own = self._edits.page.path if self._edits else saved_notebook(self._shell.user_ns)
        is_cell_edit = call.tool.name == NOTEBOOK_EDIT.name
        if own and is_cell_edit and not call.arguments.get("notebook_path"):
            path = shown(own, call.ctx.cwd)
            call = replace(call, arguments={**call.arguments, "notebook_path": path})
        name = shown(target(call), call.ctx.cwd)
        if own and _is_same_file(target(call), own):
            if not is_cell_edit:
                raise DshError(f"{name} is the open notebook.", "Change it with NotebookEdit.")
            return replace(call, tool=self._edit_tool if self._edits else self._suggest_tool)
        if await self._is_open_elsewhere(real(target(call))):
            raise DshError(f"{name} is open in another tab.", "The user can ask you from there.")
        if call.tool is not self._edit_tool:
            return call
        if "new_source" not in call.arguments and call.arguments.get("edit_mode") != "delete":
            raise DshError("new_source is needed.")
        return replace(call, tool=NOTEBOOK_EDIT, arguments={"new_source": "", **call.arguments})

    async def _is_open_elsewhere(self, path: Path) -> bool:
        if not self._edits or path.suffix.lower() != ".ipynb":
            return False
        page = self._edits.page
        notebooks = await page.request("open-notebooks")
        root = page.path.joinpath(*[".."] * len(Path(notebooks["own"]).parts))
        return any(_is_same_file(path, real(root) / other) for other in notebooks["all"])

    async def _as_python(self, call: EditCall) -> EditCall:
        """Turn RunCell into a call of Python, so that rules, hooks and the user see the code."""
        edits = self._turn_edits()
        if not (name := call.arguments.get("cell_id") or edits.last_edited):
            raise DshError("cell_id is needed, because you have not edited a cell.")
        cell = cell_named(await live_cells(edits.page), name)
        code = cell.version.source
        if cell.type != "code" or prompt_of(code) or cell.id == edits.prompt_cell:
            raise DshError("Only a code cell that is not a prompt can be run.")
        schema = record({"code": STRING}, {"description": STRING})
        run = partial(run_cell, self._shell, edits.page, cell)
        tool = Tool("Python", "", schema, run, aliases=(self._run_tool.name,))
        arguments = {"code": code, "description": "Run a cell of the notebook"}
        return replace(call, tool=tool, arguments=arguments)

    async def _edit(self, call: EditCall) -> Result:
        return await self._turn_edits().run(call)

    async def _review(self, checks: Sequence[CallCheck[Any]]) -> Sequence[Approval | None]:
        return await self._turn_edits().review(checks)

    def _turn_edits(self) -> TurnEdits:
        if not self._edits:
            raise DshError("The open notebook can be edited only in a turn that it has asked for.")
        return self._edits


async def _never_run(call: Call) -> Result:
    raise AssertionError("RunCell is always redirected to Python.")


def _is_same_file(path: Path, other: Path) -> bool:
    """Compare the files themselves, since some file systems ignore the case of a name."""
    with suppress(OSError, ValueError):
        return path.samefile(other)
    return real(path) == real(other)
