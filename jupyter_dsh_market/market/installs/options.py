"""Reads and saves plugins' options. Sensitive values go to a file that only the user can read."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from msgspec import convert

from ...config import typed_path
from ...errors import DshError, NotFoundError
from ...formats.records import Option
from ..catalog.pinned_plugin import read_installed
from ..catalog.prepared import all_options
from ..results import OptionForm
from ..store.plugin_data import missing_options, stored_secrets, values_of
from ..store.records import check_text
from ..store.store import Store

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def form(store: Store, name: str) -> OptionForm:
    installed = store.find_installed(name)
    options = all_options(store, read_installed(store, installed))
    values = values_of(store, installed, options)
    properties = {option.name: _schema(option) for option in options}
    sensitive = {option.name for option in options if option.sensitive}
    stored = sensitive & values.keys()
    # A field that is left blank keeps a stored secret, and otherwise takes the default.
    required = [
        option.name
        for option in options
        if option.required and option.default is None and option.name not in stored
    ]
    return OptionForm(
        installed.id,
        {"type": "object", "properties": properties, "required": required},
        {name: value for name, value in values.items() if name not in sensitive},
        sorted(stored),
        missing_options(store, installed, options),
    )


def configure(store: Store, name: str, given: Mapping[str, Any]) -> None:
    installed = store.find_installed(name)
    options = {
        option.name: option for option in all_options(store, read_installed(store, installed))
    }
    public: dict[str, Any] = {}
    hidden: dict[str, Any] = {}
    for key, value in given.items():
        if key not in options:
            raise NotFoundError(f"option of {installed.id}", key, options)
        (hidden if options[key].sensitive else public)[key] = _converted(options[key], value)
    with store.edit() as state:
        for id in installed.ids:
            kept = {key: one for key, one in state.choice(id).options.items() if key not in hidden}
            state.choose(id, options=_merged(kept, public))
            if hidden:
                with store.secrets.edit() as data:
                    data.setdefault("plugins", {})[id] = _merged(stored_secrets(store, id), hidden)


def _merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in {**old, **new}.items() if value is not None}


def _schema(option: Option) -> dict[str, Any]:
    item: dict[str, Any] = {
        "type": option.type if option.type in ("number", "boolean") else "string"
    }
    limits = {"minimum": option.minimum, "maximum": option.maximum}
    item |= {key: value for key, value in limits.items() if value is not None}
    schema: dict[str, Any] = {"type": "array", "items": item} if option.multiple else item
    schema |= {"title": option.title or option.name, "description": option.description}
    if option.sensitive:
        schema["writeOnly"] = True
    elif option.default is not None:
        schema["default"] = option.default
    return schema


def _converted(option: Option, value: Any) -> Any:
    """Convert JSON or typed text to the option's type.

    Errors omit the value, which may be secret.
    """
    if value is None or value == "":
        return None
    try:
        if not option.multiple:
            return _scalar(option, value)
        items = value if isinstance(value, list) else map(str.strip, str(value).split(","))
        return [_scalar(option, item) for item in items]
    except (ValueError, TypeError, KeyError, OverflowError, RuntimeError):
        bounds = (("at least", option.minimum), ("at most", option.maximum))
        wanted = "".join(f", {words} {limit:g}" for words, limit in bounds if limit is not None)
        raise DshError(f"{option.name} must be a {option.type}{wanted}.") from None


def _scalar(option: Option, value: Any) -> Any:
    if option.type == "boolean":
        return _BOOLEANS[str(value).lower()]
    if option.type == "number":
        number = float(str(value))
        low = -math.inf if option.minimum is None else option.minimum
        high = math.inf if option.maximum is None else option.maximum
        if not (math.isfinite(number) and low <= number <= high):
            raise ValueError
        exact = Decimal(str(value))  # an account's number may be too long for a float
        return int(exact) if exact == exact.to_integral_value() else number
    text = convert(value, str)
    check_text(option.name, text)
    return text if option.type == "string" else str(typed_path(text))
