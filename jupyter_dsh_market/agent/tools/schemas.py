"""Builds the JSON Schemas of the built-in tools, and checks arguments against a tool's schema."""

import json
import logging
from collections.abc import Mapping
from itertools import islice
from typing import Any

from ..types.tool import Tool

Schema = dict[str, Any]
logger = logging.getLogger(__name__)

MOST_FAULTS = 5
LONGEST_SCHEMA = 2_000


def field(type_: str, description: str = "", **keywords: Any) -> Schema:
    return {"type": type_, **({"description": description} if description else {}), **keywords}


def record(required: Schema, optional: Schema | None = None) -> Schema:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


STRING = field("string")
BOOLEAN = field("boolean")
COUNT = field("integer", minimum=0)


def check_arguments(tool: Tool, arguments: Mapping[str, Any]) -> str:
    """Return what is wrong with the arguments, for the model to fix, or an empty string."""
    try:
        errors = list(islice(tool.validator.iter_errors(dict(arguments)), MOST_FAULTS))
    except Exception:  # A faulty schema can raise anything. Its MCP server checks the call itself.
        logger.warning("The schema of %s could not be applied.", tool.name, exc_info=True)
        return ""
    faults = [
        f"{'.'.join(map(str, error.absolute_path)) or 'arguments'}: {_clipped(error.message)}"
        for error in errors
    ]
    return f"Invalid arguments for {tool.name}. " + "; ".join(faults) if faults else ""


def usage(tool: Tool) -> str:
    """Tell the model how to call a tool, which it may have called without having loaded it."""
    schema = json.dumps(dict(tool.schema), separators=(",", ":"), default=dict)
    if len(schema) > LONGEST_SCHEMA:
        return f"ToolSearch describes the arguments of {tool.name}, given its name."
    return f"{tool.name} takes {schema}"


def _clipped(message: str) -> str:
    """Keep the end of a message. It begins with the faulty value, which may be a whole file."""
    return message if len(message) <= 300 else "…" + message[-300:]
