"""One turn from prompt to footer: replay or live, the loop, and keeping what happened."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from typing import Literal

from ...system.secrets import redact
from ..context.observed import loaded_skills
from ..extensions.skills.invocation import take_effect
from ..models.request import warm
from ..replay.records import VERSION, Take
from ..replay.tape import ReplayError, replay_is_forced
from ..types.events import Notice, Turn, TurnEnded, TurnStarted
from ..types.messages import Input, Reply
from .compaction import compact
from .conversation import Entry
from .loop import converse
from .opening import SLASH, open_with
from .replies import model_for
from .turn_state import Scope, Work


class Turning:
    def __init__(self, work: Work, prompt: str, cell: str) -> None:
        self._work, self._session = work, work.session
        self._prompt, self._cell = redact(prompt), cell
        self._started = time.monotonic()
        self._position = len(self._session.conversation.entries)
        self._scope = Scope(work)

    async def run(self) -> Turn:
        self._scope.emit(TurnStarted(self._prompt))
        try:
            self._place()
            await self._converse()
        except BaseException as error:
            self._end("interrupted" if isinstance(error, asyncio.CancelledError) else "failed")
            raise
        if self._work.abandoned:
            return self._end("interrupted")
        if self._work.stop is None:
            return self._end("done")
        self._scope.notice(f"The turn was stopped. {self._work.stop}".strip(), "warning")
        return self._end("stopped")

    def _place(self) -> None:
        """Find the turn's place in the conversation, and what the recording has there."""
        work, link, conversation = self._work, self._session.link, self._session.conversation
        if link:
            link.pick_up(
                self._prompt, self._cell, self._session.places(work.loadout), self._scope.emit
            )
        elif replay_is_forced():
            remedy = "Name its recording first: %dsh session NAME"
            raise ReplayError("DSH_REPLAY is set, and the session has no recording.", remedy)
        self._position = conversation.position(self._cell)
        self._scope = Scope(work, conversation.before(self._position))
        if link:
            notes = self._scope.notes
            if not self._session.hooks.skills:  # turns that were picked up may have loaded some
                self._session.hooks.skills.update(loaded_skills(notes))
            places = self._session.places(work.loadout)
            work.tape = link.tape(
                self._prompt, self._cell, self._position, notes, places, self._scope.emit
            )
            work.receipts = link.receipts(self._prompt, self._cell, self._position, places)
        if engine := self._session.engine:
            engine.admit(self._scope, self._prompt)
        elif not work.tape.replaying:
            model_for(self._scope)  # fail before any hook or server has been started
            warm()

    async def _converse(self) -> None:
        scope, prompt = self._scope, self._prompt
        for diagnostic in self._session.unreported(scope.loadout.diagnostics):
            text = f"{diagnostic.path}: {diagnostic.message} {diagnostic.remedy}"
            scope.notice(text.strip(), "warning")
        if (command := SLASH.fullmatch(prompt)) and command[1] == "compact":
            if not await compact(scope, "manual", command[2] or ""):
                scope.emit(Notice("Nothing was compacted."))
            return
        given = [*await self._session.start(scope)]
        verdict = await scope.fire("UserPromptSubmit", prompt=prompt)
        if verdict.blocked is not None:
            self._work.stop = "A hook refused the prompt."
        if self._work.stop is not None:
            return
        loaded = self._session.conversation.skills_for(self._cell)
        for name in loaded.keys() & scope.loadout.skills.keys():
            take_effect(scope, scope.loadout.skills[name])
        given += [*verdict.context, *loaded.values()]
        run = self._session.engine.converse if self._session.engine else converse
        await run(scope, await open_with(scope, prompt, given))

    def _end(self, status: Literal["done", "stopped", "interrupted", "failed"]) -> Turn:
        work = self._work
        replies = [message for message in self._scope.own if isinstance(message, Reply)]
        turn = Turn(
            self._prompt,
            next((reply.text for reply in replies[::-1] if reply.text), ""),
            tuple(work.steps.values()),
            work.usage,
            replies[-1].model if replies else "",
            time.monotonic() - self._started,
            work.tape.replaying,
            status,
        )
        summarised = any(isinstance(each, Input) and each.summary for each in self._scope.own)
        acted = work.usage.requests or work.tape.called_out or self._session.engine
        nothing_new = turn.replayed or not acted
        broke_off = nothing_new and status in ("failed", "interrupted")
        try:
            if (replies or summarised) and not broke_off:
                self._keep(turn)
        finally:
            self._scope.emit(TurnEnded(turn))
        return turn

    def _keep(self, turn: Turn) -> None:
        work, conversation = self._work, self._session.conversation
        threads = {name: tuple(messages) for name, messages in work.threads.items()}
        take = Take(VERSION, turn.prompt, self._cell, status=turn.status, reason=work.stop or "")
        repeat = conversation.repeat(turn.prompt, self._cell, self._position)
        take = replace(take, threads=threads, completions=work.completions, repeat=repeat)
        entry = Entry(turn, take, threads["main"], conversation.skills_for(self._cell))
        if turn.replayed:
            entry.id = work.tape.takes[0].id
        conversation.put(self._position, entry)
        if self._session.link:
            self._session.link.save(self._session.places(work.loadout))
