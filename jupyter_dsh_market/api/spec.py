"""Finds a request's operation in `openapi.yaml`, and checks the request against it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

import yaml

from ..errors import DshError
from ..formats.validation import validator
from .responses import RequestError

REMEDY = "schemas/openapi.yaml describes each route."
LITERAL = re.compile(r"[Tt]rue|[Ff]alse|0|[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Operation:
    name: str
    parameters: Mapping[str, Any]
    """This maps the name of each parameter to its schema."""
    schema: Mapping[str, Any]
    """This validates a whole request, given as an object with `parameters` and `body`."""


def read_request(method: str, target: str, body: Any) -> tuple[str, dict[str, Any]]:
    """Return the operation's name and its arguments. `target` is a path with its query string."""
    path, _, query = target.partition("?")
    operation, from_path = _find_operation(method, path)
    given = {
        name: _parse_parameter(text, operation.parameters[name])
        for name, text in parse_qsl(query)
        if name in operation.parameters  # Jupyter adds parameters of its own, such as `token`.
    }
    request = {"parameters": given | from_path, "body": body}
    _validate(request, operation.schema)
    fields = body if "body" in operation.schema["properties"] else {}
    return operation.name, request["parameters"] | fields


def _find_operation(method: str, path: str) -> tuple[Operation, dict[str, str]]:
    for pattern, operations in _routes():
        if match := pattern.fullmatch(f"/{path}"):
            if method not in operations:
                raise RequestError(405, f"{path} takes only {' and '.join(operations)}.", REMEDY)
            return operations[method], {k: unquote(v) for k, v in match.groupdict().items()}
    raise RequestError(404, f"There is no route {path!r}.", REMEDY)


def _parse_parameter(text: str, schema: Mapping[str, Any]) -> Any:
    is_literal = schema.get("type") in ("integer", "boolean") and LITERAL.fullmatch(text)
    return json.loads(text.lower()) if is_literal else text


def _validate(request: Mapping[str, Any], schema: Mapping[str, Any]) -> None:
    try:
        error = next(validator(schema).iter_errors(request), None)
    except RecursionError as cause:
        raise DshError("The request's body is nested too deeply.", REMEDY) from cause
    if error:
        place = ".".join(map(str, error.absolute_path)).removeprefix("parameters.")
        raise DshError(f"The request is not valid at {place}: {error.message[:300]}.", REMEDY)


@cache
def _routes() -> list[tuple[re.Pattern[str], dict[str, Operation]]]:
    text = Path(__file__).with_name("openapi.yaml").read_bytes()
    document = yaml.load(text, yaml.CSafeLoader)
    return [
        (
            re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path)),
            {
                method.upper(): _operation(each, item.get("parameters", []), document["components"])
                for method, each in item.items()
                if method != "parameters"
            },
        )
        for path, item in document["paths"].items()
    ]


def _operation(declared: Any, shared: list[Any], components: Any) -> Operation:
    parameters = [
        components["parameters"][each["$ref"].rpartition("/")[2]] if "$ref" in each else each
        for each in shared + declared.get("parameters", [])
    ]
    schemas = {each["name"]: each["schema"] for each in parameters}
    required = [each["name"] for each in parameters if each.get("required")]
    parts = {"parameters": {"properties": schemas, "required": required}}
    if "requestBody" in declared:
        parts["body"] = declared["requestBody"]["content"]["application/json"]["schema"]
    schema = {"properties": parts, "components": components}
    return Operation(declared["operationId"], schemas, schema)
