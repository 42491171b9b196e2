import threading
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator

from jupyter_dsh_market import DshError, Session
from tests.support.frontend import Recorder
from tests.support.model import fail, say

Mood = Literal["good", "bad"]


@pytest.fixture
def session(model):
    with Session(frontend=Recorder()) as session:
        yield session


def test_a_failed_row_costs_no_other_and_only_it_is_asked_again(session, model):
    prompts = ["Lovely", "Broken", "Awful"]
    session.record("moods")
    model.script("good", fail(400, "Refused by the filter"), "bad")
    turns = session.ask_many(prompts, output_type=Mood, concurrency=1)
    assert [turn.output for turn in turns] == ["good", None, "bad"]
    assert "Refused by the filter" in turns[1].error
    assert session.turns == []

    session.record("moods")
    model.script("bad")
    turns = session.ask_many(prompts, output_type=Mood)
    assert [(turn.output, turn.replayed) for turn in turns] == [
        ("good", True),
        ("bad", False),
        ("bad", True),
    ]
    session.record("moods", "replay")
    with pytest.raises(DshError, match="cannot be replayed"):
        session.ask_many([*prompts, "New"], output_type=Mood)


def test_recorded_rows_are_no_part_of_the_conversation(session, model):
    session.record("moods")
    model.script("Hello.", "good", "bad", "Goodbye.")
    session.ask("Hi")
    assert [turn.text for turn in session.ask_many(["Hi", "Awful"], concurrency=1)] == [
        "good",
        "bad",
    ]
    assert session.frontend.notices == []

    session.record("moods", resume=True)
    session.ask("Bye")
    assert [turn.text for turn in session.turns] == ["Hello.", "Goodbye."]


def test_a_validator_that_raises_fails_only_its_row(session, model):
    model.script("0", "4")
    inverse = Annotated[int, AfterValidator(lambda number: 1 / number)]
    failed, done = session.ask_many(["a", "b"], output_type=inverse, concurrency=1)
    assert ("ZeroDivisionError" in failed.error, done.output) == (True, 0.25)


def test_a_row_is_sent_alone_and_as_data(session, model, project):
    (project / "private.txt").write_text("CONTENTS")
    model.script("First.", "a", "b")
    session.ask("EARLIER")
    session.ask_many(["/compact", "See @private.txt"], concurrency=1)
    assert [len(request["messages"]) for request in model.requests[1:]] == [2, 2]
    assert "CONTENTS" not in model.sent()
    assert max(model.sizes[1:]) < 500
    assert "2 of 2" in str(session.frontend.events)


def test_rows_run_together_up_to_the_concurrency(session, model):
    together = threading.Barrier(3, timeout=60)
    model.script(*[lambda request: say(str(together.wait()))] * 6)
    turns = session.ask_many(map(str, range(6)), concurrency=3)
    assert sorted(turn.text for turn in turns) == list("001122")


def test_no_row_starts_past_the_cost_limit(session, model, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", model.environment["DSH_API_KEY"])
    session.settings.provider_urls = {"deepseek": model.environment["DSH_BASE_URL"]}
    session.use_model("deepseek:deepseek-flash")
    model.script(say("a", prompt_tokens=100_000))
    turns = session.ask_many(["1", "2"], concurrency=1, max_cost=0.001)
    assert [turn.status for turn in turns] == ["done", "stopped"]


def test_a_model_that_always_fails_is_given_up_on(session, model):
    model.script(*[fail(400, "No such model")] * 10)
    with pytest.raises(DshError, match="No such model"):
        session.ask_many(map(str, range(50)), concurrency=1)
    assert len(model.requests) == 10
    with pytest.raises(DshError, match="index 1 is nan, not text"):
        session.ask_many(["a", float("nan")])
