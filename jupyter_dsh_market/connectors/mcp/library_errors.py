"""Translates the exceptions of the MCP and HTTP libraries into errors that users can act on."""

import httpx2
from mcp import ConnectionClosedError, MCPError, SessionNotFoundError, UrlElicitationRequiredError
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.types import URL_ELICITATION_REQUIRED
from pydantic import ValidationError

from ...errors import DshError
from .errors import (
    ConnectionLostError,
    LoginRequiredError,
    RefusedError,
    ServerError,
    SessionExpiredError,
    command_line,
)
from .transport_state import TransportState

_GAVE_UP = (408, 499)
"""A proxy may answer these after it has passed the request on."""


def innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def to_server_error(
    error: BaseException, name: str, transport: TransportState, note: str = ""
) -> ServerError:
    """Describe `error`. `note` is added to the remedy if the request may have been executed."""
    error = innermost(error)
    note = "" if _was_not_executed(error, transport) else note
    again = f"{note}{command_line('restart', name)} tries it again."

    def lost(problem: str, remedy: str = again) -> ServerError:
        return ConnectionLostError(name, problem, remedy, transport.log.tail())

    match error:
        case ServerError():
            return error
        case DshError():
            return lost(f"failed: {error.cause}", error.remedy or again)
        case AuthorizationRequiredError(challenge=challenge):
            wants_more = challenge is not None and challenge.insufficient_scope
            return LoginRequiredError(name, challenge.scopes if challenge and wants_more else ())
        case OAuthError(__cause__=DshError() as unreadable):
            return to_server_error(unreadable, name, transport)
        case OAuthError():
            remedy = f"Try later, or run {command_line('login', name)}."
            return ServerError(name, f"could not be authorized: {error}", remedy)
        case SessionNotFoundError():
            return SessionExpiredError(name, "has ended our session", again)
        case _ if transport.ending:
            return lost(transport.ending)
        case ConnectionClosedError():
            return lost(_unreachable(error.__cause__) if error.__cause__ else f"failed: {error}")
        case MCPError() if error.code == URL_ELICITATION_REQUIRED:
            pages = UrlElicitationRequiredError.from_error(error.error).elicitations
            visits = " ".join(f"{page.message} {page.url}" for page in pages)
            return ServerError(name, "wants you to visit a page first", visits)
        case _ if transport.status in (401, 403):
            remedy = "Check the credentials in its `headers`, `headersHelper` or bearer variable."
            return lost(f"refused our credentials (HTTP {transport.status})", remedy)
        case MCPError() | httpx2.HTTPStatusError() if transport.status:
            detail = f": {error}" if isinstance(error, MCPError) else ""
            problem = f"answered HTTP {transport.status}{detail}"
            # 400 is how many servers say that they were restarted and have lost our session.
            return lost(problem) if transport.status == 400 else ServerError(name, problem, again)
        case MCPError():
            return RefusedError(name, f"answered with an error: {error}")
        case ValidationError():
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            return ServerError(
                name, f"sent an answer that is not valid MCP ({place}: {first['msg']})"
            )
    return lost(_unreachable(error))


def _was_not_executed(error: BaseException, transport: TransportState) -> bool:
    if isinstance(cause := error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
        return cause.request.method == "POST"  # a GET resumes the answer to one that arrived
    refused = 400 <= transport.status < 500 and transport.status not in _GAVE_UP
    return isinstance(error, SessionNotFoundError) or (refused and type(error) is MCPError)


def _unreachable(error: BaseException) -> str:
    if isinstance(error, httpx2.LocalProtocolError):  # its text quotes the header
        return "has a header with a character that HTTP does not allow"
    verb = (
        "could not be reached" if isinstance(error, OSError | httpx2.TransportError) else "failed"
    )
    return f"{verb}: {str(error) or type(error).__name__}"
