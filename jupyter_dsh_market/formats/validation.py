"""Imports jsonschema without its slowest optional part, and makes validators."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from threading import Lock
from types import ModuleType
from typing import Any

_GRAMMARS = "rfc3987_syntax"
_lock = Lock()


def import_jsonschema() -> ModuleType:
    """Import jsonschema, but put off the IRI grammars that Jupyter installs beside it.

    Compiling them takes over a second. They load when an IRI is first checked, so the user's own
    code validates as it did before.
    """
    with _lock:
        if "jsonschema" in sys.modules or _GRAMMARS in sys.modules or not find_spec(_GRAMMARS):
            return import_module("jsonschema")
        deferred = sys.modules[_GRAMMARS] = ModuleType(_GRAMMARS)
        vars(deferred)["is_valid_syntax"] = _is_valid_syntax
        try:
            return import_module("jsonschema")
        finally:
            del sys.modules[_GRAMMARS]


def _is_valid_syntax(term: str, value: str) -> Any:
    return import_module(_GRAMMARS).is_valid_syntax(term, value)


def validator(schema: Mapping[str, Any]) -> Any:
    """Make a validator for the draft that `schema` names. It never fetches a `$ref`."""
    jsonschema = import_jsonschema()
    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    return kind(schema, registry=_empty_registry())


@cache
def _empty_registry() -> Any:
    return import_module("referencing").Registry()
