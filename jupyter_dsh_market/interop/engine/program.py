"""Describes how an engine's process is started, and which environment it gets."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ...connectors.environment import process_environment
from ...errors import DshError
from ...system.libraries import require_extra

if TYPE_CHECKING:
    from ...agent.runtime.run_context import RunContext
    from ...agent.runtime.state import SessionState
    from ...connectors.acp import Agent

SERVER_NAME = "dsh_kernel"
"""The name under which an engine knows our MCP server."""

_COMMON_VARIABLES = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LC_\w+|XDG_\w+|\w+_PROXY|NPM_CONFIG_\w+"
    r"|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS",
    re.IGNORECASE,
)


class EngineProgram:
    """An engine that is started by any command which speaks the Agent Client Protocol."""

    limits: tuple[str, ...] = (
        "Hooks do not run on its own tools, nor when it stops.",
        "Rules cover its own tools only when it asks for permission.",
    )
    takes_server = True
    """This is true if the engine learns of our MCP server through the protocol."""

    def __init__(self, argv: Sequence[str], variables: Sequence[str] = ()) -> None:
        require_extra("engine", "acp", "This engine")
        if unset := [name for name in variables if name not in os.environ]:
            remedy = "--env takes the name of a variable in the kernel's environment."
            raise DshError(f"{unset[0].partition('=')[0]} is not set.", remedy)
        self.name = Path(argv[0]).name
        self._argv, self._variables = argv, variables

    def label(self, session: SessionState) -> str:
        """Return the name that a turn's footer shows in place of the model."""
        return self.name

    def restart_key(self, session: SessionState) -> object:
        """Return a value that changes whenever the engine has to be started again."""
        return None

    def start(
        self, ctx: RunContext, folder: Path, server: Sequence[str], client: object
    ) -> AbstractAsyncContextManager[Agent]:
        """Start the process.

        `folder` is private and lasts as long as the engine. `server` starts our MCP server.
        """
        from ...connectors.acp import start_agent

        environment = self.environment(ctx)
        return start_agent(self.name, self._argv, cwd=ctx.cwd, env=environment, client=client)

    def environment(self, ctx: RunContext) -> dict[str, str]:
        """Return the variables that any program needs, and those that the user named."""
        ours = process_environment(ctx.loadout).items()
        named = {name: os.environ.get(name, "") for name in self._variables}
        return {name: value for name, value in ours if _COMMON_VARIABLES.fullmatch(name)} | named
