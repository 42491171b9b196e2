"""Keeps an engine's process running, and its conversation in step with the session's."""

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
from ..mcp_server.served_loadout import ServedLoadout, without_subagents
from ..mcp_server.server import LoadoutServer
from ..mcp_server.unix_socket import listen
from .program import SERVER_NAME, EngineProgram
from .turn import EngineTurn

_NOT_SENT = ("skills", "instructions", "memory", "bridge")
"""These passages are left out: the Skill tool lists the skills, and an engine has its own
instructions and memory."""
_STOP_REASONS = {
    "max_tokens": "The engine reached its limit of tokens.",
    "max_turn_requests": "The engine reached its limit of requests.",
    "refusal": "The engine refused to continue.",
    "cancelled": "The engine cancelled the turn.",
}


class AcpEngine:
    """Runs an engine for one session, and is the ACP client that the engine calls back."""

    def __init__(self, session: AgentSession, program: EngineProgram) -> None:
        self._session, self.program = session, program
        self._resources = AsyncExitStack()
        self._agent: Agent | None = None
        self._restart_key: object = None
        self._server: LoadoutServer
        self._servers: Mapping[str, Sequence[str]] = {}
        self._acp_session = ""
        self._seen: tuple[Path, list[Message]] | None = None
        """The folder and the messages that the engine's own session has seen."""
        self._turn: EngineTurn | None = None

    async def start(self, ctx: RunContext) -> Agent:
        """Start the engine, or start it again if it has crashed or its model has changed."""
        session = self._session
        restart_key = self.program.restart_key(session)
        await ctx.tools()  # The MCP servers' tools must be known before the engine asks for them.
        if self._agent and self._agent.is_running and restart_key == self._restart_key:
            return self._agent
        await self.close()
        self._server = LoadoutServer(
            lambda: ServedLoadout(session, session.run_context()), self._call
        )
        async with AsyncExitStack() as resources:
            scratch = TemporaryDirectory(prefix="dsh-", ignore_cleanup_errors=True)
            folder = Path(resources.enter_context(scratch)).resolve()
            command = await resources.enter_async_context(listen(self._server, folder))
            agent = await resources.enter_async_context(
                self.program.start(ctx, folder, command, self)
            )
            self._servers = {SERVER_NAME: command} if self.program.takes_server else {}
            await self._open(agent, ctx.cwd)
            self._agent, self._restart_key, self._resources = (
                agent,
                restart_key,
                resources.pop_all(),
            )
        return agent

    def admit(self, ctx: RunContext, prompt: str) -> None:
        """Prepare a turn for the engine, before any hook has run."""
        if (command := SLASH.fullmatch(prompt)) and command[1] == "compact":
            raise DshError("An outside engine compacts its own conversation.", OUR_ENGINE)
        without_subagents(ctx)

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
        blocks = _prompt_blocks(ctx, agent, await self._catch_up(agent, ctx.cwd, earlier))
        await self._server.announce()
        turn = self._turn = EngineTurn(ctx, self.program.label(ctx.session))
        try:
            reason = await self._prompt(agent, turn, blocks)
        finally:
            self._turn = None
            turn.finish()
            self._seen = ctx.cwd, ctx.messages
        if ctx.turn.stop is None:
            ctx.turn.stop = _STOP_REASONS.get(reason)

    async def close(self) -> None:
        self._agent, self._acp_session = None, ""
        await self._resources.aclose()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if self._turn and session_id == self._acp_session:
            self._turn.handle_update(_to_json(update))

    async def request_permission(
        self, tool_call: Any, options: Sequence[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Answer for this one call only, because our gate is what remembers an approval."""
        wanted = ""
        if turn := self._turn:
            with suppress(DshError):  # The turn has ended, so the answer is "cancelled".
                allowed = await turn.run_until_end(turn.check_permission(_to_json(tool_call)))
                wanted = "allow_once" if allowed else "reject_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def _open(self, agent: Agent, cwd: Path) -> None:
        if self._acp_session:
            await agent.close_session(self._acp_session)
        self._acp_session, self._seen = await agent.open_session(cwd, self._servers), (cwd, [])

    async def _catch_up(self, agent: Agent, cwd: Path, earlier: list[Message]) -> str:
        """Return the earlier conversation as text, if the engine has not seen exactly that.

        An engine cannot forget. After an undo, a re-run cell or a crash, it gets a new session.
        """
        if self._seen == (cwd, earlier):
            return ""
        if self._seen != (cwd, []):
            await self._open(agent, cwd)
        told = "\n\n".join(map(flatten, earlier))
        return told and f"<conversation-so-far>\n{told}\n</conversation-so-far>"

    async def _prompt(self, agent: Agent, turn: EngineTurn, blocks: list[Any]) -> str:
        answer = asyncio.create_task(agent.prompt(self._acp_session, blocks))
        try:
            return await asyncio.shield(answer)
        except asyncio.CancelledError:
            await agent.cancel(self._acp_session)
            await turn.stop_work()
            if not (await asyncio.wait([answer], timeout=GRACE / 2))[0]:
                answer.cancel()
                await self.close()  # Otherwise it would keep working out of sight.
            await asyncio.gather(answer, return_exceptions=True)
            raise
        finally:
            await turn.stop_work()

    async def _call(self, name: str, arguments: Mapping[str, Any]) -> Input:
        turn, agent = self._turn, self._agent
        if not (turn and agent):
            raise DshError("The kernel's tools can be called only during a turn.")
        turn.end_reply()
        message = await turn.run_until_end(
            ServedLoadout(self._session, turn.ctx).call(name, arguments)
        )
        if turn.ctx.turn.stop is not None:
            await agent.cancel(self._acp_session)
        return message


def _prompt_blocks(ctx: RunContext, agent: Agent, preface: str) -> list[Any]:
    """Convert the message that opens the turn to the protocol's content blocks."""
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
        ctx.notice(f"The engine {agent.name} does not accept images, so none was sent.", "warning")
        pictures = []
    return [*pictures, schema.TextContentBlock(type="text", text="\n\n".join(filter(None, texts)))]


def _to_json(record: Any) -> dict[str, Any]:
    return dict(record.model_dump(mode="json", by_alias=True, exclude_none=True))
