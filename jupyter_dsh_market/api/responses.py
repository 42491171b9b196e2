"""Turns the result of an operation, or its error, into a response with an HTTP status."""

import logging
from collections.abc import Callable
from typing import Any, TypedDict

from ..errors import DshError, ForbiddenError, NotFoundError
from ..market.store.jobs import CancelledError
from ..remedies import spelled_for
from ..system.secrets import redact

STATUSES = {ForbiddenError: 403, NotFoundError: 404, CancelledError: 409}


class Response(TypedDict):
    status: int
    body: Any


class RequestError(DshError):
    """An error that carries its own HTTP status, such as 404 for an unknown route."""

    def __init__(self, status: int, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.status = status


def respond(work: Callable[[], Any]) -> Response:
    """Run `work` and return its response. This never raises, because a client is waiting."""
    try:
        with spelled_for("view"):
            return {"status": 200, "body": work()}
    except DshError as error:
        return error_response(error)
    except Exception as error:
        logging.getLogger(__name__).exception("A request to the market failed.")
        return error_response(RequestError(500, f"The market failed unexpectedly: {error!r}"))


def error_response(error: DshError) -> Response:
    known = (status for kind, status in STATUSES.items() if isinstance(error, kind))
    status = error.status if isinstance(error, RequestError) else next(known, 400)
    body = {"message": redact(error.cause), "remedy": redact(error.remedy)}
    return {"status": status, "body": body}
