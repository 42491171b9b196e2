"""Servers that cut a request that does not fit, or send an empty reply, and report no error."""

import pytest

from jupyter_dsh_market import DshError
from tests.support.model import choice, say, stream

TABLE = "1,2,3\n" * 1000
"""It has 6,000 tokens, but only as many bytes as 1,700 tokens of prose."""
PROSE = "The harvest was plentiful throughout. " * 400
EMPTY = stream(choice("stop"))
LM_STUDIO = {
    "/api/v0/models": lambda size: {"data": [{"id": "scripted", "loaded_context_length": size}]},
    "/api/v1/models": lambda size: {
        "models": [
            {
                "key": "scripted",
                "loaded_instances": [{"id": "a", "config": {"context_length": size}}],
            }
        ]
    },
}


def test_an_empty_reply_from_lm_studio_compacts_at_once(model, new_session):
    model.script("Noted.")
    model.pages["/api/v0/models"] = LM_STUDIO["/api/v0/models"](8192)
    session = new_session()
    session.ask("hi")
    usage = {"prompt_tokens": 9000, "completion_tokens": 0}
    model.script(stream(choice("stop"), {"choices": [], "usage": usage}), "the gist", "fits")

    assert session.ask("more").text == "fits"
    assert "the gist" in model.sent()


@pytest.mark.parametrize("path", LM_STUDIO)
def test_a_prompt_that_cannot_fit_is_refused_until_there_is_room(model, new_session, path):
    model.pages[path] = LM_STUDIO[path](4096)
    model.script(say("From half of it, 12", prompt_tokens=2050), say("6000", prompt_tokens=7000))
    session = new_session()
    for _ in range(2):
        with pytest.raises(DshError, match=r"(?s)room for 4,096.*LM Studio"):
            session.ask(TABLE)

    model.pages[path] = LM_STUDIO[path](32768)
    assert session.ask(TABLE).text == "6000"


def test_empty_replies_to_a_long_conversation_compact_it(model, new_session):
    model.script("Noted.", *[EMPTY] * 3, "the gist", "fits")
    session = new_session()
    session.ask(PROSE)

    assert session.ask("more").text == "fits"
    assert "the gist" in model.sent()


def test_a_count_that_does_not_grow_with_the_request_shows_a_cut(model, new_session):
    counts = [("Noted.", 1500), ("", 2000), ("Invented", 2777), ("", 2777)]
    model.script(*(say(text, prompt_tokens=count) for text, count in counts), "the gist", "fits")
    session = new_session()
    assert session.ask(TABLE).text == "Noted."  # A low count alone may only be an estimate.

    assert session.ask(TABLE).text == "fits"
    assert "the gist" in model.sent()


def test_a_server_that_guesses_its_count_from_the_characters_is_asked_only_once(model, new_session):
    model.script("Noted.")

    assert new_session().ask("1,2,3,4\n" * 3000).text == "Noted."
    assert len(model.requests) == 1
