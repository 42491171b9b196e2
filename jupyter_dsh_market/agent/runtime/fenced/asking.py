"""Gets a reply from a model that writes fenced blocks, and asks once more if it is of no use."""

import ast
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from textwrap import indent

from ....errors import DshError
from ....remedies import CommandLine
from ...extensions.skills.saving import GUIDE_KEY
from ...models.request import ModelRequest
from ...types.content import Passage
from ...types.events import Event, ReplyEnded
from ...types.messages import Input, Message, Outcome, Part, Reply
from ...types.tool import HINT, NO_OUTPUT, Result
from .blocks import ID_PREFIX, TextBeforeFence, parse, with_call
from .checking import has_words, invents, misstates, short_output, states
from .request import (
    attached_tables,
    attached_variables,
    instruction,
    latest_opening,
    latest_output,
    question_of,
    with_fences,
)
from .spelling import respelled

MOST_FAILURES = 4
"""A turn stops when this many blocks in a row have failed."""
PRINTED = "The code printed:"
ONLY_PRINTED = "Give no number that the code has not printed."

Tried = Sequence[tuple[str, Outcome]]
Emit = Callable[[Event], None]
Ask = Callable[[ModelRequest, Emit], Awaitable[Reply]]


async def ask_with_fences(
    ask: Ask, request: ModelRequest, turn: Sequence[Message], emit: Emit
) -> Reply:
    """Return a reply in which a block has become a call. `turn` has this turn's messages."""
    opening, tried = latest_opening(turn), _blocks_tried(turn)
    if any(each.key == GUIDE_KEY for each in opening.passages):
        cause = "This model cannot save a skill, because it has no tool for writing files."
        raise DshError(cause, f"Choose one that takes tool calls, with `{CommandLine('model')}`.")
    tables, results = attached_tables(opening), [outcome.result for _, outcome in tried]
    correct = partial(respelled, tables=tables, results=results)
    result = None if request.output_schema else latest_output(turn)
    output = short_output(result) if result else ""
    stream, request = TextBeforeFence(emit), with_fences(request)

    def understood(written: Reply) -> Reply:
        """A block that has run already is only quoted, as the code that gave the answer."""
        reply = with_call(written, correct)
        return written if any(_has_run(call, tried) for call in reply.calls) else reply

    def is_made_up(reply: Reply) -> bool:
        return bool(result and not reply.calls) and invents(reply.text, _shown(request, tried))

    written = await ask(request, stream)
    reply = understood(written)
    if output and not reply.calls and not states(reply.text, output):
        # The model is apt to recite the rest of the request, so it gets only what it needs.
        messages = [Input(prompt=question_of(opening)), *request.messages[-2:]]
    elif is_made_up(reply):
        messages = [*request.messages, written, Input(prompt=ONLY_PRINTED)]
    else:
        calls = with_call(written, correct).calls
        messages = _second_try(request.messages, written, calls, opening, tried)
    if messages:
        stream(ReplyEnded(discarded=True))
        reply = understood(await ask(replace(request, messages=messages), stream))
    lacks_result = not has_words(reply.text) or (output and misstates(reply.text, output))
    if result and not reply.calls and (lacks_result or is_made_up(reply)):
        stream(ReplyEnded(discarded=True))
        reply = replace(reply, parts=(Part("answer", _as_answer(result)),))
    stream.show(reply.text)
    return reply


def is_stuck(turn: Sequence[Message]) -> bool:
    """Whether several blocks in a row have failed, or the same block twice."""
    latest = takewhile(lambda each: each[1].result.is_error, reversed(_blocks_tried(turn)))
    failed = [code for code, _ in latest]
    return len(failed) >= MOST_FAILURES or len(set(failed)) < len(failed)


def _blocks_tried(turn: Sequence[Message]) -> Tried:
    """Return the code and the outcome of each block, in order."""
    calls = {call.id: call for each in turn if isinstance(each, Reply) for call in each.calls}
    outcomes = (outcome for each in turn if isinstance(each, Input) for outcome in each.outcomes)
    return [
        (calls[outcome.id].arguments["code"], outcome)
        for outcome in outcomes
        if outcome.id.startswith(ID_PREFIX)
    ]


def _shown(request: ModelRequest, tried: Tried) -> str:
    """Return what an answer can rest on: the prompts, their context, the code and its output."""
    inputs = [each for each in request.messages if isinstance(each, Input)]
    texts = [passage.text for each in inputs for passage in each.passages]
    return "\n".join([*texts, *(each.prompt for each in inputs), *(code for code, _ in tried)])


def _as_answer(result: Result) -> str:
    if result.images:
        return "The code drew the figure above."
    if result.text == NO_OUTPUT:
        return "The code ran, and printed nothing."
    return f"{PRINTED}\n\n{indent(result.text, '    ')}"


def _has_run(call: Part, tried: Tried) -> bool:
    return any(code == call.arguments["code"] and not each.result.is_error for code, each in tried)


def _second_try(
    messages: Sequence[Message], written: Reply, calls: Sequence[Part], opening: Input, tried: Tried
) -> list[Message]:
    """Return the messages with which to ask again, if the reply makes a common mistake."""
    last = tried[-1][1] if tried else None
    attached = attached_variables(opening)
    has_failed = bool(last and last.result.is_error and not last.denied)
    code = calls[0].arguments["code"] if calls else ""
    if last and has_failed and code in ("", *(earlier for earlier, _ in tried)):
        return _without_failures(messages, tried)
    if calls and _has_run(calls[0], tried):
        objection = "That code has already run. State the answer from its output, without code."
    elif name := _made_up(code, attached):
        objection = f"`{name}` holds the real data, so do not create it. {instruction(attached)}"
    elif attached and not (calls or tried):
        objection = f"No code has given the answer yet. {instruction(attached)}"
    else:
        return []
    return [*messages, written, Input(prompt=objection)]


def _without_failures(messages: Sequence[Message], tried: Tried) -> list[Message]:
    """A small model copies the code that failed, so it is asked as before, with only the hint."""
    failures = [each for _, each in takewhile(lambda one: one[1].result.is_error, reversed(tried))]
    replies = [index for index, each in enumerate(messages) if isinstance(each, Reply)]
    *earlier, asking = messages[: replies[-len(failures) :][0]] if replies else messages
    assert isinstance(asking, Input)
    error, _, hint = failures[0].result.text.partition(HINT)
    note = Passage("results", hint or f"Avoid this error: {error.splitlines()[-1]}")
    return [*earlier, replace(asking, passages=(*asking.passages, note))]


def _made_up(code: str, attached: Sequence[str]) -> str:
    """Return an attached variable that the code replaces without having read it."""
    unread = set(attached)
    for statement in parse(code).body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        unread -= {name.id for name in names if isinstance(name.ctx, ast.Load)}
        if replaced := unread & {name.id for name in names}:
            return min(replaced)
    return ""
