from datetime import UTC, datetime
from typing import Literal

import pytest
from pydantic import BaseModel
from pydantic_ai import ModelResponse, RequestUsage

from jupyter_dsh_market import DshError, Session
from tests.support.frontend import Recorder
from tests.support.internals.agent import off_peak, to_usage
from tests.support.model import call


class Label(BaseModel):
    mood: Literal["good", "bad"]


@pytest.fixture
def session(model):
    with Session(frontend=Recorder()) as session:
        yield session


def test_a_wrong_value_is_asked_for_again_and_the_turn_replays(session, model):
    session.record("labels")
    model.script('{"mood": "fine"}', 'Sure:\n```json\n{"mood": "good"}\n```')
    assert session.ask("Great!", output_type=Label, tools=[]).output == Label(mood="good")
    assert "mood: Input should be 'good' or 'bad'" in model.sent()
    assert not model.requests[0].get("tools")

    session.record("labels", "replay")
    turn = session.ask("Great!", output_type=Label, tools=[])
    assert (turn.output, turn.replayed) == (Label(mood="good"), True)
    session.record("labels", "replay")
    with pytest.raises(DshError, match="cannot be replayed"):
        session.ask("Great!", output_type=int, tools=[])


def test_a_lone_label_needs_no_quotes_and_three_wrong_answers_fail(session, model):
    model.script("bad", "one", "two", "three")
    assert session.ask("Awful.", output_type=Literal["good", "bad"]).output == "bad"
    with pytest.raises(DshError, match="no valid value in 3 tries"):
        session.ask("How many?", output_type=int)
    with pytest.raises(DshError, match="cannot be an output type"):
        session.ask("How many?", output_type=Recorder)


def enforced(request):
    return request.get("response_format", {}).get("json_schema", {}).get("schema")


def test_the_server_is_asked_to_enforce_the_type_once_no_tool_is_needed(session, model):
    model.script('{"value": [{"mood": "bad"}]}')
    assert session.ask("Awful.", output_type=list[Label], tools=[]).output == [Label(mood="bad")]
    assert enforced(model.requests[0])["properties"]["value"]["type"] == "array"
    assert "Label" in enforced(model.requests[0])["$defs"]

    model.script(call("Glob", pattern="*"), "There are none.", '{"value": 0}', '{"a": 1}')
    assert session.ask("How many files?", output_type=int).output == 0
    assert session.ask("Count.", output_type=dict[str, int], tools=[]).output == {"a": 1}
    sent = [("tools" in each, bool(enforced(each))) for each in model.requests[1:]]
    assert sent == [(True, False), (True, False), (False, True), (False, False)]


def test_a_model_that_writes_fenced_blocks_computes_before_it_is_asked_for_json(session, model):
    session.settings.calls = "fenced"
    session.gate.add("allow", ["Python"])
    model.script("```python\nprint(6 * 7)\n```", "It is 42.", '{"value": 42}')
    assert session.ask("Multiply six by seven.", output_type=int).output == 42
    assert ["JSON" in model.sent(index) for index in range(3)] == [False, False, True]


def test_a_server_that_refuses_the_schema_is_sent_it_only_once(session, model):
    model.refuses = lambda request: enforced(request) and "This response_format is unavailable"
    model.script("3", "4")
    assert [session.ask("Count.", output_type=int, tools=[]).output for _ in "ab"] == [3, 4]
    assert [bool(enforced(each)) for each in model.requests] == [True, False, False]


def test_only_the_named_tools_are_offered_or_can_be_called(session, model):
    session.gate.add("allow", ["Bash"])
    model.script(call("Bash", command="touch ran"), "Done.")
    session.ask("Look.", tools=["Read", "Grep"])
    assert set(model.tools()) == {"Read", "Grep"}
    assert "There is no tool" in model.results()[0]
    with pytest.raises(DshError, match="Did you mean Grep"):
        session.ask("Look.", tools=["Gerp"])


@pytest.fixture
def deepseek(session, model, monkeypatch):
    """The price list charges double for this model from 01:00 to 04:00 UTC."""
    monkeypatch.setenv("DEEPSEEK_API_KEY", model.environment["DSH_API_KEY"])
    session.settings.provider_urls = {"deepseek": model.environment["DSH_BASE_URL"]}
    session.use_model("deepseek:deepseek-flash")
    return session


def at(hour):
    return datetime(2027, 1, 4, hour, tzinfo=UTC)


def test_off_peak_waits_for_the_cheaper_hours_and_says_until_when(deepseek, model, monkeypatch):
    clock, requests = iter([at(2), at(3), at(4)]), []
    monkeypatch.setattr(
        off_peak, "now", lambda: requests.append(len(model.requests)) or next(clock)
    )
    monkeypatch.setattr(off_peak, "RECHECK_SECONDS", 0)
    model.script("Done.")
    assert deepseek.ask("Hi", off_peak=True).text == "Done."
    assert requests == [0, 0, 0]
    until = f"{at(4).astimezone():%H:%M %Z}"
    assert (
        f"until {until}, when deepseek:deepseek-flash costs 50% less"
        in deepseek.frontend.notices[0]
    )


def test_off_peak_is_refused_for_a_model_whose_hours_are_unknown(session, model):
    with pytest.raises(DshError, match="does not know the hours"):
        session.ask("Hi", off_peak=True)
    assert not model.requests


def test_a_reply_costs_the_rate_in_force_when_it_was_made():
    def cost(hour):
        usage = RequestUsage(input_tokens=1000, output_tokens=10)
        fields = {"model_name": "deepseek-flash", "provider_name": "deepseek"}
        return to_usage(ModelResponse([], usage=usage, timestamp=at(hour), **fields)).cost

    assert cost(2) == pytest.approx(2 * cost(12))
