"""Keeps the API keys that the user has typed, each for one provider or base URL.

They are never put in the environment, where `%env` would print them and subprocesses inherit them.
"""

from ...config import store_root
from ...errors import DshError
from ...system.files import JsonFile
from ...system.secrets import register_secret

_unsaved: dict[str, str] = {}
"""The keys that last only as long as this process."""


def typed_keys() -> dict[str, str]:
    """Return the key for each provider or base URL. All of them are masked from now on."""
    saved = _file().read().get("keys", {})
    if not (isinstance(saved, dict) and all(isinstance(key, str) for key in saved.values())):
        raise DshError(f"The keys in {_file().path} are not text.", "Fix that file, or delete it.")
    for key in saved.values():
        register_secret(key)
    return saved | _unsaved


def clean_key(typed: str) -> str:
    """Return a pasted key without the space and quotes around it, and mask it from now on."""
    key = typed.strip().strip("\"'")
    register_secret(key)
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise DshError("The key has a space or an unusual character in it.", "Paste the key alone.")
    return key


def keep_key(owner: str, key: str, *, save: bool) -> None:
    """Use `key` for the provider or base URL `owner`. With `save`, later processes use it too."""
    if save:
        with _file().edit() as saved:
            saved.setdefault("keys", {})[owner] = key
        _unsaved.pop(owner, None)
    else:
        _unsaved[owner] = key


def forget_key(owner: str) -> None:
    _unsaved.pop(owner, None)
    if owner in typed_keys():
        with _file().edit() as saved:
            saved["keys"].pop(owner, None)


def _file() -> JsonFile:
    """Return the file of saved keys. The gate knows by its name that it holds secrets."""
    return JsonFile(store_root() / "api-keys.json", private=True)
