"""What a provider's error means: whether to try again, and what to tell the user."""

import random
import re
from typing import Any

from pydantic_ai import exceptions as failures

from ...errors import DshError
from ...remedies import CommandLine
from ...system.secrets import redact_url
from .choice import ModelChoice
from .request import ContextOverflowError

LONGEST_WAIT = 120
"""A provider that asks for a longer wait than this many seconds is not tried again."""

_PASSING = (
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
"""As llama.cpp, LM Studio, Kimi and gateways word it, which the library does not know."""


def explain(error: Exception, choice: ModelChoice, url: str) -> DshError:
    name, status = choice.name, getattr(error, "status_code", None)
    detail = _detail(error)
    if _is_overflow(error):
        remedy = "Type %dsh compact or %dsh reset, or attach less."
        return ContextOverflowError(f"The conversation is too long for {name}: {detail}", remedy)
    if isinstance(error, failures.ModelQuotaExceededError) or status == 402:
        return DshError(f"The account for {name} is out of credit: {detail}", "Top it up.")
    if status in (401, 403):
        variable = choice.key_variable or "the provider's key"
        return DshError(f"The key for {name} was refused: {detail}", f"Check {variable}.")
    if isinstance(error, failures.ModelConnectionError):
        cause = f"The connection to {name} at {redact_url(url)} failed"
        return DshError(f"{cause}: {detail}", "Check the URL, and that its server is up.")
    check = f"Check the model's name and URL with {CommandLine('model')}."
    remedy = check if status == 404 else ""
    return DshError(f"{name} failed{f' with HTTP {status}' if status else ''}: {detail}", remedy)


def may_be_an_image(error: Exception) -> bool:
    """Endpoints do not say beforehand whether they take images, nor agree on how to refuse."""
    if isinstance(error, failures.ModelAuthenticationError) or _is_overflow(error):
        return False
    return isinstance(error, failures.ModelRequestRejectedError) or "image" in str(error).lower()


def retry_delay(error: Exception, attempt: int) -> float | None:
    """Seconds to wait before the next try, or None if there should be none."""
    cut = type(error) is failures.ModelAPIError
    if _is_overflow(error) or not (cut or isinstance(error, _PASSING)):
        return None
    asked: float | None = getattr(error, "retry_after", None)
    if asked is not None:
        return asked if asked <= LONGEST_WAIT else None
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
