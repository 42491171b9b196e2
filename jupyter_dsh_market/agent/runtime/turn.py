"""One turn from prompt to footer: replay or live, the loop, and keeping what happened."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from typing import Literal

from ...system.secrets import redact
from ..context.observed import loaded_skills
from ..conversation import SavedTurn
from ..extensions.skills.invocation import take_effect
from ..models.request import warm
from ..replay.records import VERSION, Take
from ..replay.tape import ReplayError, replay_is_forced
from ..types.events import Notice, Turn, TurnEnded, TurnStarted
from ..types.messages import Input, Reply
from .compaction import compact
from .loop import converse
from .opening import SLASH, open_with
from .replies import model_for
from .run_context import RunContext, TurnState


class TurnRunner:
    def __init__(self, turn_state: TurnState, prompt: str, cell: str) -> None:
        self._turn, self._session = turn_state, turn_state.session
        self._prompt, self._cell = redact(prompt), cell
        self._started = time.monotonic()
        self._position = len(self._session.conversation.entries)
        self._ctx = RunContext(turn_state)

    async def run(self) -> Turn:
        self._ctx.emit(TurnStarted(self._prompt))
        try:
            self._place()
            await self._converse()
        except BaseException as error:
            self._end("interrupted" if isinstance(error, asyncio.CancelledError) else "failed")
            raise
        if self._turn.abandoned:
            return self._end("interrupted")
        if self._turn.stop is None:
            return self._end("done")
        self._ctx.notice(f"The turn was stopped. {self._turn.stop}".strip(), "warning")
        return self._end("stopped")

    def _place(self) -> None:
        """Find the turn's place in the conversation, and what the recording has there."""
        turn_state, link, conversation = self._turn, self._session.link, self._session.conversation
        if link:
            link.pick_up(
                self._prompt, self._cell, self._session.places(turn_state.loadout), self._ctx.emit
            )
        elif replay_is_forced():
            remedy = "Name its recording first: %dsh session NAME"
            raise ReplayError("DSH_REPLAY is set, and the session has no recording.", remedy)
        self._position = conversation.position(self._cell)
        self._ctx = RunContext(turn_state, conversation.before(self._position))
        if link:
            notes = self._ctx.notes
            if not self._session.hooks.skills:  # turns that were picked up may have loaded some
                self._session.hooks.skills.update(loaded_skills(notes))
            places = self._session.places(turn_state.loadout)
            turn_state.tape = link.tape(
                self._prompt, self._cell, self._position, notes, places, self._ctx.emit
            )
            turn_state.receipts = link.receipts(self._prompt, self._cell, self._position, places)
        if engine := self._session.engine:
            engine.admit(self._ctx, self._prompt)
        elif not turn_state.tape.replaying:
            model_for(self._ctx)  # fail before any hook or server has been started
            warm()

    async def _converse(self) -> None:
        ctx, prompt = self._ctx, self._prompt
        for diagnostic in self._session.unreported(ctx.loadout.diagnostics):
            text = f"{diagnostic.path}: {diagnostic.message} {diagnostic.remedy}"
            ctx.notice(text.strip(), "warning")
        if (command := SLASH.fullmatch(prompt)) and command[1] == "compact":
            if not await compact(ctx, "manual", command[2] or ""):
                ctx.emit(Notice("Nothing was compacted."))
            return
        given = [*await self._session.start(ctx)]
        hook_result = await ctx.run_hooks("UserPromptSubmit", prompt=prompt)
        if hook_result.blocked is not None:
            self._turn.stop = "A hook refused the prompt."
        if self._turn.stop is not None:
            return
        loaded = self._session.conversation.skills_for(self._cell)
        for name in loaded.keys() & ctx.loadout.skills.keys():
            take_effect(ctx, ctx.loadout.skills[name])
        given += [*hook_result.context, *loaded.values()]
        run = self._session.engine.converse if self._session.engine else converse
        await run(ctx, await open_with(ctx, prompt, given))

    def _end(self, status: Literal["done", "stopped", "interrupted", "failed"]) -> Turn:
        turn_state = self._turn
        replies = [message for message in self._ctx.new_messages if isinstance(message, Reply)]
        turn = Turn(
            self._prompt,
            next((reply.text for reply in replies[::-1] if reply.text), ""),
            tuple(turn_state.steps.values()),
            turn_state.usage,
            replies[-1].model if replies else "",
            time.monotonic() - self._started,
            turn_state.tape.replaying,
            status,
        )
        summarised = any(
            isinstance(each, Input) and each.summary for each in self._ctx.new_messages
        )
        acted = turn_state.usage.requests or turn_state.tape.called_out or self._session.engine
        nothing_new = turn.replayed or not acted
        broke_off = nothing_new and status in ("failed", "interrupted")
        # The prompt of an interrupted turn is kept even without a reply, for "Go on" to refer to.
        paused = status == "interrupted" and self._ctx.new_messages and not turn.replayed
        try:
            if paused or ((replies or summarised) and not broke_off):
                self._keep(turn)
            else:
                take = Take(VERSION, turn.prompt, self._cell, status=status)
                self._session.conversation.note_failure(SavedTurn(turn, take, ()))
        finally:
            self._ctx.emit(TurnEnded(turn))
        return turn

    def _keep(self, turn: Turn) -> None:
        turn_state, conversation = self._turn, self._session.conversation
        threads = {name: tuple(messages) for name, messages in turn_state.threads.items()}
        take = Take(
            VERSION, turn.prompt, self._cell, status=turn.status, reason=turn_state.stop or ""
        )
        repeat = conversation.repeat(turn.prompt, self._cell, self._position)
        take = replace(take, threads=threads, completions=turn_state.completions, repeat=repeat)
        entry = SavedTurn(turn, take, threads["main"], conversation.skills_for(self._cell))
        if turn.replayed:
            entry.id = turn_state.tape.takes[0].id
        conversation.put(self._position, entry)
        if self._session.link:
            self._session.link.save(self._session.places(turn_state.loadout))
