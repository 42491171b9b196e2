"""The errors of MCP servers, each with what the user can do about it."""

from collections.abc import Sequence

from ...errors import DshError
from ...remedies import CommandLine
from ...system.secrets import redact_url
from .records import ServerState


def command_line(action: str, server: str, *options: str) -> str:
    """Return an `mcp` command for a message, in backticks."""
    return f"`{CommandLine('mcp', action, server, *options)}`"


class ServerError(DshError):
    """A server failed.

    `problem` completes the sentence "The MCP server NAME…", and `log` is the end of its stderr.
    """

    state = ServerState.FAILED

    def __init__(self, server: str, problem: str, remedy: str = "", log: str = "") -> None:
        self.summary = redact_url(f"The MCP server {server} {problem.rstrip('.')}.")
        cause = f"{self.summary} The end of its log:\n{log}" if log else self.summary
        super().__init__(cause, redact_url(remedy))


class SetupError(ServerError):
    state = ServerState.NEEDS_SETUP


class UntrustedError(ServerError):
    state = ServerState.NEEDS_TRUST


class LoginRequiredError(ServerError):
    state = ServerState.NEEDS_LOGIN

    def __init__(self, server: str, scopes: Sequence[str] = ()) -> None:
        self.scopes = tuple(scopes)
        options = [word for scope in scopes for word in ("--scope", scope)]
        problem = "needs a login that grants more" if scopes else "needs a login"
        super().__init__(server, problem, f"Run {command_line('login', server, *options)}.")


class RefusedError(ServerError):
    """The server is working, and answered this request with an error."""


class ConnectionLostError(ServerError):
    """The connection cannot be used any more. The server may have executed the request."""


class SessionExpiredError(ConnectionLostError):
    """The server no longer knows our session, so it did not execute the request."""
