"""The ways in which a server fails, each with what the user can do about it."""

from collections.abc import Sequence

from ...errors import DshError
from ...remedies import CommandLine
from ...system.secrets import redact_url


def command_line(action: str, server: str, *options: str) -> str:
    return f"`{CommandLine('mcp', action, server, *options)}`"


class ServerError(DshError):
    """`problem` completes the sentence "The MCP server NAME…". `log` is the end of its stderr."""

    state = "failed"

    def __init__(self, server: str, problem: str, remedy: str = "", log: str = "") -> None:
        self.summary = redact_url(f"The MCP server {server} {problem.rstrip('.')}.")
        cause = f"{self.summary} The end of its log:\n{log}" if log else self.summary
        super().__init__(cause, redact_url(remedy))


class SetupError(ServerError):
    state = "needs setup"


class UntrustedError(ServerError):
    state = "needs trust"


class LoginRequiredError(ServerError):
    state = "needs login"

    def __init__(self, server: str, scopes: Sequence[str] = ()) -> None:
        self.scopes = tuple(scopes)
        options = [word for scope in scopes for word in ("--scope", scope)]
        problem = "needs a login that grants more" if scopes else "needs a login"
        super().__init__(server, problem, f"Run {command_line('login', server, *options)}.")


class RefusedError(ServerError):
    """The server is well, and has answered this request with an error."""


class ConnectionLostError(ServerError):
    """The connection is of no further use. The server may have acted on the request."""


class SessionExpiredError(ConnectionLostError):
    """The server has forgotten us, and so did not act on the request."""
