"""Decides whether to retry after a provider's error, and what to tell the user about it."""

import random
import re
from typing import Any

from pydantic_ai import exceptions as failures

from ...errors import DshError
from ...remedies import CommandLine
from ...system.secrets import redact_url
from .choice import ModelChoice
from .keys import typed_keys
from .request import ContextOverflowError

MAX_RETRY_SECONDS = 120
"""A provider that asks for a longer wait than this many seconds is not tried again."""

_TEMPORARY_ERRORS = (
    failures.ModelRateLimitError,
    failures.ModelUnavailableError,
    failures.ModelServerError,
    failures.ModelConnectionError,
    failures.ModelEmptyResponseError,
    failures.ModelInvalidResponseError,
)
_OVERFLOW = re.compile(
    r"exceeds the (?:available )?context|greater than the context length|prompt is too long"
    r"|context (?:length|size|window) (?:has been )?exceeded|exceeded model token limit",
    re.IGNORECASE,
)
"""How llama.cpp, LM Studio, Kimi and gateways report an overflow. pydantic-ai misses these."""


def explain_error(error: Exception, choice: ModelChoice, url: str) -> DshError:
    """Turns an error of the model library into a cause and a remedy for the user."""
    name, status = choice.name, getattr(error, "status_code", None)
    detail = _detail(error)
    if _is_overflow(error):
        remedy = "Type %dsh compact or %dsh reset, or attach less."
        return ContextOverflowError(f"The conversation is too long for {name}: {detail}", remedy)
    if isinstance(error, failures.ModelQuotaExceededError) or status == 402:
        return DshError(f"The account for {name} is out of credit: {detail}", "Top it up.")
    if status in (401, 403):
        typed = choice.trial_key or choice.key_owner in typed_keys()
        variable = (
            "the key that you typed" if typed else choice.key_variable or "the provider's key"
        )
        return DshError(f"The key for {name} was refused: {detail}", f"Check {variable}.")
    if isinstance(error, failures.ModelConnectionError):
        cause = f"The connection to {name} at {redact_url(url)} failed"
        return DshError(f"{cause}: {detail}", "Check the URL, and that its server is up.")
    check = f"Check the model's name and URL with {CommandLine('model')}."
    remedy = check if status == 404 else ""
    return DshError(f"{name} failed{f' with HTTP {status}' if status else ''}: {detail}", remedy)


def may_be_about_an_image(error: Exception) -> bool:
    """Whether an image in the request may have caused `error`.

    Endpoints do not announce whether they accept images, and each refuses them in its own way.
    """
    if isinstance(error, failures.ModelAuthenticationError) or _is_overflow(error):
        return False
    return isinstance(error, failures.ModelRequestRejectedError) or "image" in str(error).lower()


def retry_delay(error: Exception, attempt: int) -> float | None:
    """Returns the seconds to wait before the next try, or None if a retry would not help."""
    cut = type(error) is failures.ModelAPIError
    if _is_overflow(error) or not (cut or isinstance(error, _TEMPORARY_ERRORS)):
        return None
    asked: float | None = getattr(error, "retry_after", None)
    if asked is not None:
        return asked if asked <= MAX_RETRY_SECONDS else None
    return min(0.5 * 2.0**attempt, 10) * random.uniform(0.9, 1.1)


def _is_overflow(error: Exception) -> bool:
    known = isinstance(error, failures.ModelContextWindowExceededError)
    return known or bool(_OVERFLOW.search(_detail(error)))


def _detail(error: Exception) -> str:
    body: Any = getattr(error, "body", None)
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    text = redact_url(str(body or getattr(error, "message", error)))[:500].strip()
    return text if text.endswith(".") else f"{text}."
