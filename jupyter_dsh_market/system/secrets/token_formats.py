"""Recognises the tokens of well-known services by their form, wherever they stand.

The rules come from detect-secrets. Only its regular expressions are used, so its checks over the
network never run. Its entropy rules are left out, because they also match hashes, ids and images.
"""

import logging
import re
import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module

Span = tuple[int, int]

_DETECTORS = {
    "aws": "AWSKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "openai": "OpenAIDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
}
_MODEL_AND_DATA_SERVICES = (
    r"sk-(?:ant|or|proj|svcacct)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}|(?:hf|gsk|r8)_[A-Za-z0-9]{34,}"
    r"|(?:xai|pplx)-[A-Za-z0-9]{40,}|AIza[\w-]{35}|ya29\.[\w-]{40,}|dapi[0-9a-f]{32}"
    r"|github_pat_\w{60,}"
)
"""The services that notebooks use most, and that detect-secrets has no rule for."""

SHORTEST_TOKEN = 20
_WORDS_AS_W = bytes(ord("w" if re.match(rb"[\w.-]", bytes([each])) else " ") for each in range(256))
_LONG_WORD = re.compile(b"w" * SHORTEST_TOKEN + b"w*")
"""It is for text translated by `_WORDS_AS_W`, since `re` skips ahead quickly to fixed letters."""
_RANDOM_PART = re.compile(r"[0-9A-Z][a-z]{0,2}[0-9A-Z][a-z]{0,2}[0-9A-Z][A-Za-z0-9]{5}")
_HASH_OR_NUMBER = re.compile(r"[0-9a-fA-F.-]+")
LONGEST_TOKEN = 8192


def find_tokens(text: str) -> Iterator[Span]:
    """Find the tokens in a text.

    Each rule is tried only at the start of a long word, so the time is linear in the text.
    """
    for found in _LONG_WORD.finditer(text.encode("ascii", "replace").translate(_WORDS_AS_W)):
        start = found.end() - len(text[found.start() : found.end()].lstrip("."))
        start += text[start - 1 : start + 1] in ("\\n", "\\t")  # as `repr` and JSON end a line
        word = text[start : found.end()].rstrip(".")
        if len(word) > LONGEST_TOKEN or not _RANDOM_PART.search(word):
            continue
        if not _HASH_OR_NUMBER.fullmatch(word) and _rules().match(word):
            yield start, start + len(word)


@cache
def _rules() -> re.Pattern[str]:
    """Load the rules.

    The import takes a fifth of a second, so it waits for a word that could be a token.
    """
    show_warning = warnings.showwarning
    import_module("detect_secrets")
    if warnings.showwarning is not show_warning:  # Its import would hide the user's warnings.
        logging.captureWarnings(False)
    rules = [_MODEL_AND_DATA_SERVICES]
    for module, name in _DETECTORS.items():
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
        rules += (rule.pattern for rule in detector().denylist)
    # A rule may describe only the start of a token, but it must not end inside a base64 image.
    return re.compile(f"(?:{'|'.join(rules)})(?![A-Z0-9])|(?:[rs]k_live_|xox[a-z]-\\d)")
