"""Runs one turn: finds its place in the conversation, runs the loop, and keeps what happened."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from ...errors import DshError, NotFoundError
from ...system.secrets import redact
from ..context.skill_use import loaded_skills
from ..extensions.skills.invocation import apply_frontmatter
from ..models.connections import preload_model_library
from ..types.events import ReplyEnded, TextDelta, Turn, TurnEnded, TurnStarted, TurnStatus
from ..types.extension import DoneBefore
from ..types.messages import Input, Part, Reply, SavedTurn
from ..types.recorder import MODEL
from .agent_run import AgentRun
from .compaction import compact
from .loop import converse
from .opening import SLASH, open_with
from .replies import model_for
from .run_context import RunContext
from .state import TurnState
from .typed_output import converse_for_output


class Engine(Protocol):
    """An outside agent that takes a session's turns in place of our own loop."""

    async def start(self, ctx: RunContext) -> object:
        """Start the agent, unless it is already running."""

    def admit(self, ctx: RunContext, prompt: str) -> None:
        """Prepare a turn before any hook runs. Raises DshError if it cannot take this prompt."""

    async def converse(self, ctx: RunContext, opening: Input) -> None:
        """Take the turn, and add what happened to `ctx.new_messages`."""

    async def close(self) -> None: ...


class TurnRunner:
    """Runs one turn, and emits `TurnEnded` however the turn ends."""

    context_class = AgentRun

    def __init__(self, turn: TurnState, prompt: str, cell: str, engine: Engine | None) -> None:
        self._turn, self._session, self._engine = turn, turn.session, engine
        self._prompt, self._cell = redact(prompt), cell
        self._started = time.monotonic()
        self._position = len(self._session.conversation.entries)
        self._ctx = self.context_class(turn)

    async def run(self) -> Turn:
        self._ctx.emit(TurnStarted(self._prompt))
        try:
            if done := await self._take_turn():
                return self._recall(done)
        except BaseException as error:
            cancelled = isinstance(error, asyncio.CancelledError)
            main_thread = self._turn.main_thread
            turn = self._end("interrupted" if cancelled else "failed")
            if cancelled and main_thread and main_thread.abandoned:
                return turn  # An error would make the kernel drop the cell's next run.
            raise
        if self._turn.stop is None:
            return self._end("done")
        self._ctx.notice(f"The turn was stopped. {self._turn.stop}".strip(), "warning")
        return self._end("stopped")

    async def _take_turn(self) -> DoneBefore | None:
        """Run the turn, or return what it did before if it must not run again."""
        for extension in self._session.extensions:
            await extension.begin_turn(self._ctx, self._prompt)
        for extension in self._session.extensions:
            if done := await extension.done_before(self._ctx, self._prompt):
                return done
        self._begin()
        await self._converse()
        for extension in self._session.extensions:
            await extension.end_turn(self._ctx, self._answer())
        return None

    def _recall(self, done: DoneBefore) -> Turn:
        """Show a turn that has done its work, and put it in the conversation without running it."""
        conversation, prompt, cell = self._session.conversation, self._prompt, self._cell
        turn = Turn(prompt, redact(done.answer) or done.summary, replayed=True)
        own = (each for each in conversation.entries if cell and each.cell == cell)
        saved = next((each for each in own if each.turn.prompt == prompt), None)
        if saved is None:
            messages = (Input(prompt=prompt), Reply((Part("answer", turn.text),)))
            saved = self._session.recorder.recall(
                SavedTurn(turn, cell, messages), self._turn.loadout, self._ctx.emit
            )
            if saved:
                conversation.put(conversation.position(cell), saved)
        if saved and saved.turn.text:
            turn = replace(turn, text=saved.turn.text)
        if turn.text != done.summary:
            self._ctx.emit(TextDelta(turn.text))
            self._ctx.emit(ReplyEnded())
        self._ctx.notice(done.summary)
        self._ctx.emit(TurnEnded(turn))
        return turn

    def _begin(self) -> None:
        """Find the turn's place in the recording and in the conversation."""
        turn, session = self._turn, self._session
        turn.recorder = session.recorder.begin_turn(
            self._prompt, self._cell, turn.loadout, self._ctx.emit
        )
        self._position = session.conversation.position(self._cell)
        self._ctx = self.context_class(turn, session.conversation.before(self._position))
        if turn.recorder.is_active and not session.hooks.skills:
            # Turns that were restored from the recording may have loaded skills.
            session.hooks.skills.update(loaded_skills(self._ctx.context_messages))
        if turn.recorder.is_active:
            with suppress(DshError):  # A replay needs no model.
                turn.recorder.note_background(MODEL, (turn.model or session.model).name)
        if self._engine:
            self._engine.admit(self._ctx, self._prompt)
        elif not turn.recorder.replaying:
            model_for(self._ctx)  # fail before any hook or server has been started
            preload_model_library()

    async def _converse(self) -> None:
        ctx, prompt, conversation = self._ctx, self._prompt, self._session.conversation
        for diagnostic in ctx.loadout.diagnostics:
            # An error, such as a hook that could not be loaded, is shown in every turn.
            show = ctx.notice if diagnostic.severity == "error" else ctx.notice_once
            show(str(diagnostic), "warning")
        if (command := SLASH.fullmatch(prompt)) and command[1] == "compact":
            if not await compact(ctx, "manual", command[2] or ""):
                ctx.notice("Nothing was compacted.")
            return
        given = await self._session.hooks.start_session(ctx, resumed=bool(conversation.entries))
        hook_result = await ctx.run_hooks("UserPromptSubmit", prompt=prompt)
        if hook_result.blocked is not None:
            ctx.stop("A hook refused the prompt.")
        if ctx.stopped:
            return
        loaded = conversation.skills_for(self._cell)
        for name in loaded.keys() & ctx.loadout.skills.keys():
            apply_frontmatter(ctx, ctx.loadout.skills[name])
        given += [*hook_result.context, *loaded.values()]
        await self._reply_to(await open_with(ctx, prompt, given))

    async def _reply_to(self, opening: Input) -> None:
        ctx = self._ctx
        if self._turn.tool_names:
            await self._check_tool_names(self._turn.tool_names)
        if self._engine:
            ctx.show_what_is_sent()
            await self._engine.converse(ctx, opening)
        elif self._turn.output_type is None:
            await converse(ctx, opening)
        else:
            await converse_for_output(ctx, opening)

    async def _check_tool_names(self, names: Sequence[str]) -> None:
        tools = await self._ctx.gather(lambda each: each.tools(self._ctx))
        for name in names:
            if not any(name in tool.names for tool in tools):
                raise NotFoundError("tool", name, [tool.name for tool in tools])

    def _answer(self) -> str:
        replies = [each for each in self._ctx.new_messages if isinstance(each, Reply)]
        return next((reply.text for reply in replies[::-1] if reply.text), "")

    def _end(self, status: TurnStatus) -> Turn:
        state, messages = self._turn, self._ctx.new_messages
        replies = [message for message in messages if isinstance(message, Reply)]
        turn = Turn(
            self._prompt,
            self._answer(),
            tuple(state.steps.values()),
            state.usage,
            replies[-1].model if replies else "",
            time.monotonic() - self._started,
            state.recorder.replaying,
            status,
            state.output,
            recorded=state.recorder.date,
        )
        summarised = any(isinstance(each, Input) and each.summary for each in messages)
        acted = state.usage.requests or state.recorder.made_remote_call or self._engine
        nothing_new = turn.replayed or not acted
        broke_off = nothing_new and status in ("failed", "interrupted")
        # The prompt of an interrupted turn is kept even without a reply, for "Go on" to refer to.
        paused = status == "interrupted" and messages and not turn.replayed
        try:
            if paused or ((replies or summarised) and not broke_off):
                self._keep(turn)
            else:
                if state.recorder.is_stale:  # The turns below must not replay on its old answer.
                    self._session.conversation.drop_cell(self._cell)
                self._session.conversation.note_failure(SavedTurn(turn, self._cell, ()))
        finally:
            self._ctx.emit(TurnEnded(turn))
        return turn

    def _keep(self, turn: Turn) -> None:
        state, conversation = self._turn, self._session.conversation
        loaded = conversation.skills_for(self._cell)
        saved = SavedTurn(turn, self._cell, tuple(self._ctx.new_messages), loaded)
        conversation.put(self._position, saved)
        state.recorder.end_turn(saved, state.threads, state.stop or "")
