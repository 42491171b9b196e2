"""Collects the credentials that this process holds, so that they are masked wherever they appear.

They come from the environment, from the user's variables, and from code that registers them.
"""

import base64
import html
import json
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any
from urllib.parse import quote, quote_plus

from .names import is_credential, is_secret_variable, looks_random, name_kind
from .patterns import find_credentials

SHORTEST_SECRET = 6
MOST_REMEMBERED = 256
"""A key stays masked after its variable has changed, until this many newer ones were seen."""
LONGEST_VALUE = 10_000
LARGEST_CONTAINER = 200
MOST_NESTED_VALUES = 2_000

ANY_URL_PASSWORD = re.compile(r"(://[^\s/:@]*):([^\s/@]+)@")
_ORDINARY = re.compile(r"[A-Z]?[a-z]{1,12}|[A-Z]{1,12}|[\d.]{1,11}")
_LOGIN_NAME = re.compile(r"(?:^|_)(?:auth|creds|credentials?|login)$", re.IGNORECASE)
_NETWORK_NAME = re.compile(r"_PROXY$|^(?:PIP|UV|NPM_CONFIG)_", re.IGNORECASE)

_registered: set[str] = set()
_remembered: dict[str, None] = {}
_lock = threading.RLock()
_variables: Callable[[], Mapping[str, object]] = dict


def register_secret(value: str) -> None:
    """Mask `value` for as long as this process lives."""
    _registered.add(value)


def learn_secrets(source: str) -> None:
    """Mask the credentials that are written in `source` wherever else they appear."""
    _remember(source[start:end] for start, end in find_credentials(source))


def watch_variables(variables: Callable[[], Mapping[str, object]]) -> None:
    """Look for credentials in the user's variables, which `variables` returns, before masking."""
    global _variables
    _variables = variables


def secret_values() -> tuple[str, ...]:
    """Every known credential, in each of its usual encodings, longest first."""
    found = list(_in_variables())
    for name, value in os.environ.copy().items():
        if is_secret_variable(name, value):
            found.append(value)
        elif "@" in value or ";" in value:  # a URL or a connection string
            found += _in_value("", value)
    return _all_spellings(_remember(found) | _registered)


def configured_secrets() -> tuple[str, ...]:
    """As `secret_values`, but only those of the environment, of plugins and of servers."""
    named = (value for name, value in os.environ.copy().items() if is_secret_variable(name, value))
    return _all_spellings(frozenset(named) | _registered)


def child_environment() -> dict[str, str]:
    """The environment without its secrets, except those that reach a proxy or a package index."""
    return {
        name: value
        for name, value in os.environ.items()
        if not is_secret_variable(name, value)
        and (_NETWORK_NAME.search(name) or not ANY_URL_PASSWORD.search(value))
    }


def passed_variables(names: Iterable[str]) -> dict[str, str]:
    """The environment variables that the user lets a command have. Their secrets stay masked."""
    passed = {name: os.environ[name] for name in names if name in os.environ}
    for value in passed.values():
        learn_secrets(value)
    return passed


def _remember(values: Iterable[str]) -> frozenset[str]:
    current = dict.fromkeys(values)
    with _lock:
        _remembered.update(current)
        for value in list(_remembered)[:-MOST_REMEMBERED]:
            del _remembered[value]
        return frozenset(_remembered | current)


def _in_variables() -> Iterator[str]:
    """Looks into small containers and objects too, level by level. It runs none of their code."""
    waiting = deque(_variables().items())
    room = MOST_NESTED_VALUES
    while waiting:
        name, value = waiting.popleft()
        if type(value) is str:
            yield from _in_value(name, value) if len(value) <= LONGEST_VALUE else ()
        elif room > 0:
            members = _members(name, value)
            room -= len(members)
            waiting += members


def _members(name: str, value: Any) -> list[tuple[str, object]]:
    kind = type(value)
    if kind is tuple or kind is list:
        if _LOGIN_NAME.search(name) and len(pair := value[:3]) == 2:  # a user and a password
            return [("password", pair[1])]
        singular = name.removesuffix("s")
        items = value[:LARGEST_CONTAINER] if name_kind(singular) else ()
        return [(singular, item) for item in items]
    if issubclass(kind, ModuleType | FunctionType | type):
        return []
    try:
        fields = value if issubclass(kind, dict) else object.__getattribute__(value, "__dict__")
        if dict.__len__(fields) > LARGEST_CONTAINER:
            return []
        pairs = list(dict.items(fields))
    except (AttributeError, TypeError):  # it has no attributes of its own
        return []
    return [(key, item) for key, item in pairs if type(key) is str and not key.startswith("_")]


@lru_cache(maxsize=4096)
def _in_value(name: str, value: str) -> tuple[str, ...]:
    """The value itself if its name says so, and any credential inside it, as in a URL."""
    found = [value[start:end] for start, end in find_credentials(value)]
    is_key = name_kind(name) == "key" and len(value) >= 16 and looks_random(value)
    if is_credential(name, value) or (is_key and "/" not in value):
        found += (value, value.removeprefix("Bearer ").removeprefix("Basic "))
    return tuple(found)


@lru_cache(maxsize=4)
def _all_spellings(secrets: frozenset[str]) -> tuple[str, ...]:
    spellings = {spelling for secret in secrets for spelling in _spellings(secret.strip())}
    return tuple(sorted(spellings, key=len, reverse=True))


@lru_cache(maxsize=1024)
def _spellings(secret: str) -> set[str]:
    """An ordinary word such as `postgres` has none: it is masked only where it is labelled."""
    if len(secret) < SHORTEST_SECRET or _ORDINARY.fullmatch(secret):
        return set()
    data = secret.encode(errors="replace")
    spellings = {secret, repr(secret)[1:-1], html.escape(secret), html.escape(secret, quote=False)}
    spellings |= {json.dumps(secret, ensure_ascii=each)[1:-1] for each in (True, False)}
    spellings |= {quote(data), quote(data, safe=""), quote_plus(data)}
    for skipped in range(3):  # base64 depends on where in a group of three bytes the secret starts
        groups = data[skipped : len(data) - (len(data) - skipped) % 3]
        if len(groups) >= 9:
            spellings.add(base64.b64encode(groups).decode())
    return spellings | {line for line in secret.splitlines() if len(line) >= 16 and " " not in line}
