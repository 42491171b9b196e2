"""Requests that strict servers refuse: for their order, their fields, a schema or an image."""

import base64
import io
import json
import random
import re
from itertools import pairwise

import PIL.Image
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import Extension, Image, Result, Tool
from tests.support.model import call, fail, say, stall


def picture(seed, size=(8, 8)):
    noise = random.Random(seed).randbytes(3 * size[0] * size[1])
    PIL.Image.frombytes("RGB", size, noise).save(buffer := io.BytesIO(), "png")
    return Image("image/png", buffer.getvalue())


def plots(*batches):
    """A tool that draws the next batch of images in each call."""
    waiting = iter(batches)

    async def plot(call):
        return Result("a\tb\n1\t2", images=tuple(next(waiting)))

    return "none", plot


def images_in(request):
    return [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', json.dumps(request))]


def as_mistral(request):
    messages = request["messages"][1:]
    if ("tool", "user") in pairwise(each["role"] for each in messages):
        return "Unexpected role 'user' after role 'tool'"
    spoken = [m["role"] for m in messages if m["role"] != "tool" and not m.get("tool_calls")]
    if any(role != ("user", "assistant")[index % 2] for index, role in enumerate(spoken)):
        return fail(500, "Conversation roles must alternate user/assistant/user/assistant/...")
    for each in messages:
        if not re.fullmatch(r"[a-zA-Z0-9]{9}", each.get("tool_call_id", "123456789")):
            return "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."
    return None


@pytest.mark.parametrize(("name", "refusals"), [("Devstral-Small-2", 0), ("local-model", 2)])
def test_plots_and_broken_off_turns_suit_a_strict_template(model, new_session, name, refusals):
    model.refuses = as_mistral
    session = new_session(Plot=plots([picture(1)], []))
    session.use_model(name, model.url)
    model.script(call("Plot"), "Seen.", call("Plot"), fail(402, "It broke"), "Going on.")
    session.ask("plot")
    with pytest.raises(DshError, match="It broke"):
        session.ask("again")

    assert session.ask("Go on").text == "Going on."
    assert len(model.requests) == 5 + refusals
    assert (len(images_in(model.requests[-1])), model.results()[0]) == (1, "a\tb\n1\t2")


def test_go_on_joins_the_prompt_that_was_interrupted(model, new_session, monkeypatch):
    def interrupt(event):
        if getattr(event, "text", "") == "Well":
            raise KeyboardInterrupt

    model.refuses = as_mistral
    model.script(stall("Well"), "Twelve.")
    session = new_session()
    monkeypatch.setattr(session.frontend, "show", interrupt)
    with pytest.raises(KeyboardInterrupt):
        session.ask("Count the rows")

    assert session.ask("Go on").text == "Twelve."
    assert re.search(r"(?s)Count the rows.*Go on", model.requests[-1]["messages"][-1]["content"])
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("refused", "error"),
    [
        ('"stream_options"', "Unrecognized request argument supplied: stream_options"),
        ('"reasoning_effort"', "ollama does not support parameters: ['reasoning_effort']"),
        ('"role": "system"', "System role not supported"),
        ('"reasoning_content"', "messages.2: property 'reasoning_content' is unsupported"),
    ],
)
def test_a_field_that_a_server_refuses_costs_one_request(model, new_session, refused, error):
    model.refuses = lambda request: refused in json.dumps(request) and error
    model.script(say("a", reasoning="Hm."), "b", "c")
    session = new_session()
    session.settings.effort = "low"

    assert [session.ask(prompt).text for prompt in "abc"] == ["a", "b", "c"]
    assert len(model.requests) == 4
    assert model.sent().startswith(model.requests[0]["messages"][0]["content"])


def test_a_server_that_wants_reasoning_with_every_call_gets_some(model, new_session):
    def refuses(request):
        bare = any(
            "tool_calls" in m and not m.get("reasoning_content") for m in request["messages"]
        )
        return bare and "reasoning_content is missing in assistant tool call message at index 2"

    model.refuses = refuses
    model.script(call("Plot"), call("Plot"), "done")

    assert new_session(Plot=plots([], [])).ask("go").text == "done"
    assert len(model.requests) == 4


def test_a_turn_with_no_tools_suits_a_server_that_then_refuses_calls(model, new_session):
    error = "The toolConfig field must be defined when using toolUse and toolResult content blocks."
    model.refuses = lambda request: "tools" not in request and model.results() and error
    model.script(call("Plot"), "Seen.", "It was 2.")
    session = new_session(Plot=plots([picture(1)]))
    session.ask("plot")

    assert session.ask("And b?", tools=[]).text == "It was 2."
    assert ("a\tb\n1\t2" in model.sent(), len(images_in(model.requests[-1]))) == (True, 1)


class Echoes(Extension):
    def __init__(self, **schemas):
        async def echo(call):
            return Result(json.dumps(dict(call.arguments)))

        self._tools = [Tool(name, name, each, echo, "none") for name, each in schemas.items()]

    async def tools(self, ctx):
        return self._tools


def schemas_in(request):
    return {tool["function"]["name"]: tool["function"]["parameters"] for tool in request["tools"]}


def test_schemas_are_adapted_and_calls_still_meet_the_tools_own(model, new_session):
    text = {"type": "string"}
    branches = [{"properties": {name: text}, "required": [name]} for name in ("id", "url")]
    fields = {"$filter": text | {"pattern": "eq", "maxLength": 9000}, "ids": {"type": "array"}}
    session = new_session()
    session.extensions.append(
        Echoes(Either={"oneOf": branches}, Query={"properties": fields, "required": ["$filter"]})
    )
    model.script([call("Query", _filter="a eq 1"), call("Either", id="1", url="u")], "done")
    session.ask("go")

    sent = schemas_in(model.requests[0])
    assert sent["Either"] == {
        "type": "object",
        "properties": {"id": text, "url": text},
        "description": 'Give ["id"] or ["url"].',
    }
    assert sent["Query"]["properties"]["ids"] == {"type": "array", "items": {}}
    assert not re.search(r'"\$filter":|"pattern|"maxLength', json.dumps(sent["Query"]))
    assert model.results()[0] == '{"$filter": "a eq 1"}'
    assert "Invalid arguments" in model.results()[1]
    assert "$filter" not in json.dumps(model.requests[1]["messages"][2])


@pytest.mark.parametrize(
    ("error", "is_left_out"),
    [
        ("Invalid schema for function 'Odd': 'ipv9' is not a valid format", True),
        ("tools.{index}.custom.input_schema: JSON schema is invalid", True),
        ("JSON schema conversion failed: Unrecognized schema", False),
    ],
)
def test_a_schema_that_is_still_refused_stops_no_other_tool(model, new_session, error, is_left_out):
    def refuses(request):
        if "ipv9" in json.dumps(request):
            return error.format(index=list(schemas_in(request)).index("Odd"))
        return None

    model.refuses = refuses
    session = new_session()
    session.extensions.append(Echoes(Odd={"properties": {"a": {"format": "ipv9"}}}, Plain={}))
    model.script("a", "b")

    assert [session.ask(prompt).text for prompt in "ab"] == ["a", "b"]
    assert len(model.requests) == 3
    assert set(model.tools(0)) - set(model.tools()) == ({"Odd"} if is_left_out else set())
    assert any("Odd" in notice for notice in session.frontend.notices) == is_left_out


def test_old_images_are_retired_in_batches_and_a_large_one_is_scaled(model, new_session):
    images = [picture(seed, (140, 140)) for seed in range(20)]
    huge = io.BytesIO()
    PIL.Image.new("RGBA", (9000, 300)).save(huge, "png")
    session = new_session(
        Plot=plots(*([each] for each in images), [Image("image/png", huge.getvalue())])
    )
    session.settings.context_window = 10**6  # The scripted model counts Base64 as tokens.
    model.script(*[call("Plot")] * 21, "done")
    session.ask("plot")

    sent = [images_in(request) for request in model.requests]
    assert [each[-1] for each in sent[1:21]] == [each.data for each in images]
    assert max(model.sizes) < 800_000
    assert sum(after[: len(before)] != before for before, after in pairwise(sent)) == 2
    assert PIL.Image.open(io.BytesIO(sent[-1][-1])).size == (1568, 52)


def test_only_the_image_that_is_refused_is_withheld(model, new_session):
    first, bad, third = map(picture, range(3))
    model.refuses = lambda request: bad.data in images_in(request) and "Could not process image"
    model.script(call("Plot"), call("Plot"), "done")
    new_session(Plot=plots([first], [bad, third])).ask("plot")

    assert images_in(model.requests[-1]) == [first.data, third.data]


def test_a_server_that_takes_one_image_gets_the_latest(model, new_session):
    images = [picture(seed) for seed in range(3)]
    limit = "At most 1 image(s) may be provided in one request."
    model.refuses = lambda request: len(images_in(request)) > 1 and limit
    model.script(*[call("Plot")] * 3, "done")
    new_session(Plot=plots(*([each] for each in images))).ask("plot")

    assert (images_in(model.requests[-1]), len(model.requests)) == ([images[2].data], 5)
