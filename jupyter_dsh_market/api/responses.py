"""What a request is answered with, whether it worked or not."""

import logging
from collections.abc import Callable
from typing import Any, TypedDict

from ..errors import DshError, ForbiddenError, NotFoundError
from ..market.store.jobs import CancelledError
from ..system.secrets import redact

STATUSES = {ForbiddenError: 403, NotFoundError: 404, CancelledError: 409}


class Answer(TypedDict):
    status: int
    body: Any


class RequestError(DshError):
    """A request that no operation takes."""

    def __init__(self, status: int, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.status = status


def attempt(work: Callable[[], Any]) -> Answer:
    """Never raises, because someone is waiting for an answer on another thread."""
    try:
        return {"status": 200, "body": work()}
    except DshError as error:
        return refusal(error)
    except Exception as error:
        logging.getLogger(__name__).exception("A request to the market failed")
        return refusal(RequestError(500, f"The market failed unexpectedly: {error!r}"))


def refusal(error: DshError) -> Answer:
    known = (status for kind, status in STATUSES.items() if isinstance(error, kind))
    status = error.status if isinstance(error, RequestError) else next(known, 400)
    body = {"message": redact(error.cause), "remedy": redact(error.remedy)}
    return {"status": status, "body": body}
