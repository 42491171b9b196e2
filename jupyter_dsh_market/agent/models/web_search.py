"""Searches the web in a request of its own, with the search tool of the model's provider."""

from collections.abc import Callable, Iterator

from pydantic_ai import exceptions as failures
from pydantic_ai import messages as library
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.settings import ModelSettings

from ...errors import DshError
from ...system.secrets import redact
from ..types.events import Usage
from .convert import to_usage

INSTRUCTIONS = (
    "Search the web for the user's query. Report what the most relevant pages say, with the title "
    "and URL of each. Do not answer from memory."
)
MOST_SOURCES = 20


def can_search(model: Model) -> bool:
    return WebSearchTool in model.profile.get("supported_native_tools", ())


async def search(
    model: Model,
    settings: ModelSettings,
    query: str,
    allowed: list[str],
    blocked: list[str],
    count: Callable[[Usage], None],
) -> str:
    """Return what the model found, and the pages that its provider says it was given."""
    tool = WebSearchTool(allowed_domains=allowed or None, blocked_domains=blocked or None)
    prompt = library.ModelRequest.user_text_prompt(redact(query), instructions=INSTRUCTIONS)
    parameters = ModelRequestParameters(native_tools=[tool])
    try:
        async with model_request_stream(
            model, [prompt], model_settings=settings, model_request_parameters=parameters
        ) as stream:
            async for _ in stream:
                pass
    except failures.UserError as error:
        raise DshError(f"The provider cannot do this search: {error}") from error
    response = stream.get()
    count(to_usage(response))
    text = "".join(part.content for part in response.parts if isinstance(part, library.TextPart))
    results = (p.content for p in response.parts if isinstance(p, library.NativeToolReturnPart))
    urls = [url for url in dict.fromkeys(_urls(list(results))) if url not in text]
    sources = "\n".join(["Sources:", *urls[:MOST_SOURCES]]) if urls else ""
    return f"{text}\n\n{sources}".strip() or "The search found nothing."


def _urls(value: object) -> Iterator[str]:
    """Yield the URLs in a search's results, which each provider nests in its own way."""
    if isinstance(value, dict):
        yield from (url for key in ("url", "uri") if isinstance(url := value.get(key), str))
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _urls(item)
