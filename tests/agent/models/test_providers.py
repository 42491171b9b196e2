"""Anthropic's and OpenAI's own protocols, against scripted streams of their events."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from tests.agent.models.test_refusals import picture, plots
from tests.support.internals.agent import Result, routes
from tests.support.model import ModelServer, call, choice, fail, stream


async def look(call):
    return Result("a view")


@pytest.fixture
def streams():
    """Serves each list of events in `.replies` in turn. A text is an error with status 400."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.paths.append(self.path)
            server.betas.append(self.headers.get("anthropic-beta", ""))
            if isinstance(reply := server.replies.pop(0), str):
                self.send_response(400)
                self.end_headers()
                self.wfile.write(json.dumps({"error": {"message": reply}}).encode())
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in reply:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    with ModelServer(Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.paths, server.betas = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def message(reason, *blocks):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1}
    head = {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6"}
    yield {"type": "message_start", "message": {**head, "content": [], "usage": usage}}
    for index, (block, *deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


def response(item, *deltas, reasoning=None):
    head = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5.5", "output": []}
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 90},
        "output_tokens": 5,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 105,
    }
    place = {"output_index": 0, "content_index": 0, "item_id": item["id"]}
    yield {"type": "response.created", "response": {**head, "status": "in_progress"}}
    if reasoning:
        thought = {"type": "reasoning", "id": f"rs_{reasoning}", "summary": []}
        thought["encrypted_content"] = reasoning
        for stage in ("added", "done"):
            yield {"type": f"response.output_item.{stage}", "item": thought, "output_index": 0}
    yield {"type": "response.output_item.added", "item": item, **place}
    yield from ({"type": kind, "delta": text, **place} for kind, text in deltas)
    yield {
        "type": "response.completed",
        "response": {**head, "status": "completed", "usage": usage},
    }


def test_anthropic_gets_its_signed_thinking_back(streams, new_session, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-key")
    thinking = [
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "Hm."},
        {"type": "signature_delta", "signature": "signed"},
    ]
    use = [
        {"type": "tool_use", "id": "t1", "name": "Look", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"n": 1}'},
    ]
    text = [{"type": "text", "text": ""}, {"type": "text_delta", "text": "Seen."}]
    streams.replies = [message("tool_use", thinking, use), message("end_turn", text)]
    session = new_session(Look=("none", look))
    session.settings.provider_urls = {"anthropic": streams.url}
    session.use_model("anthropic:claude-sonnet-4-6")
    turn = session.ask("look")

    said, answered = (each["content"] for each in streams.requests[1]["messages"][1:])
    assert said[0] == {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    assert (said[1]["input"], answered[0]["tool_use_id"]) == ({"n": 1}, "t1")
    assert "cache_control" in json.dumps(streams.requests[1])
    assert (turn.text, turn.usage.input_tokens, turn.usage.cached_tokens) == ("Seen.", 200, 180)
    assert turn.usage.cost > 0


def test_openai_gets_each_call_with_its_output(streams, new_session, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    use = {"type": "function_call", "id": "fc", "call_id": "c1", "name": "Look", "arguments": ""}
    text = {"type": "message", "id": "msg", "role": "assistant", "content": []}
    streams.replies = [
        response(use, ("response.function_call_arguments.delta", '{"n": 1}')),
        response(text, ("response.output_text.delta", "Seen.")),
    ]
    session = new_session(Look=("none", look))
    session.settings.provider_urls = {"openai": streams.url}
    session.use_model("openai:gpt-5.5")
    turn = session.ask("look")

    made, output = streams.requests[1]["input"][-2:]
    assert (made["call_id"], output["call_id"], output["output"]) == ("c1", "c1", "a view")
    assert (turn.text, turn.usage.cached_tokens) == ("Seen.", 180)


def claude_says(text):
    return message("end_turn", [{"type": "text", "text": ""}, {"type": "text_delta", "text": text}])


def gpt_says(text, reasoning=None):
    item = {"type": "message", "id": f"msg_{text}", "role": "assistant", "content": []}
    return response(item, ("response.output_text.delta", text), reasoning=reasoning)


def test_claude_gets_no_blank_text_and_may_drop_stale_thinking(streams, new_session, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-key")
    blank = [{"type": "text", "text": ""}, {"type": "text_delta", "text": "\n\n"}]
    use = [{"type": "tool_use", "id": "t1", "name": "Plot", "input": {}}]
    streams.replies = [message("tool_use", blank, use), claude_says("Seen."), claude_says("Gist.")]
    session = new_session(Plot=plots([picture(1)]))
    session.settings.provider_urls = {"anthropic": streams.url}
    session.use_model("anthropic:claude-opus-5-5")
    session.ask("plot")
    session.compact()

    _, request, summary = streams.requests
    said, answered = (each["content"] for each in request["messages"][1:])
    assert [block["type"] for block in said] == ["tool_use"]
    text, image = answered[0]["content"]
    assert (text["text"], image["type"]) == ("a\tb\n1\t2", "image")
    assert request["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert "thinking-binding" in streams.betas[1]
    assert request["cache_control"].get("ttl", "5m") == "5m"
    assert "cache_control" not in json.dumps(summary)


def test_only_a_conversation_in_ipython_pays_for_the_one_hour_cache(streams):
    streams.replies = [claude_says("Hi.") for _ in range(3)]
    script = (
        "from IPython import InteractiveShell; from jupyter_dsh_market import Session\n"
        "Session().ask('in a script'); InteractiveShell.instance()\n"
        "Session().ask('in IPython'); Session().ask_many(['a row'])"
    )
    variables = {"ANTHROPIC_API_KEY": "a-made-up-key", "ANTHROPIC_BASE_URL": streams.url}
    variables["DSH_MODEL"] = "anthropic:claude-sonnet-4-6"
    subprocess.run([sys.executable, "-c", script], env=os.environ | variables, check=True)

    caches = [each.get("cache_control") for each in streams.requests]
    assert [each and each.get("ttl", "5m") for each in caches] == ["5m", "1h", None]


def test_thinking_that_claude_has_dropped_stays_dropped_after_a_restart(
    streams, restart, monkeypatch
):
    dropping = list(claude_says("One."))
    change = {"type": "thinking_dropped", "reason": "prefix_binding_mismatch", "path": "messages.1"}
    dropping[0]["message"]["input_transformations"] = [change]
    streams.replies = [dropping, claude_says("Two.")]
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-key")
    for prompts in (["one"], ["one", "two"]):
        session = restart()
        session.settings.provider_urls = {"anthropic": streams.url}
        session.use_model("anthropic:claude-opus-5-5")
        for prompt in prompts:
            session.ask(prompt, effort="off")

    assert ["drop_block" in json.dumps(each) for each in streams.requests] == [False, True]


def test_claude_behind_litellm_gets_its_thinking_blocks_back(model, new_session):
    pieces = [{"thinking": "H"}, {"thinking": "m."}, {"thinking": "", "signature": "signed"}]
    thinking = [choice(thinking_blocks=[{"type": "thinking", **each}]) for each in pieces]
    use = {"index": 0, "id": "c1", "function": {"name": "Look", "arguments": "{}"}}
    model.script(stream(*thinking, choice("tool_calls", tool_calls=[use])), "Seen.")
    new_session(Look=("none", look)).ask("go")

    said = model.requests[1]["messages"][-2]
    assert said["thinking_blocks"] == [
        {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    ]
    assert "extra_content" not in said["tool_calls"][0]


def test_a_colleague_goes_on_from_reasoning_that_they_cannot_decrypt(streams, restart, monkeypatch):
    streams.replies = [gpt_says("One.", "hers"), gpt_says("Two.", "his"), gpt_says("Three.")]
    for key, prompts in [("her-own-key", ["one"]), ("his-own-key", ["one", "two", "three"])]:
        monkeypatch.setenv("OPENAI_API_KEY", key)
        session = restart()
        session.settings.provider_urls = {"openai": streams.url}
        session.use_model("openai:gpt-5.5")
        answers = [session.ask(prompt).text for prompt in prompts]

    assert answers == ["One.", "Two.", "Three."]
    sent = [re.findall(r'_content": "(\w+)', json.dumps(each)) for each in streams.requests]
    assert sent == [[], [], ["his"]]
    assert "One." in json.dumps(streams.requests[-1])


def test_current_gpt_models_are_reached_through_responses(streams, new_session, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", streams.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    refusal = "Function tools with reasoning_effort are not supported. Please use /v1/responses."
    streams.replies = [gpt_says("Hi."), gpt_says("Hi."), refusal, gpt_says("Hi.")]
    for name, url in [("azure:gpt-6-astra", ""), ("gpt-6-astra", streams.url), ("azure:ours", "")]:
        session = new_session()
        session.use_model(name, url)
        assert session.ask("hi").text == "Hi."

    azure = "/openai/v1/responses"
    assert streams.paths == [azure, "/responses", "/openai/v1/chat/completions", azure]


def test_a_gateway_without_responses_gets_chat_completions(model, new_session):
    model.refuses = lambda request: "input" in request and fail(404, "Not found")
    model.script("one", "two")
    session = new_session()
    session.use_model("gpt-6-astra", model.url)

    assert [session.ask("hi").text for _ in range(2)] == ["one", "two"]
    assert model.paths == ["/v1/responses", *["/v1/chat/completions"] * 2]


def test_openrouter_by_url_keeps_signatures_caching_and_cost(model, new_session, monkeypatch):
    monkeypatch.setitem(routes.PROVIDER_HOSTS, "127.0.0.1", "openrouter")
    thought = {"type": "reasoning.text", "text": "Hm.", "signature": "signed", "index": 0}
    use = {"index": 0, "id": "c1", "function": {"name": "Look", "arguments": "{}"}}
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10, "cost": 3.0}
    ending = choice("tool_calls", tool_calls=[use]) | {"usage": usage}
    model.script(*[stream(choice(reasoning_details=[thought]), ending)] * 2, call("Look"))
    session = new_session(Look=("none", look))
    session.use_model("anthropic/claude-sonnet-4.6", model.url)
    session.may_pause = True
    turn = session.ask("go")

    assert (turn.status, turn.usage.cost) == ("stopped", 6.0)
    assert model.requests[1]["messages"][-2]["reasoning_details"][0]["signature"] == "signed"
    assert '"ttl": "1h"' in json.dumps(model.requests[1])


@pytest.mark.parametrize(
    ("name", "says"), [("anthropic:claude-sonnet-4-6", claude_says), ("openai:gpt-5.5", gpt_says)]
)
def test_a_stream_that_stops_early_is_not_the_answer(streams, new_session, monkeypatch, name, says):
    provider = name.partition(":")[0]
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "a-made-up-key")
    streams.replies = [list(says("12"))[:3], says("1234")]
    session = new_session()
    session.settings.provider_urls = {provider: streams.url}
    session.use_model(name)

    assert session.ask("Sum it").text == "1234"


@pytest.mark.parametrize("name", ["anthropic:claude-opus-5", "openai:gpt-5.5"])
def test_a_tool_that_is_loaded_later_leaves_the_cached_prefix_alone(
    streams, new_session, monkeypatch, name
):
    provider, query = name.partition(":")[0], '{"query": "WebFetch"}'
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "a-key")
    if provider == "anthropic":
        use = {"type": "tool_use", "id": "t1", "name": "ToolSearch", "input": {}}
        streams.replies = [
            message("tool_use", [use, {"type": "input_json_delta", "partial_json": query}]),
            message("end_turn", [{"type": "text", "text": "Loaded."}]),
        ]
    else:
        use = {"type": "function_call", "id": "fc", "call_id": "c1", "name": "ToolSearch"}
        text = {"type": "message", "id": "msg", "role": "assistant", "content": []}
        streams.replies = [
            response(use | {"arguments": ""}, ("response.function_call_arguments.delta", query)),
            response(text, ("response.output_text.delta", "Loaded.")),
        ]
    session = new_session()
    session.settings.provider_urls = {provider: streams.url}
    session.use_model(name)
    session.ask("fetch")

    before, after = (
        [tool for tool in request["tools"] if not tool.get("defer_loading")]
        for request in streams.requests
    )
    assert before == after
    assert streams.requests[0].get("system") == streams.requests[1].get("system")
    assert '"url"' in json.dumps(streams.requests[1])
    assert '"url"' not in json.dumps(streams.requests[0])
    assert re.search("tool_addition|additional_tools", json.dumps(streams.requests[1]))
