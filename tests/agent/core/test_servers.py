"""The ways in which servers that are nearly like OpenAI's differ from it."""

import json
import re

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import Result
from tests.support.model import KEY, call, choice, say, stream


async def double(call):
    return Result(str(2 * call.arguments["n"]))


def piece(arguments, name="Double", **fields):
    function = {"name": name, "arguments": arguments}
    return choice(tool_calls=[{"index": 0, "type": "function", "function": function, **fields}])


def usage(output):
    return {"usage": {"prompt_tokens": 900, "completion_tokens": output, "total_tokens": 0}}


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "error", "abort"])
def test_a_reply_that_the_server_gave_up_on_is_asked_for_again(model, new_session, reason):
    model.script(stream(choice(content="The total is 12"), choice(reason)), "The total is 1234")
    assert new_session().ask("Sum it").text == "The total is 1234"


def test_a_final_count_of_tokens_does_for_a_finish_reason(model, new_session):
    model.script(stream(choice(content="Whole"), {"choices": [], **usage(1)}))
    assert new_session().ask("hi").text == "Whole"


def test_running_totals_of_tokens_are_not_added_up(model, new_session):
    model.script(stream(*(choice(content="x") | usage(n) for n in range(1, 9)), choice("stop")))
    counted = new_session().ask("hi").usage
    assert (counted.input_tokens, counted.output_tokens) == (900, 8)


@pytest.mark.parametrize(
    ("pieces", "results"),
    [
        ([piece('{"n": 1}', id="a"), piece('{"n": 2}', id="b")], ["2", "4"]),
        ([piece('{"n":', id="a"), piece("1}", id="a")], ["2"]),
        ([piece('{"n":', id="a"), piece("1}", name=None, id="b")], ["2"]),
        ([piece("", name="Dou", id="a"), piece('{"n": 1}', name="ble")], ["2"]),
    ],
    ids=["one index", "name repeated", "an id for each piece", "name in pieces"],
)
def test_calls_are_put_together_however_they_are_cut(model, new_session, pieces, results):
    model.script(stream(*pieces, choice("tool_calls")), "done")
    new_session(Double=("none", double)).ask("go")
    assert model.results() == results


def test_a_summary_that_is_cut_short_replaces_nothing(model, new_session):
    model.script("an early remark", stream(choice(content="The user wan"), choice("length")), "ok")
    session = new_session()
    session.ask("one")
    with pytest.raises(DshError, match=r"could not be compacted.*cut by its limit"):
        session.compact()
    session.ask("two")

    assert "an early remark" in model.sent()


def test_no_tool_has_a_bound_that_llama_cpp_cannot_compile(model, new_session):
    model.script(call("ToolSearch", query="Memory Grep Agent AskUserQuestion TodoWrite"), "ok")
    new_session().ask("hi")
    schemas = json.dumps(model.requests[1]["tools"])
    assert "Memory" in model.tools()
    assert not re.search(r'"max(Length|Items)": \d{4}', schemas)


@pytest.fixture
def ollama(model, new_session, monkeypatch):
    for name in model.environment:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OLLAMA_BASE_URL", model.url)
    monkeypatch.setenv("OLLAMA_API_KEY", KEY)
    monkeypatch.setenv("DSH_MODEL", "ollama:small")
    model.loaded.append({"name": "small:latest", "context_length": 4096})
    return new_session()


def test_ollama_is_compacted_for_the_context_that_it_has_loaded(model, ollama):
    model.script(say("an early remark", prompt_tokens=3500), "the gist", "fits")
    ollama.ask("one")
    assert "OLLAMA_CONTEXT_LENGTH" in ollama.frontend.notices[0]
    assert ollama.ask("two").text == "fits"
    assert "an early remark" not in model.sent()


def test_a_full_context_shows_a_cut_that_the_estimate_missed(model, ollama):
    model.script(say("The total is 12", prompt_tokens=4096))
    with pytest.raises(DshError, match="room for 4,096"):
        ollama.ask("Digits take a token each")


def test_an_answer_to_a_prompt_that_ollama_cut_is_not_given(model, ollama):
    model.script("From half of the table, the total is 12")
    for _ in range(2):
        with pytest.raises(DshError, match=r"(?s)room for 4,096.*OLLAMA_CONTEXT_LENGTH"):
            ollama.ask("1,2,3\n" * 4000)
    assert len(model.requests) == 1
