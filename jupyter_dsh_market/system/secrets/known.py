"""Collects the credentials that this process holds, so that they are masked wherever they appear.

They come from the environment, from the user's variables, and from code that registers them.
"""

import os
import re
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from types import FunctionType, MemberDescriptorType, ModuleType, NoneType
from typing import Any, Protocol

from .index import SecretIndex
from .names import is_credential, is_generated_key, is_secret_variable, name_kind
from .patterns import find_credentials
from .spellings import LONGEST_VALUE, spellings
from .token_formats import Span

MOST_REMEMBERED = 256
"""A key stays masked after its variable has changed. Past this many, the oldest are indexed."""
LARGEST_CONTAINER = 200
MOST_RECORDS = 8
"""Of a list, only this many dicts are looked into, as more would be data and not settings."""
MOST_NESTED_VALUES = 2_000

ANY_URL_PASSWORD = re.compile(r"(://[^\s/:@]*):([^\s/@]+)@")
_LOGIN_NAME = re.compile(r"(?:^|_)(?:auth|creds|credentials?|login)$", re.IGNORECASE)
_NETWORK_NAME = re.compile(r"_PROXY$|^(?:PIP|UV|NPM_CONFIG)_", re.IGNORECASE)
_PLAIN = set(map(id, (int, float, bool, NoneType, FunctionType)))
"""These types hold no settings. Comparing types themselves could run a metaclass's code."""


class TableReader(Protocol):
    """Knows the libraries of tables, which this package does not."""

    def types(self) -> tuple[type, ...]: ...
    def read(self, tables: Iterable[Any]) -> list[tuple[str, object]]:
        """Return the cells that may be secrets, by name, or pass them to `index_secrets`."""


_registered: set[str] = set()
_remembered: dict[str, None] = {}
_index = SecretIndex()
_lock = threading.RLock()
_variables: Callable[[], Mapping[str, object]] = dict
_tables: TableReader | None = None
_this_thread = threading.local()


def _renew_lock() -> None:
    """A forked worker would wait for ever, if another thread was reading a table at the time."""
    global _lock
    _lock = threading.RLock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_renew_lock)


def register_secret(value: str) -> None:
    """Mask `value` for as long as this process lives."""
    _registered.add(value)


def learn_secrets(source: str) -> None:
    """Mask the credentials that are written in `source` wherever else they appear."""
    _remember(source[start:end] for start, end in find_credentials(source))


def index_secrets(values: Iterable[object]) -> None:
    """Mask the texts among `values` for as long as this process lives, however many they are."""
    with _lock:
        _index.add(values)


def find_indexed(text: str) -> Iterator[Span]:
    """Find the secrets of `index_secrets`. Call `secret_values` first, which reads new tables."""
    return _index.find(text)


def watch_variables(variables: Callable[[], Mapping[str, object]], tables: TableReader) -> None:
    """Look for credentials in the user's variables, which `variables` returns, before masking."""
    global _variables, _tables
    _variables, _tables = variables, tables


@contextmanager
def masking_many() -> Iterator[None]:
    """Look through the variables and the environment once, for a block that masks many texts.

    The block must not await, or run the user's code, since either could bring a new secret.
    """
    if hasattr(_this_thread, "scanned"):  # An outer block does it.
        yield
        return
    _this_thread.scanned = None
    try:
        yield
    finally:
        del _this_thread.scanned


def secret_values() -> tuple[str, ...]:
    """Return every known credential, in each of its usual encodings, longest first."""
    found = getattr(_this_thread, "scanned", None)
    found = _held_now() if found is None else found
    if hasattr(_this_thread, "scanned"):
        _this_thread.scanned = found
    return _all_spellings(_remember(found) | _registered)


def configured_secrets() -> tuple[str, ...]:
    """Return those `secret_values` that come from the environment, plugins and servers."""
    named = (value for name, value in os.environ.copy().items() if is_secret_variable(name, value))
    return _all_spellings(frozenset(named) | _registered)


def child_environment() -> dict[str, str]:
    """Return the environment without its secrets, except those of a proxy or a package index."""
    return {
        name: value
        for name, value in os.environ.items()
        if not is_secret_variable(name, value)
        and (_NETWORK_NAME.search(name) or not ANY_URL_PASSWORD.search(value))
    }


def passed_variables(names: Iterable[str]) -> dict[str, str]:
    """Return the variables that the user lets a command have. Their secrets stay masked."""
    passed = {name: os.environ[name] for name in names if name in os.environ}
    for value in passed.values():
        learn_secrets(value)
    return passed


def _held_now() -> list[str]:
    """Return the credentials in the variables and the environment."""
    found = _in_variables()
    for name, value in os.environ.copy().items():
        if is_secret_variable(name, value):
            found.append(value)
        elif "@" in value or ";" in value:  # a URL or a connection string
            found += _in_value("", value)
    return found


def _remember(values: Iterable[str]) -> frozenset[str]:
    current = dict.fromkeys(values)
    with _lock:
        _remembered.update(current)
        if oldest := [each for each in list(_remembered)[:-MOST_REMEMBERED] if each not in current]:
            _index.add(oldest)
            for value in oldest:
                del _remembered[value]
        return frozenset(_remembered)


def _in_variables() -> list[str]:
    """Look into small containers and objects too, and into the columns of tables."""
    table_types = _tables.types() if _tables else ()
    found, tables = _search(list(_variables().items()), table_types)
    with _lock:
        cells = _tables.read(tables) if _tables else []
    return found + _search(cells, ())[0]


def _search(
    values: list[tuple[str, Any]], table_types: tuple[type, ...]
) -> tuple[list[str], list[object]]:
    """Return the credentials and the tables, going level by level. None of their code is run."""
    found: list[str] = []
    tables = []
    room = MOST_NESTED_VALUES
    for name, value in values:  # The list grows as its members are found.
        if (kind := type(value)) is str or kind is bytes:
            if len(value) <= LONGEST_VALUE:
                found += _in_value(name, value if kind is str else value.decode("latin-1"))
        elif id(kind) in _PLAIN:
            continue
        elif issubclass(kind, table_types):
            tables.append(value)
        elif room > 0:
            members = _members(name, value, table_types)
            room -= len(members)
            values += members
    return found, tables


def _members(name: str, value: Any, table_types: tuple[type, ...]) -> list[tuple[str, object]]:
    """Return what a value holds, each under the name that says whether it is a credential."""
    kind = type(value)
    if kind is tuple or kind is list:
        if len(pair := value[:3]) == 2 and _LOGIN_NAME.search(name):  # a user and a password
            return [("password", pair[1])]
        if name_kind(singular := name if name_kind(name) else name.removesuffix("s")):
            return [(singular, item) for item in value[:LARGEST_CONTAINER]]
        if value and issubclass(type(value[0]), table_types):
            return [("", item) for item in value[:LARGEST_CONTAINER]]
        return [("", item) for item in value[:MOST_RECORDS] if type(item) is dict]
    fields = [(key, item) for key, item in _fields(value) if type(key) is str]
    if issubclass(kind, dict):
        return fields
    # An object's inner workings would use up the room, so only settings among them are followed.
    return [
        (name if key == "_secret_value" else key, item)  # as in pydantic's `SecretStr`
        for key, item in fields
        if key[:1] != "_" or (key[:2] != "__" and type(item) in (str, dict, OrderedDict))
    ]


def _fields(value: Any) -> list[tuple[object, object]]:
    """Return a dict's items, or the attributes of an object, or of the user's class or module."""
    kind = type(value)
    if issubclass(kind, tuple):
        return list(zip(vars(kind).get("_fields", ()), tuple.__iter__(value), strict=False))
    try:
        own = value if issubclass(kind, dict) else object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        slots = [each for each in vars(kind).values() if type(each) is MemberDescriptorType]
        with suppress(AttributeError):  # A slot may be empty.
            return [(each.__name__, each.__get__(value)) for each in slots]
        return []
    if issubclass(kind, type):
        return list(own.items()) if own.get("__module__") == "__main__" else []
    if not isinstance(own, dict) or dict.__len__(own) > LARGEST_CONTAINER:
        return []
    if issubclass(kind, ModuleType):  # Only its own settings, and not all that it imports.
        return [(key, item) for key, item in list(own.items()) if type(item) is str]
    return list(dict.items(own))


@lru_cache(maxsize=4096)
def _in_value(name: str, value: str) -> tuple[str, ...]:
    """Find the credentials in a value: all of it if its name says so, or a part, as in a URL."""
    found = [value[start:end] for start, end in find_credentials(value)]
    if is_credential(name, value) or is_generated_key(name, value):
        found += (value, value.removeprefix("Bearer ").removeprefix("Basic "))
    return tuple(found)


@lru_cache(maxsize=4)
def _all_spellings(secrets: frozenset[str]) -> tuple[str, ...]:
    found = {spelling for secret in secrets for spelling in spellings(secret.strip())}
    return tuple(sorted(found, key=len, reverse=True))
