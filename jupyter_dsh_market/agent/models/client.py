"""Gets one reply from a model, and tries again where that can help."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import httpx2
from pydantic_ai import exceptions as failures
from pydantic_ai.models.openai import OpenAIResponsesModel

from ...errors import DshError
from ..settings import AgentSettings
from ..types.events import Event, Notice, ReplyEnded, Usage
from ..types.messages import Input, Part, Reply
from . import errors, web_search
from .attempt import Attempt, EmptyReplyError, NoAnswerError
from .choice import ModelChoice
from .context_limit import ContextLimit
from .images import images_to_send
from .request import ContextOverflowError, ModelRequest
from .routes import CONNECT_SECONDS, Route
from .structured_output import is_about_the_schema
from .tool_definitions import ToolDefinitions
from .workarounds import Workarounds, after_refusal, image_suspects, known_workarounds, signatures

MOST_REMINDERS = 2
"""A model that gives no answer is asked again this many times."""


class ModelClient:
    """The connection to one model. It remembers what it learns of the model's limits."""

    def __init__(self, choice: ModelChoice, url: str, timeout: float) -> None:
        self.choice = choice
        self._route = Route(choice, url, timeout)
        self.url = self._route.model.base_url or ""
        self._limit = ContextLimit(choice, self._route.model.model_name, self.url, self._route.http)
        self._workarounds = known_workarounds(choice.name)
        if not self._route.model.profile.get("supports_image_input", True):
            self._workarounds = replace(self._workarounds, most_images=0)
        self._accepted_images: set[int] = set()
        self._own_signatures: set[str] = set()
        self._definitions = ToolDefinitions()

    @property
    def context_window(self) -> int | None:
        return self._limit.tokens or self._route.model.context_window

    async def check_connection(self) -> None:
        """Connect to the server, with no key and no prompt. Any HTTP status counts as success."""
        try:
            await self._route.http.get(f"{self.url.rstrip('/')}/models", timeout=CONNECT_SECONDS)
        except httpx2.HTTPError as error:
            raise errors.connection_error(error, self.choice.name, self.url) from error

    async def reply(
        self,
        request: ModelRequest,
        settings: AgentSettings,
        emit: Callable[[Event], None],
        count: Callable[[Usage], None],
    ) -> Reply:
        """Return the model's reply. `count` gets the usage of each request that may be billed."""
        await self._limit.check_request(request)
        try:
            return await self._reply_with_retries(request, settings, emit, count)
        except ContextOverflowError:
            emit(ReplyEnded(discarded=True))
            raise

    async def search_web(
        self,
        query: str,
        allowed: Sequence[str],
        blocked: Sequence[str],
        count: Callable[[Usage], None],
    ) -> str | None:
        """Return what the provider's own search finds, or None if it has none for this model."""
        model = self._route.search_model()
        if model is None or not web_search.can_search(model):
            return None
        settings = self._route.settings(model, ModelRequest("", (), (), whole=True), Workarounds())
        try:
            return await web_search.search(model, settings, query, [*allowed], [*blocked], count)
        except failures.AgentRunError as error:
            raise errors.explain_error(error, self.choice, self.url) from error

    async def _reply_with_retries(
        self,
        request: ModelRequest,
        settings: AgentSettings,
        emit: Callable[[Event], None],
        count: Callable[[Usage], None],
    ) -> Reply:
        """Try again after a refusal that has a workaround, no answer, or a temporary error."""
        workarounds, asked = self._workarounds, request
        suspects: Iterator[set[int]] | None = None
        retries, reminders, reminder = 0, 0, ""
        recount = partial(self._count_tokens, count)
        while True:
            attempt = self._attempt(asked, workarounds, emit, count)
            attempt.reminder = reminder
            try:
                reply = await attempt.run(self._route.settings(attempt.model, asked, workarounds))
            except NoAnswerError as error:
                emit(ReplyEnded(discarded=True))
                await self._limit.check_reply(request, attempt.input_tokens, emit, recount)
                if (reminders := reminders + 1) > min(MOST_REMINDERS, settings.retries):
                    if isinstance(error, EmptyReplyError):
                        self._limit.check_silence(request)
                    raise
                emit(Notice(f"{error.cause} Asking again."))
                asked, reminder = _with_reminder(request, error), error.reminder
            except (failures.AgentRunError, failures.UserError) as error:
                emit(ReplyEnded(discarded=True))
                if changed := self._workaround(error, attempt):
                    workarounds = changed
                    continue
                if (attempt.images or suspects) and errors.may_be_about_an_image(error):
                    suspects = suspects or self._suspects(error, attempt)
                    if withheld := next(suspects, None):
                        refused = self._workarounds.refused_images | withheld
                        workarounds = replace(workarounds, refused_images=refused)
                        continue
                self._limit.tokens = errors.stated_context_size(error) or self._limit.tokens
                delay = errors.retry_delay(error, retries, attempt.has_begun)
                explained = errors.explain_error(error, self.choice, self.url)
                if delay is None or (retries := retries + 1) > settings.retries:
                    raise explained from error
                emit(Notice(f"{explained.cause} Trying again in {delay:.1f} s."))
                await asyncio.sleep(delay)
            else:
                self._keep(attempt)
                self._own_signatures |= signatures(reply)
                await self._limit.check_reply(request, attempt.input_tokens, emit, recount)
                return reply

    async def _count_tokens(self, count: Callable[[Usage], None], request: ModelRequest) -> int:
        """Return the server's count of a request, for which it writes next to nothing."""
        attempt = self._attempt(request, self._workarounds, lambda event: None, count)
        settings = self._route.settings(attempt.model, request, self._workarounds)
        with suppress(DshError, failures.AgentRunError, failures.UserError):
            await attempt.run(settings | {"max_tokens": 16})
        return attempt.input_tokens

    def _attempt(
        self,
        request: ModelRequest,
        workarounds: Workarounds,
        emit: Callable[[Event], None],
        count: Callable[[Usage], None],
    ) -> Attempt:
        model = (workarounds.other_api and self._route.other_api) or self._route.model
        if isinstance(model, OpenAIResponsesModel):
            # Only the account that made them can use them, and a recording may be a colleague's.
            foreign = set().union(*map(signatures, request.messages)) - self._own_signatures
            refused = workarounds.refused_signatures | foreign
            workarounds = replace(workarounds, refused_signatures=refused)
        offered = [tool for tool in request.tools if tool.name not in workarounds.refused_tools]
        tools = self._definitions.of(offered, model, workarounds.plain_schemas, emit)
        images = images_to_send(
            request.messages, workarounds.most_images, workarounds.refused_images
        )
        return Attempt(self.choice.name, model, request, workarounds, tools, images, emit, count)

    def _workaround(self, error: Exception, attempt: Attempt) -> Workarounds | None:
        current = attempt.workarounds
        if attempt.has_begun or isinstance(error, failures.ModelConnectionError):
            return None
        is_missing = getattr(error, "status_code", None) in (404, 405, 501)
        is_guess = isinstance(attempt.model, OpenAIResponsesModel) and self._route.other_api
        if is_missing and is_guess and not current.other_api and not _is_about_an_item(error):
            return replace(current, other_api=True)
        tools = [tool.name for tool in attempt.tools]
        refusal, messages = errors.error_text(error), attempt.request.messages
        if (schema := attempt.output_schema) and is_about_the_schema(refusal):
            return replace(current, refused_outputs=(*current.refused_outputs, schema))
        return after_refusal(current, refusal, messages, tools, len(attempt.images))

    def _suspects(self, error: Exception, attempt: Attempt) -> Iterator[set[int]]:
        sent = [hash(image) for _, image in attempt.images]
        names_an_image = "image" in errors.error_text(error).lower()
        return image_suspects(sent, self._accepted_images, singly=names_an_image)

    def _keep(self, attempt: Attempt) -> None:
        """Keep the workarounds of an attempt that succeeded, and say what the model now lacks."""
        before, now, name = self._workarounds, attempt.workarounds, self.choice.name
        if now.refused_images - before.refused_images or now.most_images < before.most_images:
            attempt.emit(Notice(f"{name} refused an image, and went on without it."))
        if now.without_effort and not before.without_effort:
            attempt.emit(Notice(f"{name} takes no effort, so it reasons as it does by default."))
        for tool in sorted(now.refused_tools - before.refused_tools):
            attempt.emit(
                Notice(f"{name} refused the schema of {tool}, so it is left out.", "warning")
            )
        self._workarounds = now
        self._accepted_images.update(hash(image) for _, image in attempt.images)


def _with_reminder(request: ModelRequest, error: NoAnswerError) -> ModelRequest:
    """Add the model's useless reply and our reminder. A reply with no text is not sent."""
    added = Reply((Part("answer", error.answer),)), Input(prompt=error.reminder)
    return replace(request, messages=[*request.messages, *added])


def _is_about_an_item(error: Exception) -> bool:
    """Whether a 404 is about a stored item of the conversation, and not about the API itself."""
    return "item with id" in errors.error_text(error).lower()
