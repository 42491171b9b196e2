"""Anthropic's and OpenAI's own protocols, against scripted streams of their events."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.internals.agent import Result


async def look(call):
    return Result("a view")


@pytest.fixture
def streams():
    """Serves each list of events in `.replies` in turn, and keeps `.requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in server.replies.pop(0):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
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


def response(item, *deltas):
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
