"""Plans the edits that one turn makes to the open notebook, and has the page propose or make them.

The page makes an edit at the moment when the user accepts it. The tool call that follows only
reports what happened. `labextension/src/lab/editing/` is the other end.
"""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any
from uuid import uuid4

from ....agent.done_line import done_prefix
from ....agent.tools.cells import short_id
from ....agent.tools.edit import text_diff
from ....agent.types.extension import ExtensionContext
from ....agent.types.frontend import Approval
from ....agent.types.tool import Call, CallCheck, Result
from ....errors import DshError
from ....system.secrets import restore_secrets
from ...request import CellRequest
from ..channel import NotebookPage, PageGoneError
from .cells import Edit, LiveCell, Version, cell_named, live_cells

FALLBACK_ANCHORS = 20
"""How many of the cells above a new cell can give it its place, should nearer ones be deleted."""

EditCall = Call[ExtensionContext]
ReplyId = tuple[str, int]


class TurnEdits:
    """The edits of one turn. It is made as the turn begins, and notes what each cell then holds."""

    def __init__(self, page: NotebookPage, request: CellRequest, prompt: str) -> None:
        self.page, self._request = page, request
        self.prompt_cell = "" if request.aside else request.cell_id
        prefix = "" if request.aside else done_prefix(prompt)
        self._turn = {"id": uuid4().hex, "cell": request.cell_id, "donePrefix": prefix}
        self.last_edited = ""
        """The id of the cell that was last inserted or replaced."""
        self._known: dict[str, str | None] = {}
        """The source that the model takes each cell to have."""
        self._reading_sources = asyncio.create_task(self._note_sources())
        """Only an edit waits for this, as a page with a long notebook is slow to reply."""
        self._found_changed: dict[str, ReplyId] = {}
        """The reply in which a cell was found changed. Only a later reply can know its source."""
        self._has_edited = False
        self._inserted: dict[object, list[str]] = {}
        self._results: dict[str, Result] = {}
        """The results of the calls that a review has settled."""

    async def review(self, checks: Sequence[CallCheck[Any]]) -> list[Approval | None]:
        """Show each edit in its cell. A second edit of one cell waits for the next review."""
        cells = await self._cells_now()
        answers: dict[str, Approval] = {}
        edits: dict[str, Edit] = {}
        for check in checks:
            call = check.call
            try:
                edit = self._plan(call, cells)
            except DshError as error:  # There is nothing to ask, and the call reports the cause.
                self._results[call.id] = Result(str(error), is_error=True)
                answers[call.id] = Approval("once")
            else:
                if all(edit.id != other.id for other in edits.values()):
                    edits[call.id] = edit
        if proposed := [check for check in checks if check.call.id in edits]:
            outcomes = await self._propose(proposed, list(edits.values()))
            for check, outcome in zip(proposed, outcomes, strict=True):
                answers[check.call.id] = self._answer(check.call, edits[check.call.id], outcome)
        return [answers.get(check.call.id) for check in checks]

    async def run(self, call: EditCall) -> Result:
        if reviewed := self._results.pop(call.id, None):
            return reviewed
        edit = self._plan(call, await self._cells_now())
        [outcome] = await self.page.request("apply-edits", turn=self._turn, edits=[asdict(edit)])
        return self._result(call, edit, outcome)

    async def keep_answer(self, answer: str) -> None:
        """Store the answer in the prompt cell's metadata, if the turn will not run again."""
        if self._has_edited and self.prompt_cell:
            with suppress(DshError):  # The summary is shown without it.
                await self.page.request("keep-answer", id=self.prompt_cell, answer=answer)

    async def _note_sources(self) -> None:
        with suppress(DshError):  # Every cell then counts as changed, so none is overwritten.
            self._known = {cell.id: cell.source for cell in await live_cells(self.page)}

    async def _cells_now(self) -> list[LiveCell]:
        await asyncio.shield(self._reading_sources)
        return await live_cells(self.page)

    def _plan(self, call: EditCall, cells: Sequence[LiveCell]) -> Edit:
        arguments = call.arguments
        mode, name = arguments.get("edit_mode", "replace"), arguments.get("cell_id")
        if mode != "delete" and "new_source" not in arguments:
            raise DshError(f"new_source is needed to {mode} a cell.")
        if mode == "insert":
            return self._plan_insertion(call, cells)
        if not name:
            raise DshError(f"cell_id is needed to {mode} a cell.", "To add one, use insert.")
        cell = cell_named(cells, name)
        before = cell.version
        if cell.id == self.prompt_cell:
            raise DshError("That is the cell that is running you.", "Insert a cell instead.")
        if not cell.editable or (mode == "delete" and not cell.deletable):
            raise DshError(f"The user has locked cell {name}, so you cannot {mode} it.")
        self._refuse_if_changed(call, cell)
        after = None if mode == "delete" else _new_version(arguments, before)
        if after == before:
            raise DshError(f"Cell {name} already has that source.")
        return Edit(cell.id, before, after)

    def _plan_insertion(self, call: EditCall, cells: Sequence[LiveCell]) -> Edit:
        """Plan a new cell. Cells that name the same neighbour keep the order of their calls."""
        ids, name = [cell.id for cell in cells], call.arguments.get("cell_id")
        anchor = cell_named(cells, name).id if name else self._request.cell_id
        above = ids[: ids.index(anchor) + 1] if anchor in ids else ids
        earlier = self._inserted.setdefault((anchor, _reply_of(call)) if name else None, [])
        below = [*above[-FALLBACK_ANCHORS:], *earlier][::-1]
        edit = Edit(str(uuid4()), None, _new_version(call.arguments, Version("code", "")), below)
        earlier.append(edit.id)
        return edit

    def _refuse_if_changed(self, call: EditCall, cell: LiveCell) -> None:
        if self._known.get(cell.id) != cell.source:
            self._known[cell.id], self._found_changed[cell.id] = cell.source, _reply_of(call)
        if self._found_changed.get(cell.id) == _reply_of(call):
            raise DshError(
                f"The user has changed cell {short_id(cell.id)}, so nothing was done.",
                f"It now holds:\n{cell.source}",
            )

    async def _propose(self, checks: Sequence[CallCheck[Any]], edits: Sequence[Edit]) -> Any:
        """Wait for the user's decisions, even if they close the notebook and come back later."""
        request = checks[0].request
        arguments = {"turn": self._turn, "edits": list(map(asdict, edits))}
        rules = list(request.rules) if request else []
        outcomes = None
        while outcomes is None:
            with suppress(PageGoneError):
                outcomes = await self.page.request("propose-edits", rules=rules, **arguments)
        return outcomes

    def _answer(self, call: EditCall, edit: Edit, outcome: Mapping[str, Any]) -> Approval:
        note = outcome.get("note", "")
        if outcome["status"] == "rejected":
            return Approval("deny", note)
        self._results[call.id] = self._result(call, edit, outcome)
        return Approval("always" if outcome.get("always") else "once", note)

    def _result(self, call: EditCall, edit: Edit, outcome: Mapping[str, Any]) -> Result:
        name = short_id(edit.id)
        if outcome["status"] != "accepted":
            text = f"The user changed or deleted cell {name} meanwhile, so nothing was done."
            return Result(text, is_error=True)
        self._has_edited = True
        source = self._known[edit.id] = outcome.get("source") or ""
        diff = text_diff(edit.before.source if edit.before else "", source, "")
        data = {"editedCell": name, "diff": diff, "success": True}
        if not edit.after:
            return Result(f"Deleted cell {name}.", data=data)
        self.last_edited = edit.id
        text = f"{'Replaced' if edit.before else 'Inserted'} cell {name}."
        if edit.after.type == "code":
            text += " It has not run."
        if source != edit.after.source:
            self._found_changed[edit.id] = _reply_of(call)
            text += f" The user amended your edit, so it holds:\n{source}"
        return Result(text, data=data)


def _new_version(arguments: Mapping[str, Any], before: Version) -> Version:
    source = restore_secrets(before.source, arguments["new_source"].replace("\r\n", "\n"))
    return replace(before, type=arguments.get("cell_type") or before.type, source=source)


def _reply_of(call: EditCall) -> ReplyId:
    return call.ctx.thread, len(call.ctx.messages)
