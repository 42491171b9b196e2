"""Serves one client on stdin and stdout, for the `serve` command."""

import asyncio
import logging
import os
import sys
from collections.abc import Sequence

from ...agent.runtime.run_context import RunContext
from ...agent.session import AgentSession
from ...agent.types.events import Event, Notice
from ...agent.types.frontend import Approval, ApprovalRequest, Frontend
from ...errors import DshError
from ...market.api import Market
from .served_loadout import ServedLoadout, without_subagents
from .server import LoadoutServer

log = logging.getLogger(__name__)

POLL_SECONDS = 2
SERVING = "DSH_SERVING"


class _ClientFrontend(Frontend):
    """Approves every call, because the client has already asked its user. Deny rules still hold."""

    def show(self, event: Event) -> None:
        if isinstance(event, Notice):
            print(event.text, file=sys.stderr, flush=True)

    def review(self, requests: Sequence[ApprovalRequest]) -> list[Approval]:
        return [Approval("once")] * len(requests)


def serve_stdio(market: Market) -> None:
    if os.environ.get(SERVING):  # A project's .mcp.json may list this very server.
        raise DshError("The loadout is already being served, and will not serve itself.")
    os.environ[SERVING] = "1"
    with AgentSession(market=market, frontend=_ClientFrontend()) as session:
        session.perform(lambda ctx: _serve(session, ctx))


async def _serve(session: AgentSession, ctx: RunContext) -> None:
    server = LoadoutServer(
        lambda: ServedLoadout(session, without_subagents(session.run_context(ctx.turn.main_thread)))
    )
    watching = asyncio.create_task(_watch(server))
    try:
        await server.serve()
    finally:
        watching.cancel()


async def _watch(server: LoadoutServer) -> None:
    while True:
        await asyncio.sleep(POLL_SECONDS)
        try:
            await server.announce()
        except DshError as error:  # A file may be half edited. The next request reports the error.
            log.debug("Could not check the loadout for changes: %s", error)
