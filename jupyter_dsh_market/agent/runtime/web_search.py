"""Has the turn's model search the web, and counts what that costs."""

from collections.abc import Sequence

from ...errors import DshError
from ...remedies import CommandLine
from ..models.connections import connect
from ..types.events import Usage
from .replies import model_for
from .run_context import RunContext


async def search_web(
    ctx: RunContext, query: str, allowed: Sequence[str], blocked: Sequence[str]
) -> str:
    choice = model_for(ctx)
    client = await connect(choice, ctx.session.settings)

    def count(usage: Usage) -> None:
        ctx.turn.usage += usage
        ctx.session.spent[choice.name] += usage

    if (found := await client.search_web(query, allowed, blocked, count)) is not None:
        return found
    cause = f"{choice.name} has no web search of its own."
    remedy = (
        "To get one, choose a model of Anthropic, OpenAI, Google, DeepSeek or OpenRouter, or "
        f"install a search server: `{CommandLine('search web search')}` finds some."
    )
    ctx.notice_once(f"{cause} {remedy}")
    raise DshError(cause, f"Use WebFetch if you know a URL, or else tell the user. {remedy}")
