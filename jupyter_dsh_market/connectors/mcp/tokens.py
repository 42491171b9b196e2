"""Stores OAuth tokens and pending logins in one file that only the user can read."""

import json
import time
from typing import Any
from urllib.parse import parse_qs

from ...config import store_root
from ...errors import DshError
from ...system.files import JsonFile
from ...system.secrets import register_secret

_SECRET_FIELDS = {"access_token", "refresh_token", "id_token", "client_secret", "code_verifier"}


def read_value(key: str) -> str | None:
    value: str | None = _current(_file().read()).get(key, {}).get("value")
    if value and value.startswith("{"):
        json.loads(value, object_hook=_register)
    return value


def swap_value(key: str, expected: str | None, value: str | None, ttl: float | None = None) -> bool:
    """Store `value`, or delete with None, if the key still holds `expected`."""
    with _file().edit() as data:
        stored = _current(data)
        if stored.pop(key, {}).get("value") != expected:
            return False
        data["values"] = stored
        if value is not None:
            data["values"][key] = {"value": value, "expires": ttl and time.time() + ttl}
    read_value(key)
    return True


def callback_key(state: str) -> str:
    """Return the key of a login. Its value is "" until the browser's callback address arrives."""
    return f"callback/{state}"


def deliver_callback(url: str) -> bool:
    """Hand the browser's answer to the login that waits for it, in whichever process that is."""
    key = callback_key(parse_qs(url.partition("?")[2]).get("state", [""])[0])
    return read_value(key) == "" and swap_value(key, "", url, ttl=600)


def _file() -> JsonFile:
    return JsonFile(store_root() / "mcp" / "tokens.json", private=True)


def _current(data: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the entries that have not expired."""
    values = data.get("values", {})
    if not isinstance(values, dict) or not all(map(_is_entry, values.values())):
        raise DshError(f"{_file().path} is damaged.", "Move it away, and log in again.")
    now = time.time()
    return {key: each for key, each in values.items() if (each["expires"] or now) >= now}


def _is_entry(entry: object) -> bool:
    match entry:
        case {"value": str(), "expires": None | int() | float()}:
            return True
    return False


def _register(fields: dict[str, Any]) -> dict[str, Any]:
    for name in _SECRET_FIELDS & fields.keys():
        if isinstance(fields[name], str):
            register_secret(fields[name])
    return fields
