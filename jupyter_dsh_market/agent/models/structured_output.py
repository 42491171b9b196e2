"""Has the server hold a reply to a JSON schema, where it can."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.output import OutputObjectDefinition

from ...system.secrets import map_strings, redact

_REFUSAL = re.compile(
    r"(?i)response.?format|schema|grammar|guided|output.(?:config|format)|(?:structured|native).?output"
)
_FREE_KEYS = re.compile(r'"additionalProperties": (?:true|\{)')
"""Some providers enforce a `dict` by allowing no key in it, so the answer would be empty."""


def held_to(
    schema: Mapping[str, Any] | None, model: Model, parameters: ModelRequestParameters
) -> ModelRequestParameters:
    """Return parameters that enforce the schema, or the same ones if the model cannot."""
    if not (schema and model.profile.get("supports_json_schema_output")):
        return parameters
    if _FREE_KEYS.search(json.dumps(schema)):
        return parameters
    output = OutputObjectDefinition(map_strings(dict(schema), redact), name="answer")
    # Many servers of Chat Completions refuse a schema beside tools, or ignore it.
    tools = [] if isinstance(model, OpenAIChatModel) else parameters.function_tools
    return replace(parameters, output_mode="native", output_object=output, function_tools=tools)


def is_about_the_schema(refusal: str) -> bool:
    return bool(_REFUSAL.search(refusal))
