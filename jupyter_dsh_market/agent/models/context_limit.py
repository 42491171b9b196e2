"""Notices when a server cuts a request that does not fit, and reports no error.

Ollama and LM Studio often load a model with room for only 4,096 tokens. They then answer from a
part of the request, or send an empty reply. Both tell the size if they are asked. For any other
server, and behind a gateway, the only signs are the empty reply and a low count of tokens. A server
may also count low because it leaves out cached tokens, or only estimates. So we add text to the
request and have it counted again: only a server that cuts gives the same count.
"""

import logging
import math
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import httpx2

from ..types.events import Event, Notice
from ..types.messages import Input, flatten
from .choice import ModelChoice
from .request import ContextOverflowError, ModelRequest

log = logging.getLogger(__name__)

SMALL_TOKENS = 16_000
"""In a smaller context, the tools and one skill leave little room for a conversation."""
SMALLEST_TOKENS = 4096
"""Servers give a model at least this much room by default."""
LEAST_COUNT = 1024
"""A lower count is no sign of a cut, since the tools and the system prompt take about this many."""
FILLER_TOKENS = 512
GROWTH = 1.5
"""A request that was found to fit is counted again once it has grown by this factor."""

_ANY_SERVER = "Load the model with a larger context, type %dsh reset, or attach less."
_PIECE = re.compile(r"[^\W\d]+|\d{1,3}|[^\w\s]++(?![^\W\d])")
"""Tokenizers first split a text into about such pieces, and each takes at least one token."""

Sizes = Iterator[tuple[str, Any]]
Count = Callable[[ModelRequest], Awaitable[int]]
"""Has the server count the tokens of a request. It gives 0 if that fails."""


def _ollama_sizes(page: Any) -> Sizes:
    for model in page["models"]:
        yield model["name"].removesuffix(":latest"), model["context_length"]


def _lm_studio_sizes(page: Any) -> Sizes:
    for model in page["models"]:
        for loaded in model["loaded_instances"]:
            for name in (loaded["id"], model["key"]):
                yield name, loaded["config"]["context_length"]


def _older_lm_studio_sizes(page: Any) -> Sizes:
    return ((model["id"], model.get("loaded_context_length")) for model in page["data"])


@dataclass(frozen=True)
class _Listing:
    """A page on which a server lists the models that it has loaded."""

    path: str
    read: Callable[[Any], Sizes]
    remedy: str


_IN_OLLAMA = "Give it more: restart Ollama with OLLAMA_CONTEXT_LENGTH=32768."
_IN_LM_STUDIO = "Give it more: load it again in LM Studio with a Context Length of 32768."
_LISTINGS = (
    _Listing("/api/ps", _ollama_sizes, _IN_OLLAMA),
    _Listing("/api/v1/models", _lm_studio_sizes, _IN_LM_STUDIO),
    _Listing("/api/v0/models", _older_lm_studio_sizes, _IN_LM_STUDIO),
)


class ContextLimit:
    """The room that one model has. Each check raises `ContextOverflowError` if it is too small."""

    def __init__(self, choice: ModelChoice, name: str, url: str, http: httpx2.AsyncClient) -> None:
        self._choice, self._name, self._http = choice, name.lower().removesuffix(":latest"), http
        self._root = url.rstrip("/").removesuffix("/v1")
        self._should_ask = choice.provider == "ollama" or choice.base_url.startswith("http://")
        self._listed: int | None = None
        """The size that the server lists. It cuts anything longer."""
        self._fits = 0
        """The size of the largest request that had a low count, and was found to be whole."""
        self._remedy = _ANY_SERVER
        self.tokens: int | None = None
        """The size as far as the server has shown it, in a listing, an error or a count."""

    async def check_request(self, request: ModelRequest) -> None:
        if self._is_too_long(request):
            await self._ask_server()  # The user may have given it more room since.
            self._should_ask = self._listed is None
        if self._is_too_long(request):
            raise self._overflow()

    async def check_reply(
        self, request: ModelRequest, counted: int, emit: Callable[[Event], None], count: Count
    ) -> None:
        """Check a request that the server has answered, and counted this many tokens in."""
        if self._should_ask:  # It may have loaded the model only now.
            await self._ask_server()
            if self._listed and self._listed < SMALL_TOKENS:
                room = f"{self._choice.name} has room for only {self._listed:,} tokens."
                emit(Notice(f"{room} {self._remedy}", "warning"))
        if self._is_too_long(request) or (self._listed and counted >= self._listed):
            raise self._overflow()
        if not LEAST_COUNT <= counted < 0.9 * _least_tokens(request):
            return
        if not self._listed:
            await self._check_by_counting_again(request, counted, count)
        elif counted >= self._listed / 2:  # Ollama cuts a request to its context, or to half of it.
            raise self._overflow()

    async def _check_by_counting_again(
        self, request: ModelRequest, counted: int, count: Count
    ) -> None:
        """Find out whether a low count means a cut, by adding text that ought to raise it."""
        least = _least_tokens(request)
        if least <= GROWTH * self._fits or _is_usual_estimate(counted, request):
            return
        filler = Input(prompt="ok " * FILLER_TOKENS)
        again = await count(replace(request, messages=[filler, *request.messages]))
        if abs(again - counted) < FILLER_TOKENS / 4:
            self.tokens = max(SMALLEST_TOKENS, 2 ** (counted - 1).bit_length())
            raise self._overflow()
        self._fits = least

    def check_silence(self, request: ModelRequest) -> None:
        """Check a request to which the server keeps sending replies with nothing in them."""
        is_own_server = self._choice.base_url or self._choice.provider in ("ollama", "vllm")
        if is_own_server and request.tokens > 0.75 * (self._listed or SMALLEST_TOKENS):
            cause = f"{self._choice.name} gave no answer, as some do when a request does not fit."
            raise ContextOverflowError(cause, self._remedy)

    def _is_too_long(self, request: ModelRequest) -> bool:
        limit = self._listed
        return limit is not None and max(request.tokens, _least_tokens(request)) >= limit

    def _overflow(self) -> ContextOverflowError:
        cause = f"{self._choice.name} has room for {self.tokens:,} tokens, and needs more."
        return ContextOverflowError(cause, self._remedy)

    async def _ask_server(self) -> None:
        if self._listed:
            self._listed = self.tokens = None
        self._should_ask = False
        headers = {"Authorization": f"Bearer {key}"} if (key := self._choice.key) else {}
        for listing in _LISTINGS:
            try:
                page = await self._http.get(self._root + listing.path, headers=headers, timeout=2)
                for name, size in listing.read(page.json()):
                    if size and name.lower() == self._name:
                        self._listed = self.tokens = int(size)
                        self._remedy = listing.remedy
                        return
            except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
                log.debug("%s does not give the size of %s: %r", listing.path, self._name, error)


def _is_usual_estimate(counted: int, request: ModelRequest) -> bool:
    """Whether the count is a token for every four characters, as a gateway often guesses it.

    A cut request can match this by chance, but no longer does once the conversation has grown.
    """
    tools = [(tool.description, tool.schema) for tool in request.tools]
    characters = sum(map(len, [request.system, str(tools), *map(flatten, request.messages)]))
    return math.isclose(counted, characters / 4, rel_tol=0.15)


def _least_tokens(request: ModelRequest) -> int:
    texts = [request.system, *map(flatten, request.messages)]
    texts += [tool.description for tool in request.tools]
    return sum(map(_count_pieces, texts))


@lru_cache(maxsize=2048)  # Each request repeats the messages of the one before it.
def _count_pieces(text: str) -> int:
    return len(_PIECE.findall(text))
