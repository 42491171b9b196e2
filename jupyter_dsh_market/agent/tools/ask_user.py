"""The tools TodoWrite and AskUserQuestion, with which the model addresses the user."""

from collections.abc import Mapping
from typing import Any

from ..types.frontend import Form
from ..types.tool import Call, Result, Tool
from .schemas import BOOLEAN, STRING, Schema, field, record

TODO_MARKS = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


async def _write_todos(call: Call) -> Result:
    todos = call.arguments["todos"]
    text = "\n".join(f"{TODO_MARKS[todo['status']]} {todo['content']}" for todo in todos)
    return Result(text or "The list is empty.", data={"newTodos": todos})


async def _ask(call: Call) -> Result:
    questions = {f"q{n}": each for n, each in enumerate(call.arguments["questions"], 1)}
    schema = record({key: _field(question) for key, question in questions.items()})
    given = await call.ctx.ask(Form("The agent has a question", "", schema))
    if given is None:
        return Result(
            "The user declined to answer, or is not there. Choose for yourself and say what you "
            "assumed, or stop.",
            data={"answers": {}},
        )
    answers = {each["question"]: given.get(key) or "(no answer)" for key, each in questions.items()}
    text = "\n".join(f"{question}\n  {_lines(answer)}" for question, answer in answers.items())
    return Result(f"The user answered:\n{text}", data={"answers": answers})


def _field(question: Mapping[str, Any]) -> Schema:
    """Return the form field for a question. The user picks an option or types another answer."""
    options = [
        {"const": each["label"], "title": " - ".join(filter(None, map(each.get, _OPTION_KEYS)))}
        for each in question["options"]
    ]
    answer = field("string", anyOf=[*options, STRING])
    if question.get("multiSelect"):
        answer = field("array", items=answer)
    return answer | {"title": question["question"]}


def _lines(answer: str | list[str]) -> str:
    """Give each choice a line of its own, because a choice may contain a comma."""
    return "\n  ".join(answer) if isinstance(answer, list) else answer


_OPTION_KEYS = ("label", "description")
_TODO = record(
    {"content": STRING, "status": field("string", enum=[*TODO_MARKS])}, {"activeForm": STRING}
)
_QUESTION = record(
    {
        "question": STRING,
        "options": field("array", items=record({"label": STRING}, {"description": STRING})),
    },
    {"header": STRING, "multiSelect": BOOLEAN},
)

TODO_WRITE = Tool(
    "TodoWrite",
    "Show the user your checklist for a task of several steps. Send the whole list each time.",
    record({"todos": field("array", items=_TODO)}),
    _write_todos,
    effect="none",
)
ASK_USER_QUESTION = Tool(
    "AskUserQuestion",
    "Ask the user to choose, when you cannot go on without it. They can also type another answer.",
    record({"questions": field("array", items=_QUESTION, minItems=1)}),
    _ask,
    effect="none",
    recorded=True,
)
