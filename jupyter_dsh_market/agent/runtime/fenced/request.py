"""Rewrites a request for a model that calls Python through fenced blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...context.system_prompt import SYSTEM
from ...models.request import ModelRequest
from ...types.content import Passage
from ...types.last_error import TRACEBACK, is_about_an_error
from ...types.messages import Input, Message, Outcome, Part, Reply
from ...types.outlines import AttachedVariable, Outline, OutlinedPassage
from ...types.tool import Result
from .examples import examples_for
from .tables import PANDAS, describe, is_mentioned

ROLE = "You are a Python data analyst."
HOW_TO_CALL = (
    "You answer by writing code in a ```python block, which is run for you. "
    "Code that must not run goes in a ```python example block."
)
CONDITIONAL = "If this needs code, write a short ```python block that prints the answer."
AFTER_OUTPUT = "Answer the question in words, with the exact result from this output."
AFTER_FIGURE = "Say in words what the code drew."
AFTER_ERROR = "Write a corrected ```python block."

TOOL_LISTINGS = ("skills", "shortlist", "mcp", "subagents")
"""Passages from these origins are about tools that such a model does not have."""
SURROUNDINGS = ("environment", "variables", "notebook", "cell above")
"""A small model answers whatever it is shown, so these give way to an attached variable."""


def with_fences(request: ModelRequest) -> ModelRequest:
    """Return the request with no tools, and with each call and result written as text."""
    system = ROLE if request.system == SYSTEM else request.system
    left_out = (*TOOL_LISTINGS, *(SURROUNDINGS if is_focused(request.messages) else ()))
    if not request.output_schema:  # Asked for JSON at once, it would guess and run no code.
        left_out += ("output",)
    messages: list[Message] = []
    known: Sequence[Outline] = ()
    needs_code = None if latest_output(request.messages) else latest_opening(request.messages)
    for message in request.messages:
        if isinstance(message, Reply):
            messages.append(_reply_as_text(message))
            continue
        listings = (each for each in message.passages if type(each) is OutlinedPassage)
        known = next((each.outlines for each in listings), known)
        has_examples = message is needs_code
        messages.append(_input_as_text(message, left_out, known, has_examples=has_examples))
    return replace(
        request, system=f"{system} {HOW_TO_CALL}", tools=(), messages=messages, arrivals={}
    )


def is_focused(messages: Sequence[Message]) -> bool:
    """Whether the prompt attaches a variable, and does not ask about an error in the notebook."""
    opening = latest_opening(messages)
    passages = (each for one in messages if isinstance(one, Input) for each in one.passages)
    if is_about_an_error(opening.prompt) and any(each.key == TRACEBACK for each in passages):
        return False
    return bool(attached_variables(opening))


def latest_opening(messages: Sequence[Message]) -> Input:
    """Return the message with the prompt that is being answered."""
    inputs = (each for each in reversed(messages) if isinstance(each, Input))
    return next((each for each in inputs if each.prompt), Input())


def attached_variables(message: Input) -> list[str]:
    return [each.name for each in message.passages if isinstance(each, AttachedVariable)]


def attached_tables(message: Input) -> list[Outline]:
    attached = (each for each in message.passages if isinstance(each, AttachedVariable))
    return [outline for each in attached for outline in each.outlines]


def instruction(names: Sequence[str]) -> str:
    """Say what to do with a prompt. It follows the prompt, where a small model heeds it most."""
    if not names:
        return CONDITIONAL
    existing = " and ".join(f"`{name}`" for name in names)
    return f"Write a ```python block that uses the existing {existing} and prints the answer."


def latest_output(messages: Sequence[Message]) -> Result | None:
    """Return the result that the last message brings, if its code succeeded."""
    match messages:
        case [*_, Input(outcomes=[*_, last])] if not last.result.is_error:
            return last.result
    return None


def _reply_as_text(reply: Reply) -> Reply:
    texts = [reply.text.strip(), *map(_call_as_text, reply.calls)]
    return replace(reply, parts=(Part("answer", "\n\n".join(filter(None, texts))),))


def _call_as_text(call: Part) -> str:
    """A call of another tool can come from another model, earlier in the conversation."""
    if call.tool != "Python":
        return f"I used {call.tool} with {dict(call.arguments)}."
    return f"```python\n{call.arguments.get('code', '')}\n```"


def _input_as_text(
    message: Input, left_out: Sequence[str], known: Sequence[Outline], *, has_examples: bool
) -> Input:
    """The tables come last, next to the prompt, after the examples and all other context."""
    tables = attached_tables(message)
    if not attached_variables(message):
        tables = [each for each in known if is_mentioned(each, message.prompt)]
    passages = [
        *map(_outcome_as_text, message.outcomes),
        *(each for each in message.passages if _is_kept(each, left_out)),
        *(Passage("variables", text) for text in _about(tables, message.prompt, has_examples)),
    ]
    return Input((), tuple(passages), _prompt(message, tables), message.summary)


def _is_kept(passage: Passage, left_out: Sequence[str]) -> bool:
    """An attached table is replaced by its outline. Any other variable keeps its summary."""
    if isinstance(passage, AttachedVariable):
        return not passage.outlines
    return passage.origin not in left_out


def _about(tables: Sequence[Outline], prompt: str, has_examples: bool) -> Iterator[str]:
    """Examples are only for writing code. Later, the model would answer their question instead."""
    if has_examples and any(each.kind == PANDAS for each in tables):
        yield examples_for(prompt, tables)
    yield from (describe(each, prompt) for each in tables)


def _outcome_as_text(outcome: Outcome) -> Passage:
    result = outcome.result
    heading = "The code failed:" if result.is_error else "Output:"
    heading = "The code did not run:" if outcome.denied else heading
    return Passage("results", f"{heading}\n{result.text}", images=result.images)


def question_of(message: Input) -> str:
    """Return the prompt without its `@` signs. A mention before the first sentence is dropped."""
    prompt = message.prompt
    for name in attached_variables(message):
        prompt = re.sub(rf"\A\s*@{re.escape(name)}\s+(?=[A-Z\d])", "", prompt)
        prompt = re.sub(rf"@{re.escape(name)}\b", f"`{name}`", prompt)
    return prompt


def _prompt(message: Input, tables: Sequence[Outline]) -> str:
    if message.outcomes:
        last = message.outcomes[-1]
        if last.denied:
            return "Say so, without code."
        if last.result.is_error:
            return AFTER_ERROR
        return AFTER_FIGURE if last.result.images else AFTER_OUTPUT
    if not message.prompt:
        return ""
    question, names = question_of(message), attached_variables(message)
    if tables and not names:
        return f"{question}\n\nIf this needs code: {instruction([each.name for each in tables])}"
    return f"{question}\n\n{instruction(names)}"
