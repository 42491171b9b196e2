"""WebSearch, against scripted streams of each provider's events."""

import json

import pytest

from jupyter_dsh_market import Session
from tests.agent.models.test_providers import message, response, streams  # noqa: F401
from tests.support.frontend import Recorder
from tests.support.model import call

PAGE = {"type": "web_search_result", "url": "https://example.org/a", "title": "A"}


def said(text):
    return [{"type": "text", "text": ""}, {"type": "text_delta", "text": text}]


def search(session, **arguments):
    session.gate.add("allow", ["WebSearch"])
    return session.perform(lambda ctx: ctx.call("WebSearch", {"query": "pandas 3", **arguments}))


def test_anthropic_searches_in_a_request_of_its_own(streams, monkeypatch):  # noqa: F811
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-key")
    use = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    pages = [{**PAGE, "encrypted_content": "opaque"}]
    found = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": pages}
    streams.replies = [message("end_turn", [use], [found], said("It is out."))]
    with Session(frontend=Recorder()) as session:
        session.settings.provider_urls = {"anthropic": streams.url}
        session.use_model("anthropic:claude-sonnet-4-6")
        result = search(session, allowed_domains=["example.org"])
        assert session.spent["anthropic:claude-sonnet-4-6"].requests == 1
    assert result.text == "It is out.\n\nSources:\nhttps://example.org/a"
    [tool] = streams.requests[0]["tools"]
    assert (tool["name"], tool["allowed_domains"]) == ("web_search", ["example.org"])
    assert "Search the web" in json.dumps(streams.requests[0]["system"])


@pytest.mark.parametrize("name", ["openai:gpt-5.5", "deepseek:deepseek-flash"])
def test_openai_and_deepseek_search_with_their_own_tools(streams, monkeypatch, name):  # noqa: F811
    provider = name.partition(":")[0]
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "provider-key")
    item = {"type": "message", "id": "m", "role": "assistant", "content": []}
    streams.replies = [response(item, ("response.output_text.delta", "It is out."))]
    with Session(frontend=Recorder()) as session:
        session.settings.provider_urls = {provider: streams.url}
        session.use_model(name)
        assert search(session).text == "It is out."
    assert streams.requests[0]["tools"][0]["type"].endswith("web_search")


def test_a_search_asks_first_and_an_endpoint_with_none_says_how_to_get_one(model):
    with Session(frontend=Recorder()) as session:
        model.script(call("WebSearch", query="pandas 3"), "Done")
        assert session.ask("Look it up").steps[0].status == "denied"
        result = search(session)
    assert result.is_error
    assert "install a search server" in result.text
    assert len(model.requests) == 2
