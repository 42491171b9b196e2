"""Describes tools to a model in the part of JSON Schema that providers and local servers accept.

A server refuses the whole request over one schema. The model may see a looser schema than the
tool's own, because each call is still checked against the tool's own before it runs.
"""

import json
import math
import re
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...system.secrets import redact_json
from ..types.messages import Part
from ..types.tool import Tool

Schema = dict[str, Any]

_COMBINERS = ("oneOf", "anyOf", "allOf")
_NOT_AT_TOP = (*_COMBINERS, "$ref", "enum", "const", "not", "if", "then", "else")
_PLAIN_KEYWORDS = ("type", "description", "properties", "required", "items", "enum", "anyOf")
_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems")
_LARGEST_BOUND = 999
"""llama.cpp turns a bound into that many repetitions in a grammar, and refuses a large one."""
_UNUSUAL_CHARACTER = re.compile(r"[^a-zA-Z0-9_.-]")


def portable_schema(tool: Tool, plain: bool = False) -> Schema:
    """Return the schema to send, or raise ValueError. A `plain` one has few keywords."""
    whole = without_infinities(redact_json(dict(tool.schema)))
    schema = _portable(_flattened(whole, whole), plain)
    fields = schema["properties"]
    schema["properties"] = {
        portable_name(name): each if portable_name(name) == name else {"title": name, **each}
        for name, each in fields.items()
    }
    if len(schema["properties"]) < len(fields):
        raise ValueError("two of its arguments have nearly the same name")
    if "required" in schema:
        schema["required"] = [portable_name(name) for name in schema["required"]]
    return schema


def without_infinities(node: Any) -> Any:
    """Drop each keyword that holds `inf` or `nan`, as a default may, because JSON has neither."""
    if isinstance(node, dict):
        return {key: without_infinities(each) for key, each in node.items() if _is_finite(each)}
    return list(map(without_infinities, node)) if isinstance(node, list) else node


def _is_finite(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_finite, value))
    return not isinstance(value, float) or math.isfinite(value)


def portable_name(name: str) -> str:
    """Return a name for an argument that Anthropic accepts, such as `_filter` for `$filter`."""
    plain = _UNUSUAL_CHARACTER.sub("_", name)
    if name.isascii() and 0 < len(name) <= 64:
        return plain
    return f"{plain[:55]}_{zlib.crc32(name.encode(errors='replace')):08x}"


def with_own_names(part: Part, tools: Mapping[str, Tool]) -> Part:
    """Give the arguments of a call the names that its tool has for them."""
    if part.kind != "call" or part.tool not in tools:
        return part
    schema = dict(tools[part.tool].schema)
    own = {portable_name(name): name for name in _flattened(schema, schema)["properties"]}
    return replace(part, arguments={own.get(k, k): v for k, v in part.arguments.items()})


def _flattened(schema: Schema, root: Schema, depth: int = 0) -> Schema:
    """Merge the alternatives at the top of a schema into one object with all of their fields."""
    flat = {key: value for key, value in schema.items() if key not in _NOT_AT_TOP}
    fields = dict(_mapping(schema.get("properties")))
    required = _names(schema)
    groups = {key: schema[key] for key in _COMBINERS if isinstance(schema.get(key), list)}
    if isinstance(reference := schema.get("$ref"), str):
        groups["allOf"] = [*groups.get("allOf", ()), _referenced(reference, root)]
    for key, group in groups.items() if depth < 4 else ():
        branches = [_flattened(_mapping(each), root, depth + 1) for each in group]
        for branch in branches:
            for name, field in branch["properties"].items():
                is_same = fields.get(name, field) == field
                fields[name] = field if is_same else {"anyOf": [fields[name], field]}
        needs = [_names(branch) for branch in branches]
        in_enough = any if key == "allOf" else all
        required += [n for names in needs for n in names if in_enough(n in each for each in needs)]
        if key != "allOf" and any(names != needs[0] for names in needs):
            choices = " or ".join(json.dumps(names, ensure_ascii=False) for names in needs)
            flat["description"] = f"{flat.get('description', '')} Give {choices}.".strip()
    flat |= {"type": "object", "properties": fields}
    return flat | ({"required": list(dict.fromkeys(required))} if required else {})


def _referenced(reference: str, root: Schema) -> Schema:
    found = root
    for key in reference.split("/")[1:]:
        found = _mapping(found.get(key))
    return found


def _portable(node: object, plain: bool) -> Schema:
    schema: Schema = {}
    for key, value in _mapping(node).items():
        if (plain and key not in _PLAIN_KEYWORDS) or _is_refused(key, value):
            continue
        if key in ("properties", "$defs", "definitions"):
            schema[key] = {name: _portable(each, plain) for name, each in _mapping(value).items()}
        elif key in (*_COMBINERS, "prefixItems", "items") and isinstance(value, list):
            listed = [_portable(each, plain) for each in value]
            schema[key] = {"anyOf": listed} if key == "items" else listed
        elif key == "items" or (key == "additionalProperties" and isinstance(value, dict)):
            schema[key] = _portable(value, plain)
        else:
            schema[key] = value
    kinds = schema.get("type")
    if "array" in (kinds if isinstance(kinds, list) else [kinds]):
        schema.setdefault("items", {})  # OpenAI and Gemini require it.
    if plain and isinstance(kinds, list) and kinds:
        schema["type"] = next((kind for kind in kinds if kind != "null"), "null")
    return schema


def _is_refused(key: str, value: Any) -> bool:
    if key == "pattern":  # llama.cpp takes only a pattern that matches the whole text.
        return not (isinstance(value, str) and value.startswith("^") and value.endswith("$"))
    if key in _BOUNDS:
        return not isinstance(value, int) or value > _LARGEST_BOUND
    if key in ("required", "enum"):
        return not isinstance(value, list)
    return value is None and key not in ("default", "const")


def _mapping(value: object) -> Schema:
    return value if isinstance(value, dict) else {}


def _names(schema: Schema) -> list[str]:
    required = schema.get("required")
    return [str(name) for name in required] if isinstance(required, list) else []
