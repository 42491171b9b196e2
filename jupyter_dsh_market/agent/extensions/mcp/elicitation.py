"""Shows an MCP server's elicitation request to the user as a form."""

from collections.abc import Awaitable, Callable
from functools import partial

from ....connectors.mcp.records import Json
from ...types.frontend import Answers, Form

Ask = Callable[[Form], Awaitable[Answers]]

_VISITED = {
    "type": "object",
    "properties": {"open": {"type": "boolean", "title": "Have you opened it?"}},
    "required": ["open"],
}


def elicitation(server: str, ask: Ask) -> Callable[[Json], Awaitable[Json]]:
    return partial(_elicit, f"The MCP server {server} asks", ask)


async def _elicit(title: str, ask: Ask, params: Json) -> Json:
    if params.get("mode") == "url":  # We show the whole address, and never open it ourselves.
        answers = await ask(Form(title, f"{params['message']}\n{params['url']}", _VISITED))
        return {"action": "accept" if answers and answers.get("open") else "decline"}
    schema = params["requestedSchema"]
    answers = await ask(Form(title, params["message"], schema))
    if answers is None:
        return {"action": "decline"}
    fields = schema.get("properties", {})
    defaults = {name: each["default"] for name, each in fields.items() if "default" in each}
    given = {name: value for name, value in answers.items() if value is not None}
    return {"action": "accept", "content": defaults | given}
