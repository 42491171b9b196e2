"""Talks to another agent in a child process, over the Agent Client Protocol (ACP)."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import acp
from acp import schema
from pydantic import ValidationError

from ..errors import DshError
from ..system.processes import spawn
from ..system.secrets import redact_url
from ..version import __version__

T = TypeVar("T")

START_SECONDS = 120
"""This is long enough for `npx` to download an agent."""
LOG_CHARACTERS = 2**16
SHOWN_LINES = 10
POLL_SECONDS = 0.2

log = logging.getLogger(__name__)
_LOGIN_NEEDED = -32000


class Agent:
    """A running agent. Its methods raise DshError if it refuses, exits or does not answer."""

    def __init__(self, name: str, process: asyncio.subprocess.Process, client: Any) -> None:
        self.name = name
        self.log = ""
        """The end of the agent's stderr."""
        self.takes_images = False
        self._process = process
        self._connection = acp.connect_to_agent(client, process.stdin, process.stdout)
        self._logging = asyncio.create_task(self._keep_log())

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None

    async def initialize(self) -> None:
        """Do the handshake. We offer no files and no terminal, as the agent has its own tools."""
        us = schema.Implementation(name="jupyter-dsh-market", version=__version__)
        request = self._connection.initialize(acp.PROTOCOL_VERSION, client_info=us)
        answer = await self._answer(request, START_SECONDS)
        if answer.protocol_version != acp.PROTOCOL_VERSION:
            versions = f"version {answer.protocol_version}, and we {acp.PROTOCOL_VERSION}"
            raise DshError(f"The engine {self.name} speaks the protocol's {versions}.")
        prompts = answer.agent_capabilities and answer.agent_capabilities.prompt_capabilities
        self.takes_images = bool(prompts and prompts.image)

    async def until_logged(self, *texts: str) -> None:
        """Wait for any of `texts` on its stderr."""

        async def watch() -> None:
            while not any(text in self.log for text in texts):
                await asyncio.sleep(0.02)

        await self._answer(watch(), START_SECONDS)

    async def open_session(self, cwd: Path, servers: Mapping[str, Sequence[str]]) -> str:
        stdio: list[Any] = [
            schema.McpServerStdio(name=name, command=argv[0], args=list(argv[1:]), env=[])
            for name, argv in servers.items()
        ]
        request = self._connection.new_session(str(cwd), mcp_servers=stdio)
        return (await self._answer(request, START_SECONDS)).session_id

    async def close_session(self, session: str) -> None:
        try:
            await self._answer(self._connection.close_session(session), START_SECONDS)
        except DshError as error:  # not every agent supports it
            log.debug("The engine did not close its session. %s", error.cause)

    async def prompt(self, session: str, blocks: list[Any]) -> str:
        """Run one turn, and return the reason why the agent stopped."""
        return (await self._answer(self._connection.prompt(session, blocks))).stop_reason

    async def cancel(self, session: str) -> None:
        with suppress(ConnectionError):  # it has exited already
            await self._connection.cancel(session)

    async def close(self) -> None:
        self._logging.cancel()
        with suppress(ConnectionError):  # it has exited already
            await self._connection.close()

    async def _answer(self, request: Awaitable[T], seconds: float | None = None) -> T:
        task = asyncio.ensure_future(request)
        try:
            async with asyncio.timeout(seconds):
                # What a dead agent started may hold its pipes open, and so hide that it has gone.
                while not task.done() and self.is_running:
                    await asyncio.wait([task], timeout=POLL_SECONDS)
                return await asyncio.wait_for(task, POLL_SECONDS)
        except acp.RequestError as error:
            raise self._refusal(error) from error
        except ValidationError as error:
            raise self._failure("gave an answer that the protocol does not allow") from error
        except (ConnectionError, TimeoutError) as error:
            await asyncio.wait([self._logging], timeout=1)
            raise self._failure(await self._ending(error)) from error
        finally:
            task.cancel()

    async def _ending(self, error: Exception) -> str:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), POLL_SECONDS)
        status = self._process.returncode
        if status is None:
            return "did not answer" if isinstance(error, TimeoutError) else "closed its stdout"
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    def _refusal(self, error: acp.RequestError) -> DshError:
        cause = redact_url(f"The engine {self.name} says: {error} {error.data or ''}".strip())
        needs_login = error.code == _LOGIN_NEEDED
        remedy = "Log in with its own program in a terminal, or give it a key with --env NAME."
        return DshError(cause, remedy if needs_login else "")

    def _failure(self, problem: str) -> DshError:
        last = redact_url(self.log).strip().splitlines()[-SHOWN_LINES:]
        return DshError(
            "\n".join([f"The engine {self.name} {problem}.", *last]),
            "An engine has to speak the Agent Client Protocol. `%dsh engine builtin` is our own.",
        )

    async def _keep_log(self) -> None:
        assert self._process.stderr
        while data := await self._process.stderr.read(LOG_CHARACTERS):
            self.log = (self.log + data.decode(errors="replace"))[-LOG_CHARACTERS:]


@asynccontextmanager
async def start_agent(
    name: str, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], client: Any
) -> AsyncIterator[Agent]:
    """Start an agent. `client` implements `session_update` and `request_permission` of ACP."""
    async with spawn(argv, cwd=cwd, env=env, stderr=asyncio.subprocess.PIPE) as process:
        agent = Agent(name, process, client)
        try:
            await agent.initialize()
            yield agent
        finally:
            await agent.close()
