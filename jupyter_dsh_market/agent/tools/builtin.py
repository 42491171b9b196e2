"""Offers the built-in tools under Claude Code's names, and attaches `@path` in a prompt."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from ...errors import DshError
from ..permissions.path_rules import absolute
from ..types.extension import Extension, ExtensionContext, Passage, as_mention
from ..types.permissions import Caution
from ..types.tool import Call, Result, Tool
from .ask_user import ASK_USER_QUESTION, TODO_WRITE
from .bash import Shell
from .edit import EDIT, NOTEBOOK_EDIT, WRITE
from .files import in_thread
from .glob import GLOB, MOST_FILES
from .grep import GREP
from .read import READ, read
from .tasks import TaskList
from .web import WEB_FETCH, WEB_SEARCH


class BuiltinTools(Extension):
    def __init__(self) -> None:
        self._shell = Shell()
        self._tasks = TaskList()
        self.all = (
            *(self._shell.tool, READ, WRITE, EDIT, GLOB, GREP),
            *(WEB_FETCH, NOTEBOOK_EDIT, TODO_WRITE, ASK_USER_QUESTION),
            *(WEB_SEARCH, *self._tasks.tools, *self._shell.job_tools),
        )

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return self.all

    async def mention(self, ctx: ExtensionContext, name: str) -> Passage | None:
        return await attach(ctx, name, typed=True)

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        if not (ctx.agent_id or ctx.preview):
            self._tasks.start_from(ctx.context_messages)
        return self._job_reports(ctx)

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        ctx = call.ctx
        if not ctx.follow_cwd():
            return self._job_reports(ctx)
        where = f"<environment>Working folder: {ctx.cwd}</environment>"
        return [Passage("environment", where, key="environment"), *self._job_reports(ctx)]

    def completions(self, ctx: ExtensionContext) -> Sequence[str]:
        return [as_mention(path) for path in complete_path("", ctx.cwd)]

    async def close(self) -> None:
        await self._shell.close()

    def _job_reports(self, ctx: ExtensionContext) -> list[Passage]:
        lines = [] if ctx.agent_id else self._shell.report_ended_jobs(forget=not ctx.preview)
        return [Passage("jobs", line) for line in lines]


async def attach(
    ctx: ExtensionContext,
    name: str,
    *,
    typed: bool,
    reader: Callable[[], Awaitable[Result]] | None = None,
) -> Passage | None:
    """Return the file or folder `@name` as Read gives it, or None if it does not exist.

    A path that the user `typed` may lie outside the project, but permission rules and the
    protection of secret files still apply. Any other path also goes through Read's hooks.
    A `reader` gives the content in place of the file, as for a notebook that is open.
    """
    path = absolute(name, ctx.cwd)
    if not name or not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a long name
        return None
    decision = ctx.file_rules().on_path("Read", path)
    outside = decision.caution is Caution.OUTSIDE_READ
    try:
        if decision.behavior != "allow" and not (typed and outside):
            remedy = "".join(f"The allow rule {rule} would let it in." for rule in decision.rules)
            raise DshError(decision.reason, remedy)
        if not (typed or ctx.preview) and (tool := (await ctx.tools()).get("Read")):
            reading = Call(ctx.next_step_id(), tool, {"file_path": str(path)}, ctx)
            if (blocked := (await ctx.run_hooks("PreToolUse", call=reading)).blocked) is not None:
                raise DshError(f"A hook blocked it: {blocked}")
        result = await (reader() if reader else in_thread(partial(_content, path, ctx)))
    except (DshError, OSError) as error:
        message = f"@{name} was not attached. {' '.join(str(error).splitlines())}"
        ctx.notice(message, "warning")
        return Passage("attachments", message)
    text = f'<attachment path="{name}">\n{result.text}\n</attachment>'
    hashes = {}
    if ctx.is_recorded and path.is_file() and not reader:  # The text may be only its first page.
        hashes[f"The file {name}"] = await asyncio.to_thread(ctx.recorder.hash_file, path)
    return Passage("attachments", text, images=result.images, hashes=hashes)


def complete_path(typed: str, cwd: Path) -> list[str]:
    """Return the paths that go on from `typed`. Hidden ones come only after a typed dot."""
    start = os.path.basename(typed)  # noqa: PTH119 - Path drops a final slash
    folder = typed.removesuffix(start)
    try:
        names = _names(absolute(folder or ".", cwd), start)
    except (OSError, ValueError):  # What is typed so far names no folder that can be listed.
        return []
    return [folder + name for name in names if start or not name.startswith(".")][:MOST_FILES]


def _content(path: Path, ctx: ExtensionContext) -> Result:
    if not path.is_dir():
        return read(path, ctx)
    names = _names(path)
    more = [f"[the first {MOST_FILES} of {len(names):,}]"] if len(names) > MOST_FILES else []
    return Result("\n".join([*names[:MOST_FILES], *more]))


def _names(folder: Path, start: str = "") -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(e.name + "/" * e.is_dir() for e in entries if e.name.startswith(start))
