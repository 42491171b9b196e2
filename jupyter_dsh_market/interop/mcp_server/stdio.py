"""`serve`: one client on stdin and stdout, which does its own asking."""

import asyncio
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from ...agent.runtime.run_context import RunContext
from ...agent.session import AgentSession
from ...agent.types.events import Event, Notice
from ...agent.types.frontend import Approval, ApprovalRequest, Frontend
from ...errors import DshError
from ...market.api import Market
from .offer import Offer, lend
from .server import LoadoutServer

POLL_SECONDS = 2
SERVING = "DSH_SERVING"


class _Client(Frontend):
    """It has asked its user before it calls, so only a denial stops a call."""

    def show(self, event: Event) -> None:
        if isinstance(event, Notice):
            print(event.text, file=sys.stderr, flush=True)

    def review(self, requests: Sequence[ApprovalRequest]) -> list[Approval]:
        return [Approval("once")] * len(requests)


def serve_stdio(market: Market) -> None:
    if os.environ.get(SERVING):  # a project's .mcp.json may name us, for Claude Code
        raise DshError("The loadout is already being served, and will not serve itself.")
    os.environ[SERVING] = "1"
    with AgentSession(market=market, frontend=_Client()) as session:
        session.perform(lambda ctx: _serve(session, ctx))


async def _serve(session: AgentSession, ctx: RunContext) -> None:
    server = LoadoutServer(lambda: Offer(session, lend(session.run_context(ctx.turn.main_thread))))
    watching = asyncio.create_task(_watch(server))
    try:
        await server.serve()
    finally:
        watching.cancel()


async def _watch(server: LoadoutServer) -> None:
    while True:
        await asyncio.sleep(POLL_SECONDS)
        with suppress(DshError):  # a file is being edited; a request would report it
            await server.announce()
