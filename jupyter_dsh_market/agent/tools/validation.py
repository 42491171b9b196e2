"""Checks a call's arguments against its tool's JSON Schema."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from ..types.tool import Tool

MOST_FAULTS = 5


def check_arguments(tool: Tool, arguments: Mapping[str, Any]) -> str:
    """What is wrong with the arguments, for the model to mend, or nothing."""
    try:
        errors = list(islice(tool.validator.iter_errors(dict(arguments)), MOST_FAULTS))
    except Exception:  # a faulty schema can raise anything, and its MCP server checks for itself
        return ""
    faults = [
        f"{'.'.join(map(str, error.absolute_path)) or 'arguments'}: {_clipped(error.message)}"
        for error in errors
    ]
    return f"Invalid arguments for {tool.name}. " + "; ".join(faults) if faults else ""


def _clipped(message: str) -> str:
    """A message begins with the faulty value, which may be a whole file."""
    return message if len(message) <= 300 else "…" + message[-300:]
