"""Makes JSON Schema validators. jsonschema is slow to import, so that waits for the first one."""

from collections.abc import Mapping
from typing import Any


def validator(schema: Mapping[str, Any], *, check_formats: bool = False) -> Any:
    """Make a validator for the draft that `schema` names. It never fetches a `$ref`."""
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    kind = validators.validator_for(schema, Draft202012Validator)
    format_checker = kind.FORMAT_CHECKER if check_formats else None
    return kind(schema, registry=Registry(), format_checker=format_checker)
