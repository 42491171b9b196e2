"""Getting a reply: from the recording while it holds, else from the model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...errors import DshError
from ...system.secrets import redact
from ..models.choice import ModelChoice, configured_endpoint, name_model
from ..models.request import ModelRequest, connect
from ..replay.tape import ReplayError
from ..settings import EFFORTS
from ..types.events import Event, ReplyEnded, TextDelta
from ..types.messages import Input, Reply
from ..types.tool import Tool

if TYPE_CHECKING:
    from .turn_state import Scope

COMPLETION_KEY_LENGTH = 60
"""A completion is found again by how its prompt starts: a hook's goes on to times and paths."""


def model_for(scope: Scope, alias: str = "") -> ModelChoice:
    """A plugin can name a model only through the user's aliases."""
    session = scope.session
    try:
        if name := session.settings.model_aliases.get(alias or scope.model):
            endpoint = configured_endpoint(session.market, session.settings)
            choice = name_model(name, endpoint, "model_aliases")
        else:
            choice = session.model
        choice.check_key()
    except DshError as error:
        if not (difference := scope.work.tape.difference):
            raise
        either = f"Undo that change, or go live, which needs a model. {error}"
        raise ReplayError(difference.cause, difference.remedy or either) from error
    scope.work.tape.announce()
    return choice


async def next_request(scope: Scope) -> ModelRequest:
    tools: Sequence[Tool] = list((await scope.tools()).values())
    for extension in scope.session.extensions:
        tools = extension.offer(scope, tools)
    effort = scope.effort if scope.effort in EFFORTS else scope.session.settings.effort
    return ModelRequest(scope.system, tools, scope.messages, effort)


async def next_reply(scope: Scope) -> Reply:
    def emit(event: Event) -> None:
        if scope.agent_id and isinstance(event, TextDelta | ReplyEnded):
            event = replace(event, parent=scope.agent_id)
        scope.emit(event)

    if reply := scope.work.tape.reply(scope.thread, len(scope.own)):
        for part in reply.parts:
            if part.kind != "call" and part.text:
                emit(TextDelta(part.text, part.kind))
    else:
        reply = await _ask(scope, model_for(scope), await next_request(scope), emit)
    scope.own.append(reply)
    emit(ReplyEnded())
    return reply


async def complete(scope: Scope, prompt: str, alias: str) -> str:
    work = scope.work
    start = f"{scope.thread}: {prompt[:COMPLETION_KEY_LENGTH]}"
    work.counts[start] += 1
    key = f"{start} #{work.counts[start]}"
    if work.tape.replaying and key in work.tape.takes[0].completions:
        text = work.tape.takes[0].completions[key]
    elif work.tape.strict:
        raise ReplayError("A hook or a compaction asks the model something that was not recorded.")
    else:
        messages = [Input(prompt=redact(prompt))]
        request = ModelRequest("Do as the message says.", (), messages, whole=True)
        text = (await _ask(scope, model_for(scope, alias), request, lambda event: None)).text
    work.completions[key] = text
    return text


async def _ask(
    scope: Scope, choice: ModelChoice, request: ModelRequest, emit: Callable[[Event], None]
) -> Reply:
    session = scope.session
    client = await connect(choice, session.settings)
    reply = await client.reply(request, session.settings, emit)
    scope.work.usage += reply.usage
    session.spent[choice.name] += reply.usage
    return reply
