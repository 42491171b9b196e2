import json

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import Image, ReplyEnded, Result
from tests.support.internals.commands import Context, execute
from tests.support.model import KEY, call, cut, fail, say


async def look(call):
    return Result("a plot", images=(Image("image/png", b"\x89PNG"),))


async def nothing(call):
    return Result("")


@pytest.fixture
def deepseek(model, new_session, monkeypatch):
    """A session on the default DeepSeek model, whose API the scripted model stands in for."""
    for name in model.environment:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    session = new_session(Look=("none", nothing))
    session.settings.provider_urls = {"deepseek": model.url}
    return session


def test_deepseek_gets_its_reasoning_back_in_every_round_and_turn(model, deepseek):
    rounds = [say("", call("Look"), reasoning=f"Thought {number}.") for number in (1, 2)]
    model.script(*rounds, say("done", reasoning="Thought 3."), "later")
    deepseek.ask("go")
    turn = deepseek.ask("more")

    request = model.requests[-1]
    said = [message for message in request["messages"] if message["role"] == "assistant"]
    assert request["model"] == "deepseek-flash"
    assert [m["reasoning_content"] for m in said] == ["Thought 1.", "Thought 2.", "Thought 3."]
    assert [message["content"] for message in said] == ["", "", "done"]
    assert turn.usage.cost > 0


def test_effort_reaches_deepseek(model, deepseek):
    model.script("hard", "quick")
    for effort in ("max", "off"):
        deepseek.settings.effort = effort
        deepseek.ask("go")

    assert model.requests[0]["reasoning_effort"] == "max"
    assert model.requests[1]["thinking"] == {"type": "disabled"}
    assert "reasoning_effort" not in model.requests[1]


def test_the_spend_limit_stops_a_turn(model, deepseek):
    model.script(say("", call("Look"), prompt_tokens=500_000))
    deepseek.settings.max_cost = 0.001

    assert deepseek.ask("go").status == "stopped"
    assert "spend limit of $0.001" in deepseek.frontend.notices[0]


def test_ollama_needs_no_key_of_another_provider(model, new_session, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", model.url)
    monkeypatch.setenv("OLLAMA_API_KEY", KEY)
    model.script("hello")
    session = new_session()
    session.use_model("ollama:qwen3:8b")

    assert session.ask("hi").text == "hello"
    assert model.requests[0]["model"] == "qwen3:8b"


def test_a_missing_model_fails_with_the_lines_to_type(new_session):
    session = new_session()
    with pytest.raises(DshError, match=r"(?s)No model is chosen.*%dsh model deepseek:"):
        session.ask("hi")
    assert session.turns == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (fail(401, f"Bad key {KEY}"), r"key for scripted was refused.*\nCheck DSH_API_KEY"),
        (fail(402, "Insufficient Balance"), "out of credit"),
        (fail(400, "Unknown field"), "HTTP 400: Unknown field"),
        (fail(429, "Slow down", retry_after=3600), "HTTP 429"),
    ],
)
def test_a_lasting_failure_names_its_cause_and_changes_nothing(model, new_session, reply, cause):
    model.script(reply)
    session = new_session()
    with pytest.raises(DshError, match=cause) as raised:
        session.ask("hi")

    assert KEY not in str(raised.value)
    assert (len(model.requests), session.turns) == (1, [])


def test_a_rate_limit_an_outage_and_a_cut_stream_are_tried_again(model, new_session):
    model.script(cut("Half an ans"), fail(429, "Slow", 0), fail(500, "Oops", 0), "Whole answer")
    session = new_session()

    assert session.ask("hi").text == "Whole answer"
    assert "Trying again in 0.0 s" in session.frontend.notices[1]
    assert session.frontend.events.count(ReplyEnded(discarded=True)) == 3


def test_an_endpoint_that_is_down_is_named(model, new_session):
    session = new_session()
    session.settings.retries = 0
    model.__exit__()
    with pytest.raises(DshError, match=f"connection to scripted at {model.url}"):
        session.ask("hi")


@pytest.mark.parametrize("scheme", ["http://", "htp://", ""])
def test_an_endpoints_password_is_masked_however_like_a_stand_in(
    model, new_session, monkeypatch, scheme
):
    monkeypatch.setenv("DSH_BASE_URL", model.url.replace("http://", f"{scheme}ann:$ecret@"))
    session = new_session()
    session.settings.retries = 0
    model.__exit__()
    with pytest.raises(DshError, match=r"ann:\[redacted\]@127") as raised:
        session.ask("hi")
    assert "$ecret" not in str(raised.value)


def test_no_other_key_goes_to_an_endpoint(model, new_session, monkeypatch):
    monkeypatch.setenv("DSH_BASE_URL", "https://elsewhere.invalid/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key-123456")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-123456")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer 123456\nX-Gateway: 123456")
    session = new_session()
    session.use_model("scripted", model.url)
    with pytest.raises(DshError, match="refused"):
        session.ask("hi")

    assert not [secret for secret in (KEY, "123456") if secret in str(model.headers[0])]


def test_images_are_sent_until_the_endpoint_refuses_them(model, new_session):
    model.script(call("Look"), fail(400, "unknown variant `image_url`"), "done", "later")
    session = new_session(Look=("none", look))
    session.ask("plot")
    session.ask("more")

    with_images = ["image_url" in json.dumps(request) for request in model.requests]
    assert with_images == [False, True, False, False]


def test_a_model_chosen_in_the_terminal_is_saved(new_session):
    execute(["model", "small", "--base-url", "http://127.0.0.1:1/v1"], Context())
    choice = new_session().model

    assert (choice.name, choice.base_url) == ("small", "http://127.0.0.1:1/v1")
