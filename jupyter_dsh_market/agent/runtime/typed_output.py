"""Asks the model for a value of a Python type, and validates its answer."""

import json
import re
from dataclasses import replace
from typing import Any

from ...errors import DshError
from ..context.passages import tagged
from ..models.tool_schemas import without_infinities
from ..types.content import Passage
from ..types.messages import Input
from .loop import converse
from .run_context import RunContext

ATTEMPTS = 3
MAX_FAULTS = 5

_FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*?)```", re.DOTALL | re.IGNORECASE)
_WRAPPED = re.compile(r'\{\s*"value"\s*:(.*)\}', re.DOTALL)


class InvalidOutputError(DshError):
    """The model answered, but never with a value of the type."""


async def converse_for_output(ctx: RunContext, opening: Input) -> None:
    """Run the loop until its answer is a valid value, and put that in `ctx.turn.output`.

    A model that is held to a schema can call no tool. So with tools on offer, the first try has
    only the instruction.
    """
    output = TypedOutput(ctx.turn.output_type)
    message = replace(opening, passages=(*opening.passages, output.instruction()))
    ctx.output_schema = None if await ctx.tools() else output.schema
    for _ in range(ATTEMPTS):
        answer = await converse(ctx, message)
        if ctx.stopped:
            return
        try:
            ctx.turn.output = output.parse(answer)
            return
        except DshError as error:
            fault = error.cause
        ctx.output_schema = output.schema
        again = f"{fault}\nReply again with only the JSON value."
        message = Input(passages=(Passage("output", again, replay="reuse"),))
    raise InvalidOutputError(f"The model gave no valid value in {ATTEMPTS} tries. {fault}")


class TypedOutput:
    """Describes a type to the model, and parses its answer.

    The answer is JSON in the reply's text, so any model can give it and replay needs nothing more.
    """

    def __init__(self, output_type: Any) -> None:
        from pydantic import PydanticUserError, TypeAdapter

        try:
            self._adapter = TypeAdapter(output_type)
            self._own = without_infinities(self._adapter.json_schema())
        except PydanticUserError as error:
            raise DshError(
                f"{output_type!r} cannot be an output type, as it has no JSON form.",
                "Use a pydantic model, a dataclass, an Enum, a Literal, or a type like list[int].",
            ) from error
        self._is_wrapped = self._own.get("type") != "object"
        self.schema = _as_object(self._own) if self._is_wrapped else self._own

    def instruction(self) -> Passage:
        """Return the passage that asks for the value. A changed type makes a recording stale."""
        schema = json.dumps(self.schema, ensure_ascii=False, separators=(",", ":"))
        ask = "Give your final answer as one JSON value that fits this schema, and nothing else:"
        return Passage("output", tagged("output", ask, schema), replay="compare")

    def parse(self, answer: str) -> Any:
        """Return the value in `answer`. Raises DshError if it is not of the type."""
        from pydantic import ValidationError

        blocks = _FENCED.findall(answer)
        text = (blocks[0] if len(blocks) == 1 else answer).strip()
        if self._is_wrapped and (wrapped := _WRAPPED.fullmatch(text)):
            text = wrapped[1]
        elif self._own.get("type") == "string" and not text.startswith(('"', "{")):
            text = json.dumps(text)  # Models leave the quotes off a lone label.
        try:
            return self._adapter.validate_json(text)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'value'}: {fault['msg']}"
                for fault in error.errors()[:MAX_FAULTS]
            )
            raise DshError(f"The answer does not fit the type. {'; '.join(faults)}.") from error


def _as_object(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of `{"value": …}`, since providers enforce only that of an object."""
    value = {key: each for key, each in schema.items() if key != "$defs"}
    shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return {"type": "object", "properties": {"value": value}, "required": ["value"], **shared}
