"""Keeps keys and tokens out of text that leaves us, and out of child processes."""

import json
import os
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from typing import Any

MASK = "[redacted]"
SHORTEST_SECRET = 8
"""Anything shorter ("true", "1") would mask ordinary text."""

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET)?KEYS?|PAT|PASS|CREDENTIALS?)(?:$|_)"
    r"|TOKEN(?:$|_)|SECRET|PASSWORD|PASSWD|PASSPHRASE"
    r"|_PWD$|CONNECTION_?STRING|CUSTOM_HEADERS|WEBHOOK_URL|AUTH_CONFIG",
    re.IGNORECASE,
)
_POINTER_NAME = re.compile(
    r"_(?:FILE|PATH|DIR|(?<!WEBHOOK_)URL|NAME)$|^GIT_CONFIG_KEY_", re.IGNORECASE
)
_TABLE_KEY_NAME = re.compile(
    r"(?:^|_)(?:PRIMARY|FOREIGN|PARTITION|SORT|JOIN|GROUP|MERGE|ROW|INDEX|UNIQUE)_KEYS?$",
    re.IGNORECASE,
)
_COLUMN_NAMES = re.compile(r"[A-Za-z_]{1,30}\d?(?:[ ,]+[A-Za-z_]{1,30}\d?)*")
_NETWORK_NAME = re.compile(r"_PROXY$|^(?:PIP|UV|NPM_CONFIG)_", re.IGNORECASE)
_MAY_HOLD_PASSWORD = re.compile(r"(://[^\s/:@]*):[^\s/@]+@")
_URL_PASSWORD = re.compile(
    r"""(://[^\s/:@"'`,;|<>\\?\#[]*):  # a user's name, which does not run on into another field
    (?!(?:\d{1,5}|\$?\{\w+\})[,;|'?\#&)\]<>])  # not a port, before such a field
    (?!(?:[$\#]?\{[^\s/@]*\}|\$\([^\s/@]*\)|\$[a-z_]+|%(?:\(\w+\))?s|%[a-z_]+%|[<[][\w-]+[]>]
        |\*+|x{3,}|(?:your|my|db)?[_-]?(?:pass(?:word|wd)?|pwd?))@)  # nor a stand-in
    (?!')(?:[^\s/@"`\\]|\\u)+@""",
    re.VERBOSE | re.IGNORECASE,
)
_INERT = re.compile(r"[\w.%~+=!:/@-]+")
_URL_CHARACTERS = "".join(map(chr, range(ord("!"), ord("~") + 1)))
_registered: set[str] = set()


@lru_cache(maxsize=4096)  # the whole environment is looked over for each text
def is_secret_name(name: str) -> bool:
    """Whether a variable of this name holds a secret itself, and not the place of one."""
    return bool(_SECRET_NAME.search(name)) and not _POINTER_NAME.search(name)


def _is_secret(name: str, value: str) -> bool:
    """`PARTITION_KEY=customer_id` names a column, and masking it would corrupt the user's data."""
    return is_secret_name(name) and not (
        _TABLE_KEY_NAME.search(name) and _COLUMN_NAMES.fullmatch(value)
    )


def register_secret(value: str) -> None:
    """Mask `value` from now on: for secrets that do not come from the environment."""
    _registered.add(value)


def secret_values() -> list[str]:
    """Every secret that we know, also as JSON would spell it, longest first."""
    named = {name: os.environ[name] for name in os.environ if is_secret_name(name)}
    found = _registered | {value for name, value in named.items() if _is_secret(name, value)}
    return sorted(chain.from_iterable(map(_spellings, found)), key=len, reverse=True)


@lru_cache(maxsize=256)
def _spellings(secret: str) -> set[str]:
    if len(secret) < SHORTEST_SECRET:
        return set()
    return {secret, *(json.dumps(secret, ensure_ascii=each)[1:-1] for each in (True, False))}


def redact(text: str) -> str:
    return _mask(text, secret_values())


def redact_url(text: str) -> str:
    """For a URL that is in use, whose password is real however much it looks like a stand-in."""
    return redact(_MAY_HOLD_PASSWORD.sub(_without_password, text))


def redact_code(text: str) -> str:
    """For review: a URL's password is masked only if no command could hide in it."""
    return _URL_PASSWORD.sub(
        lambda url: _without_password(url) if _INERT.fullmatch(url[0]) else url[0],
        _mask_values(text, secret_values()),
    )


def unfinished_secret(text: str) -> str:
    """The end of a stream's `text` that what follows may make into a secret."""
    word = text[len(text.rstrip(_URL_CHARACTERS)) :]
    ends = [word] if "://" in word or word.endswith((":", ":/")) else []
    for value in secret_values():
        ends += (value[:size] for size in range(1, len(value)) if text.endswith(value[:size]))
    return max(ends, key=len, default="")


def redact_json(value: Any) -> Any:
    secrets = secret_values()
    return map_strings(value, lambda text: _mask(text, secrets))


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with every string in it changed, keys too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def _mask(text: str, secrets: list[str]) -> str:
    return well_formed(_URL_PASSWORD.sub(_without_password, _mask_values(text, secrets)))


def _mask_values(text: str, secrets: list[str]) -> str:
    for value in secrets:
        text = text.replace(value, MASK)
    return text


def _without_password(url: re.Match[str]) -> str:
    return f"{url[1]}:{MASK}@"


def well_formed(text: str) -> str:
    """Without lone surrogates, which a file's name can hold and no request can."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def child_environment() -> dict[str, str]:
    """Our environment without its secrets, but for those that reach a proxy or a package index."""
    return {
        name: value
        for name, value in os.environ.items()
        if not _is_secret(name, value)
        and (_NETWORK_NAME.search(name) or not _MAY_HOLD_PASSWORD.search(value))
    }
