"""Decides whether to retry after a provider's error, and what to tell the user about it."""

import json
import random
import re
import ssl
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_ai import exceptions as failures

from ...errors import DshError
from ...remedies import CommandLine
from ...system.network import proxy_variables
from ...system.secrets import redact_url
from .choice import ModelChoice
from .keys import typed_keys
from .request import ContextOverflowError, ToolsUnsupportedError

MAX_RETRY_SECONDS = 120
"""A provider that asks for a longer wait than this many seconds is not tried again."""

_TEMPORARY_ERRORS = (
    failures.ModelRateLimitError,
    failures.ModelUnavailableError,
    failures.ModelServerError,
    failures.ModelConnectionError,
    failures.ModelRequestTimeout,
    failures.ModelInvalidResponseError,
)
_TEMPORARY = re.compile(
    r"(?i)overloaded|time[d ]*out|try again|rate.?limit|too many requests|busy|unavailable"
    r"|loading model|internal (?:server )?error|pars\w+ tool call|failed to parse"
    r"|server_error|failed to call a function"
)
"""How an error that has no status says that another try may succeed."""
_LASTING = re.compile(
    r"(?i)jinja|raise_exception|(?:prompt|chat) template|requires more (?:system )?memory"
    r"|(?:failed|unable) to load model|insufficient system resources"
)
"""Local servers report these with status 500, although every try ends in the same way."""
_OVERFLOW = re.compile(
    r"(?i)context[ _]?(?:length|size|window|limit)[^.]{0,40}"
    r"(?:exceed|overflow|not enough|too small)"
    r"|(?:exceed|greater than|longer than|larger than|too (?:long|large) for)[^.]{0,60}"
    r"(?:context|n_ctx|max\w*[ _](?:model|seq\w*|input|prompt)[ _]|token limit)"
    r"|\b(?:prompt|input|messages?|conversation)s? (?:is |are |was )?too (?:long|large)"
    r"|\b(?:prompt|input|total)[ _](?:length|tokens?|token count)\b[^.]{0,60}exceed"
    r"|range of input length|maximum (?:context|prompt) length|prompt exceeds max"
    r"|context (?:the )?overflow"
    r"|context_length_exceeded|tokens \+ `max_new_tokens`|too many (?:input )?tokens"
    r"|max_tokens must be at least 1, got -"
)
"""How servers report an overflow, beyond the few phrases that pydantic-ai knows."""
_CONTEXT_SIZE = re.compile(
    r"(?i)(?:input length should be \[1, "
    r"|maximum (?:context|prompt|model) length (?:is|of) (?:only )?"
    r"|context (?:size|length) (?:\(|of (?:only )?)|n_ctx\W{1,4}|tokens > |token limit: )(\d{4,})"
)
_NO_TOOLS = re.compile(
    r"(?i)not support (?:tools|tool (?:use|call)|function call)|enable-auto-tool-choice|--jinja"
    r"|support tool use"
    r"|(?:tools|tool calling|function calling) (?:is|are) not (?:supported|enabled)"
)


def explain_error(error: Exception, choice: ModelChoice, url: str) -> DshError:
    """Turn an error of the model library into a cause and a remedy for the user."""
    name, status = choice.name, getattr(error, "status_code", None)
    detail = _detail(error)
    if is_overflow(error):
        remedy = "Type %dsh compact or %dsh reset, or attach less."
        return ContextOverflowError(f"The conversation is too long for {name}: {detail}", remedy)
    if isinstance(error, failures.ModelQuotaExceededError) or status == 402:
        return DshError(f"The account for {name} is out of credit: {detail}", "Top it up.")
    is_moderated = re.search(r"(?i)flagged|moderation", detail)  # OpenRouter gives that a 403.
    if status in (401, 403) and not is_moderated:
        typed = choice.trial_key or choice.key_owner in typed_keys()
        variable = (
            "the key that you typed" if typed else choice.key_variable or "the provider's key"
        )
        return DshError(f"The key for {name} was refused: {detail}", f"Check {variable}.")
    if isinstance(error, failures.ModelConnectionError):
        return connection_error(error, name, url)
    if _NO_TOOLS.search(detail):
        remedy = "Turn on tool calls in its server, or choose another model."
        return ToolsUnsupportedError(f"{name} takes no tools: {detail}", remedy)
    check = f"Check the model's name and URL with {CommandLine('model')}."
    remedy = check if status == 404 else ""
    how = f" with HTTP {status}" if status and not getattr(error, "in_stream", False) else ""
    return DshError(f"{name} failed{how}: {detail}", remedy)


def connection_error(error: Exception, name: str, url: str) -> DshError:
    """Name the first cause. The libraries wrap it in errors that say only "Connection error"."""
    reasons = [text for each in _causes(error) if (text := str(each).strip(" ."))]
    reason = redact_url(reasons[-1] if reasons else type(error).__name__)
    cause = f"The connection to {name} at {redact_url(url)} failed: {reason}."
    if _is_untrusted(error):
        return DshError(
            cause, "Set REQUESTS_CA_BUNDLE to a PEM file with its issuer's certificate."
        )
    if proxies := proxy_variables(url):
        return DshError(cause, f"Check the URL, and the proxy in {' and '.join(proxies)}.")
    return DshError(cause, "Check the URL, and that its server is up.")


def may_be_about_an_image(error: Exception) -> bool:
    """Whether an image in the request may have caused `error`.

    Endpoints do not announce whether they accept images, and each refuses them in its own way.
    """
    unrelated = failures.ModelAuthenticationError | failures.ModelConnectionError
    if isinstance(error, unrelated) or is_overflow(error) or _NO_TOOLS.search(error_text(error)):
        return False
    is_rejected = isinstance(error, failures.ModelRequestRejectedError)
    return is_rejected or "image" in error_text(error).lower()


def retry_delay(error: Exception, attempt: int, has_begun: bool) -> float | None:
    """Return the seconds to wait before the next try, or None if a retry would not help.

    An error with no status is tried again if it cut off a reply that had begun.
    """
    text = error_text(error)
    if (
        is_overflow(error)
        or _is_untrusted(error)
        or _NO_TOOLS.search(text)
        or _LASTING.search(text)
    ):
        return None
    if type(error) is failures.ModelAPIError:
        if not (has_begun or error.body is None or _TEMPORARY.search(text)):
            return None
    elif not isinstance(error, _TEMPORARY_ERRORS):
        return None
    asked: float | None = getattr(error, "retry_after", None)
    if asked is not None:
        return asked if asked <= MAX_RETRY_SECONDS else None
    return min(0.5 * 2.0**attempt, 10) * random.uniform(0.9, 1.1)


def is_overflow(error: Exception) -> bool:
    if isinstance(error, failures.ModelRateLimitError | failures.ModelQuotaExceededError):
        return False
    known = isinstance(error, failures.ModelContextWindowExceededError)
    too_large = getattr(error, "status_code", None) == 413
    return known or too_large or bool(_OVERFLOW.search(error_text(error)))


def stated_context_size(error: Exception) -> int | None:
    """Return the size of the context in tokens, if an overflow says what it is."""
    found = is_overflow(error) and _CONTEXT_SIZE.search(error_text(error))
    return int(found[1]) if found else None


def error_text(error: Exception) -> str:
    """Return the message and the other fields of an error, for searching."""
    body = getattr(error, "body", None)
    return f"{_message(body) or getattr(error, 'message', error)}. {body or ''}"[:4000]


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _is_untrusted(error: Exception) -> bool:
    return any(isinstance(each, ssl.SSLCertVerificationError) for each in _causes(error))


def _detail(error: Exception) -> str:
    text = _message(getattr(error, "body", None)) or str(getattr(error, "message", error))
    text = redact_url(text)[:500].strip()
    return text if text.endswith(".") else f"{text}."


def _message(body: Any) -> str:
    """Find the message in an error's body. A gateway passes on another's body as JSON text."""
    if isinstance(body, str):
        with suppress(ValueError):
            return _message(json.loads(body)) if body.lstrip().startswith(("{", "[")) else body
    if isinstance(body, list):
        return " ".join(map(_message, body))
    if not isinstance(body, dict):
        return str(body or "")
    text = _message(body.get("error") or body.get("message") or body.get("detail")) or str(body)
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter keeps the cause here.
        return f"{text} ({metadata.get('provider_name', 'upstream')}: {_message(metadata['raw'])})"
    return text
