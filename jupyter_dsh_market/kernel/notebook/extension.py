"""Lets the agent see the notebook that it runs in: the cells above, `@cell:ID`, and Read."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...agent.context.passages import one_line, settings_of
from ...agent.conversation import Conversation
from ...agent.permissions.path_rules import absolute
from ...agent.permissions.targets import real, shown, target
from ...agent.prompt_cell import prompt_of
from ...agent.tools.builtin import attach
from ...agent.tools.cells import ON_ITS_OWN, PRIVATE_MARK, find_cell, render_cells, short_id
from ...agent.tools.files import in_thread
from ...agent.tools.read import MOST_IMAGES, READ, read
from ...agent.types.extension import Extension, ExtensionContext, Passage
from ...agent.types.order import CellOrder
from ...agent.types.tool import Call, Result, Tool
from ...connectors.event_loop import wait_for
from ...errors import DshError, NotFoundError
from ...system.colab import colab_cells, in_colab
from ...system.secrets import learn_secrets, redact
from ..request import current_request
from .cells import CellOutline, CellsInColab, CellsOnScreen, CellSource, CellsThatRan
from .channel import PageGoneError, open_page
from .evidence import AttachedCell, note_cells_above, note_cells_before_loading
from .excerpt import NOTEBOOK, choose_excerpt, without_cells
from .ran_cells import track_cells
from .reading import marked_as_saved, read_cells, saved_notebook

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

MENTION = "cell:"
COMPLETION_SECONDS = 2
"""Completion gives up on the page after this long, because the kernel does nothing meanwhile."""


@dataclass(frozen=True)
class _Snapshot:
    """The notebook's outline at the start of one turn."""

    turn: object
    source: CellSource
    cells: list[CellOutline]


class OpenNotebook(Extension):
    """Shows the model the notebook, and keeps the conversation in the order of its cells."""

    def __init__(self, shell: InteractiveShell, conversation: Callable[[], Conversation]) -> None:
        self._shell, self._conversation = shell, conversation
        self._ran = track_cells(shell)
        self._read = replace(READ, run=self._run_read)
        self._snapshot: _Snapshot | None = None
        self._learned = 0
        """The serial of the last cell whose source was searched for keys."""
        self._asked: dict[str, str] = {}
        """The prompt that each cell last asked in this session."""

    async def begin_turn(self, ctx: ExtensionContext, prompt: str) -> None:
        request, conversation = current_request(self._shell), self._conversation()
        prompt = prompt_of(request.code)  # The page gives prompts as typed, with no masks.
        if PRIVATE_MARK.search(prompt):
            raise DshError(
                "This cell is marked private, so it is not sent.", "Remove the mark to run it."
            )
        for cell in self._ran.finished().values():  # A key may be in no variable of its name.
            if cell.serial > self._learned:
                learn_secrets(cell.source)
                self._learned = cell.serial
        snapshot = await self._take_snapshot(ctx)
        if private := {each.id for each in snapshot.cells if each.is_private}:
            conversation.rewrite(partial(without_cells, ids=private))
        if request.aside:
            return
        self._asked[request.cell_id] = prompt
        self._ran.note_turn()
        if isinstance(snapshot.source, CellsOnScreen):
            prompts = {each.id: each.prompt for each in snapshot.cells}
            # The running cell may have been edited or deleted while it waited in the queue.
            prompts |= {request.cell_id: prompt} if request.cell_id else {}
            conversation.follow(CellOrder(prompts, request.cell_id))
        else:
            conversation.follow_deletions(self._ran.deleted)

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return (self._read,)

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        budget = settings_of(ctx).notebook_budget
        path = self._path()
        denied = path and ctx.file_rules().on_path("Read", path).behavior == "deny"
        if ctx.agent_id or not budget or denied:
            return ()
        snapshot, request = await self._take_snapshot(ctx), current_request(self._shell)
        ids = [each.id for each in snapshot.cells]
        above = (
            snapshot.cells[: ids.index(request.cell_id)]
            if request.cell_id in ids
            else snapshot.cells
        )
        above = [each for each in above if each.is_private or each.start]
        shown_cells = [each for each in above if request.aside or not self._is_turn(each)]
        excerpt = await choose_excerpt(
            snapshot.source,
            [each for each in shown_cells if not each.is_private],
            above[-1].id if above else "",
            ctx.passages(),
            budget,
            # The answer under a prompt that has been edited belongs to the old prompt.
            [each.id for each in above if each.prompt and self._is_edited(each)],
        )
        if ctx.is_recorded:
            code = (each for each in above if each.type == "code" and not each.prompt)
            ran = self._ran.finished()
            note_cells_above(ctx, [ran.get(each.id) for each in code if not each.is_private])
            note_cells_before_loading(ctx, ran.values())
        heading = "Cells that the user has run, oldest first."
        if path and isinstance(snapshot.source, CellsOnScreen):
            heading = f"Cells above this prompt in the open notebook, {shown(path, ctx.cwd)}."
        elif isinstance(snapshot.source, CellsInColab):
            heading = "Cells above this prompt in the open notebook."
        if passages := excerpt.passages(heading):
            ctx.notice_when_sent(excerpt.notice(passages))
        return passages

    async def mention(self, ctx: ExtensionContext, name: str) -> Passage | None:
        if name.startswith(MENTION):
            return await self._attach_cell(ctx, name.removeprefix(MENTION))
        if name.endswith(".ipynb") and real(absolute(name, ctx.cwd)) == self._path():
            saved = partial(in_thread, partial(read, absolute(name, ctx.cwd), ctx))
            return await attach(ctx, name, typed=True, reader=partial(self._read_own, {}, saved))
        return None

    def completions(self, ctx: ExtensionContext) -> Sequence[str]:
        """Return only the start of a mention. `cell_completions` has the ids that may follow."""
        return [f"@{MENTION}"] if open_page() else []

    async def _take_snapshot(self, ctx: ExtensionContext) -> _Snapshot:
        if self._snapshot is None or self._snapshot.turn is not ctx.turn:
            source = await self._cells_in_colab() or _source(self._shell)
            try:
                cells = await source.outline()
            except PageGoneError as error:
                ctx.notice(f"{error.cause} The agent sees only the cells that ran.")
                source = CellsThatRan(self._ran)
                cells = await source.outline()
            self._snapshot = _Snapshot(ctx.turn, source, cells)
        return self._snapshot

    async def _cells_in_colab(self) -> CellsInColab | None:
        """Return Colab's cells, unless the running one, which tells what is above, is missing."""
        if not in_colab():
            return None
        found = CellsInColab(await in_thread(colab_cells))
        return found if current_request(self._shell).cell_id in found.cells else None

    def _is_turn(self, cell: CellOutline) -> bool:
        """Whether a prompt cell is in the conversation, or was until the user undid or reset it."""
        asked = self._asked.get(cell.id) == cell.prompt
        return bool(cell.prompt) and (asked or self._conversation().has_turn(cell.id, cell.prompt))

    def _is_edited(self, cell: CellOutline) -> bool:
        return self._asked.get(cell.id, cell.prompt) != cell.prompt

    def _path(self) -> Path | None:
        page = open_page()
        return page.path if page else saved_notebook(self._shell.user_ns)

    async def _attach_cell(self, ctx: ExtensionContext, wanted: str) -> Passage | None:
        snapshot = await self._take_snapshot(ctx)
        ids, ran = [each.id for each in snapshot.cells], self._ran.finished()
        attached = AttachedCell(ctx, wanted)
        try:
            id = ids[find_cell(ids, wanted)]
        except NotFoundError:
            if not isinstance(snapshot.source, CellsThatRan):
                return None
            if not (id := attached.find(ran) or ""):
                return attached.unchecked()
        if is_private := snapshot.cells[ids.index(id)].is_private:
            ctx.notice(f"@{MENTION}{wanted} is marked private, so it was not attached.", "warning")
        cells = await snapshot.source.fetch([id], ON_ITS_OWN, [id])
        cells = [{**cell, "id": short_id(wanted)} for cell in cells]
        text, images = render_cells(cells, ON_ITS_OWN)
        passage = Passage(NOTEBOOK, text, images=tuple(image for _, image in images[:MOST_IMAGES]))
        if is_private or not (ctx.is_recorded and cells):
            return passage
        return attached.as_evidence(passage, "".join(cells[0]["source"]), ran.get(id))

    async def _run_read(self, call: Call) -> Result:
        if real(target(call)) != self._path():
            return await READ.run(call)
        return await self._read_own(call.arguments, partial(READ.run, call))

    async def _read_own(
        self, arguments: Mapping[str, Any], read_file: Callable[[], Awaitable[Result]]
    ) -> Result:
        if page := open_page():
            with suppress(PageGoneError):
                return await read_cells(CellsOnScreen(page), arguments)
        return marked_as_saved(await read_file())


def cell_completions(shell: InteractiveShell, prompt_cell: str) -> dict[str, str]:
    """Map `@cell:ID`, for each cell that `prompt_cell` could attach, to that cell's start."""
    try:
        cells = wait_for(asyncio.wait_for(_source(shell).outline(), COMPLETION_SECONDS))
    except (DshError, TimeoutError):
        return {}
    return {
        f"@{MENTION}{short_id(each.id)}": one_line(redact(each.prompt or each.start), 30)
        for each in cells
        if each.start not in ("", prompt_cell.strip())
    }


def _source(shell: InteractiveShell) -> CellSource:
    page = open_page()
    return CellsOnScreen(page) if page else CellsThatRan(track_cells(shell))
