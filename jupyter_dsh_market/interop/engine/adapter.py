"""Keeps an outside agent running, and in step with the session's conversation."""

import asyncio
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from acp import schema

from ...agent.main_thread import GRACE
from ...agent.runtime.opening import SLASH
from ...agent.runtime.run_context import RunContext
from ...agent.session import OUR_ENGINE, AgentSession
from ...agent.types.messages import Input, Message, flatten
from ...connectors.acp import Agent
from ...errors import DshError
from ..mcp_server.offer import Offer, lend
from ..mcp_server.server import LoadoutServer
from ..mcp_server.unix_socket import listen
from .exchange import Exchange
from .program import SERVER, Program

_NOT_SENT = ("skills", "instructions", "memory", "bridge")
"""The Skill tool's description lists the skills. An agent has its own instructions and memory."""
_STOPS = {
    "max_tokens": "The engine reached its limit of tokens.",
    "max_turn_requests": "The engine reached its limit of requests.",
    "refusal": "The engine refused to go on.",
    "cancelled": "The engine cancelled it.",
}


class AcpEngine:
    def __init__(self, session: AgentSession, program: Program) -> None:
        self._owner, self.program = session, program
        self._parts = AsyncExitStack()
        self._agent: Agent | None = None
        self._identity: object = None
        self._server: LoadoutServer
        self._servers: Mapping[str, Sequence[str]] = {}
        self._session = ""
        self._knows: tuple[Path, list[Message]] | None = None
        """The folder and the conversation that the agent's session has."""
        self._exchange: Exchange | None = None

    async def start(self, ctx: RunContext) -> Agent:
        """Unless it is running as it should be. One that has crashed is started again."""
        session = self._owner
        identity = self.program.identity(session)
        await ctx.tools()  # so that the servers' tools are known when the agent asks
        if self._agent and self._agent.is_running and identity == self._identity:
            return self._agent
        await self.close()
        self._server = LoadoutServer(lambda: Offer(session, session.run_context()), self._call)
        async with AsyncExitStack() as parts:
            scratch = TemporaryDirectory(prefix="dsh-", ignore_cleanup_errors=True)
            folder = Path(parts.enter_context(scratch)).resolve()
            command = await parts.enter_async_context(listen(self._server, folder))
            agent = await parts.enter_async_context(self.program.start(ctx, folder, command, self))
            self._servers = {SERVER: command} if self.program.takes_server else {}
            await self._open(agent, ctx.cwd)
            self._agent, self._identity, self._parts = agent, identity, parts.pop_all()
        return agent

    def admit(self, ctx: RunContext, prompt: str) -> None:
        """Make a turn the engine's, before any hook has run."""
        if (command := SLASH.fullmatch(prompt)) and command[1] == "compact":
            raise DshError("An outside engine compacts its own conversation.", OUR_ENGINE)
        lend(ctx)

    async def converse(self, ctx: RunContext, opening: Input) -> None:
        if ctx.turn.stop is not None:
            return
        agent = await self.start(ctx)
        earlier = ctx.messages
        passages = (
            each
            for each in opening.passages
            if each.origin not in _NOT_SENT and each.key != "mcp:deferred"
        )
        ctx.add(replace(opening, passages=tuple(passages)))
        blocks = _blocks(ctx, agent, await self._catch_up(agent, ctx.cwd, earlier))
        await self._server.announce()
        exchange = self._exchange = Exchange(ctx, self.program.label(ctx.session))
        try:
            reason = await self._prompt(agent, exchange, blocks)
        finally:
            self._exchange = None
            exchange.keep()
            self._knows = ctx.cwd, ctx.messages
        if ctx.turn.stop is None:
            ctx.turn.stop = _STOPS.get(reason)

    async def close(self) -> None:
        self._agent, self._session = None, ""
        await self._parts.aclose()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if self._exchange and session_id == self._session:
            self._exchange.hear(_plain(update))

    async def request_permission(
        self, tool_call: Any, options: Sequence[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """The answer is only ever for this once: it is our gate that remembers."""
        wanted = ""
        if exchange := self._exchange:
            with suppress(DshError):  # the turn has ended
                allowed = await exchange.within(exchange.permits(_plain(tool_call)))
                wanted = "allow_once" if allowed else "reject_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def _open(self, agent: Agent, cwd: Path) -> None:
        if self._session:
            await agent.close_session(self._session)
        self._session, self._knows = await agent.open_session(cwd, self._servers), (cwd, [])

    async def _catch_up(self, agent: Agent, cwd: Path, earlier: list[Message]) -> str:
        """An agent cannot forget. After an undo, a cell run again or a crash, a new one is told."""
        if self._knows == (cwd, earlier):
            return ""
        if self._knows != (cwd, []):
            await self._open(agent, cwd)
        told = "\n\n".join(map(flatten, earlier))
        return told and f"<conversation-so-far>\n{told}\n</conversation-so-far>"

    async def _prompt(self, agent: Agent, exchange: Exchange, blocks: list[Any]) -> str:
        answer = asyncio.create_task(agent.prompt(self._session, blocks))
        try:
            return await asyncio.shield(answer)
        except asyncio.CancelledError:
            await agent.cancel(self._session)
            await exchange.stop_work()
            if not (await asyncio.wait([answer], timeout=GRACE / 2))[0]:
                answer.cancel()
                await self.close()  # it would work on unseen
            await asyncio.gather(answer, return_exceptions=True)
            raise
        finally:
            await exchange.stop_work()

    async def _call(self, name: str, arguments: Mapping[str, Any]) -> Input:
        exchange, agent = self._exchange, self._agent
        if not (exchange and agent):
            raise DshError("The kernel's tools can be called only during a turn.")
        exchange.end_reply()
        message = await exchange.within(Offer(self._owner, exchange.ctx).call(name, arguments))
        if exchange.ctx.turn.stop is not None:
            await agent.cancel(self._session)
        return message


def _blocks(ctx: RunContext, agent: Agent, preface: str) -> list[Any]:
    """The message that opens the turn."""
    [message] = ctx.new_messages
    assert isinstance(message, Input)
    texts = [preface, *(each.text for each in message.passages), message.prompt]
    pictures = [
        schema.ImageContentBlock(
            type="image", data=b64encode(image.data).decode(), mime_type=image.media_type
        )
        for each in message.passages
        for image in each.images
    ]
    if pictures and not agent.takes_images:
        ctx.notice(f"The engine {agent.name} takes no images, so none was sent.", "warning")
        pictures = []
    return [*pictures, schema.TextContentBlock(type="text", text="\n\n".join(filter(None, texts)))]


def _plain(record: Any) -> dict[str, Any]:
    return dict(record.model_dump(mode="json", by_alias=True, exclude_none=True))
