"""Replaces credentials with a mask."""

import re
from collections.abc import Callable, Iterable, Iterator
from os.path import commonprefix
from typing import Any

from .known import ANY_URL_PASSWORD, configured_secrets, find_indexed, secret_values
from .names import MASK, is_credential
from .patterns import find_credentials
from .spellings import SHORTEST_INSIDE_A_WORD, SHORTEST_SECRET
from .token_formats import Span

SHORTEST_START = 16
"""A key is also masked when only this much of its start is left, as in a table's cut-off cell."""

_KEY = re.compile(r"\w[\w+/=-]+")
_INERT = re.compile(r"(?![.~/-])[\w.%~+=!#@^/-]+")


def redact(text: str) -> str:
    """Return `text` with every known or recognised credential masked."""
    return _redact(text, secret_values()) if len(text) >= SHORTEST_SECRET else well_formed(text)


def redact_url(text: str) -> str:
    """Mask a URL that is in use. Its password is real, even if it looks like a placeholder."""
    return redact(ANY_URL_PASSWORD.sub(rf"\1:{MASK}@", text))


def redact_code(text: str) -> str:
    """Mask code that the user reviews. Text that could be a command or a path is left visible."""
    inert = (span for span in _find(text, secret_values()) if _INERT.fullmatch(text, *span))
    return _replace(text, [*_find_known(text, configured_secrets()), *inert])


def redact_configured(value: Any) -> Any:
    """Mask only the keys of the environment, plugins and servers, in JSON that a program uses."""
    secrets = configured_secrets()
    return map_strings(value, lambda text: _replace(text, list(_find_known(text, secrets))))


def redact_json(value: Any) -> Any:
    """Mask every string in a JSON value, and all of one whose key marks it as a credential."""
    secrets = secret_values()

    def visit(item: Any, name: object = "") -> Any:
        if isinstance(item, str):
            is_labelled = isinstance(name, str) and is_credential(name, item)
            return MASK if is_labelled else _redact(item, secrets)
        if isinstance(item, dict):
            return {visit(key): visit(each, key) for key, each in item.items()}
        return [visit(each) for each in item] if isinstance(item, list | tuple) else item

    return visit(value)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Return a JSON value with `change` applied to every string in it, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def well_formed(text: str) -> str:
    """Replace lone surrogates, which a file's name can hold and a request cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _redact(text: str, secrets: Iterable[str]) -> str:
    return well_formed(_replace(text, _find(text, secrets)))


def _find(text: str, secrets: Iterable[str]) -> list[Span]:
    return [*_find_known(text, secrets), *find_indexed(text), *find_credentials(text)]


def _find_known(text: str, secrets: Iterable[str]) -> Iterator[Span]:
    for secret in secrets:
        if secret[:SHORTEST_START] not in text:
            continue
        wanted = secret[:SHORTEST_START] if _KEY.fullmatch(secret) else secret
        end = 0
        while (start := text.find(wanted, end)) >= 0:
            found = text[start : start + len(secret)]
            end = start + len(commonprefix([secret, found]))  # noqa: RUF071
            if len(secret) >= SHORTEST_INSIDE_A_WORD or not text[end : end + 1].isalnum():
                yield start, end


def _replace(text: str, spans: list[Span]) -> str:
    """Replace the secrets by masks, one for each line, so that line numbers stay right."""
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            parts += (text[position:start], re.sub(r"[^\r\n]+", MASK, text[start:end]))
        position = max(position, end)
    return "".join([*parts, text[position:]])
