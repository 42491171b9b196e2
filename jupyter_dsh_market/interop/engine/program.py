"""How an outside agent is started, and what it is given."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ...connectors.environment import process_environment
from ...errors import DshError

if TYPE_CHECKING:
    from ...agent.runtime.run_context import RunContext, SessionState
    from ...connectors.acp import Agent

SERVER = "dsh_kernel"
"""What the agent calls our MCP server."""

_ORDINARY = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LC_\w+|XDG_\w+|\w+_PROXY|NPM_CONFIG_\w+"
    r"|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS",
    re.IGNORECASE,
)


class Program:
    """Any command that speaks the Agent Client Protocol."""

    limits: tuple[str, ...] = (
        "Hooks do not run on its own tools, nor when it stops.",
        "Rules cover its own tools only when it asks for permission.",
    )
    takes_server = True
    """Whether it is told of our MCP server through the protocol."""

    def __init__(self, argv: Sequence[str], variables: Sequence[str] = ()) -> None:
        require("acp", "engine")
        if unset := [name for name in variables if name not in os.environ]:
            remedy = "--env takes the name of a variable in the kernel's environment."
            raise DshError(f"{unset[0].partition('=')[0]} is not set.", remedy)
        self.name = Path(argv[0]).name
        self._argv, self._variables = argv, variables

    def label(self, session: SessionState) -> str:
        """What a turn's footer shows as its model."""
        return self.name

    def identity(self, session: SessionState) -> object:
        """When this changes, the agent is started anew."""
        return None

    def start(
        self, ctx: RunContext, folder: Path, server: Sequence[str], client: object
    ) -> AbstractAsyncContextManager[Agent]:
        """`folder` is private and lasts as long as the agent. `server` is the command of ours."""
        from ...connectors.acp import start_agent

        environment = self.environment(ctx)
        return start_agent(self.name, self._argv, cwd=ctx.cwd, env=environment, client=client)

    def environment(self, ctx: RunContext) -> dict[str, str]:
        """What any program needs, and the variables that the user named."""
        ours = process_environment(ctx.loadout).items()
        named = {name: os.environ.get(name, "") for name in self._variables}
        return {name: value for name, value in ours if _ORDINARY.fullmatch(name)} | named


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise DshError(
            f"This engine needs the `{extra}` extra, which is not installed.",
            f'Run: %pip install "jupyter-dsh-market[{extra}]"',
        )
