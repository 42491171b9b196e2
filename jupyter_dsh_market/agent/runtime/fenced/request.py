"""Rewrites a request for a model that calls Python through fenced blocks."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...context.system_prompt import SYSTEM
from ...models.request import ModelRequest
from ...types.content import AttachedVariable, Passage
from ...types.last_error import TRACEBACK, is_about_an_error
from ...types.messages import Input, Message, Outcome, Part, Reply

ROLE = "You are a Python data analyst."
HOW_TO_CALL = (
    "You answer by writing code in a ```python block, which is run for you. "
    "Code that must not run goes in a ```python example block."
)
CONDITIONAL = "If this needs code, write a short ```python block that prints the answer."
AFTER_OUTPUT = "Answer the question in words, with the exact result from this output."
AFTER_ERROR = "Write a corrected ```python block."

TOOL_LISTINGS = ("skills", "shortlist", "mcp", "subagents")
"""Passages from these origins are about tools that such a model does not have."""
SURROUNDINGS = ("environment", "variables", "notebook", "cell above")
"""A small model answers whatever it is shown, so these give way to an attached variable."""


def with_fences(request: ModelRequest) -> ModelRequest:
    """Returns the request with no tools, and with each call and result written as text."""
    system = ROLE if request.system == SYSTEM else request.system
    left_out = (*TOOL_LISTINGS, *(SURROUNDINGS if is_focused(request.messages) else ()))
    if not request.output_schema:  # Asked for JSON at once, it would guess and run no code.
        left_out += ("output",)
    messages = [
        _reply_as_text(each) if isinstance(each, Reply) else _input_as_text(each, left_out)
        for each in request.messages
    ]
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
    """Returns the message with the prompt that is being answered."""
    inputs = (each for each in reversed(messages) if isinstance(each, Input))
    return next((each for each in inputs if each.prompt), Input())


def attached_variables(message: Input) -> list[str]:
    return [each.name for each in message.passages if isinstance(each, AttachedVariable)]


def instruction(names: Sequence[str]) -> str:
    """Says what to do with a prompt. It follows the prompt, where a small model heeds it most."""
    if not names:
        return CONDITIONAL
    existing = " and ".join(f"`{name}`" for name in names)
    return f"Write a short ```python block that uses the existing {existing} and prints the answer."


def _reply_as_text(reply: Reply) -> Reply:
    texts = [reply.text.strip(), *map(_call_as_text, reply.calls)]
    return replace(reply, parts=(Part("answer", "\n\n".join(filter(None, texts))),))


def _call_as_text(call: Part) -> str:
    """A call of another tool can come from another model, earlier in the conversation."""
    if call.tool != "Python":
        return f"I used {call.tool} with {dict(call.arguments)}."
    return f"```python\n{call.arguments.get('code', '')}\n```"


def _input_as_text(message: Input, left_out: Sequence[str]) -> Input:
    passages = [
        *map(_outcome_as_text, message.outcomes),
        *(
            _outlined(each, message.prompt) if isinstance(each, AttachedVariable) else each
            for each in message.passages
            if isinstance(each, AttachedVariable) or each.origin not in left_out
        ),
    ]
    return Input((), tuple(passages), _prompt(message), message.summary)


def _outlined(variable: AttachedVariable, prompt: str) -> Passage:
    """Adds the values of the columns that the prompt refers to, which the model would guess."""
    lines, prompt = [variable.brief], prompt.casefold()
    for column, values in variable.categories.items():
        words = (each.strip("'").casefold() for each in (column, *values))
        if any(len(word) > 2 and re.search(rf"\b{re.escape(word)}s?\b", prompt) for word in words):
            lines.append(f"`{variable.name}[{column!r}]` has the values [{', '.join(values)}].")
    return replace(variable, text=" ".join(lines))


def _outcome_as_text(outcome: Outcome) -> Passage:
    result = outcome.result
    heading = "The code failed:" if result.is_error else "Output:"
    heading = "The code did not run:" if outcome.denied else heading
    return Passage("results", f"{heading}\n{result.text}", images=result.images)


def _prompt(message: Input) -> str:
    if message.outcomes:
        last = message.outcomes[-1]
        if last.denied:
            return "Say so, without code."
        return AFTER_ERROR if last.result.is_error else AFTER_OUTPUT
    if not message.prompt:
        return ""
    prompt, names = message.prompt, attached_variables(message)
    for name in names:
        prompt = re.sub(rf"@{re.escape(name)}\b", f"`{name}`", prompt)
    return f"{prompt}\n\n{instruction(names)}"
