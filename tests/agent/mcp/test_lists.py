"""Lists and framing, against a server that does only what each test tells it."""

import json
import sys

import pytest

from tests.support.mcp_stdio import declare
from tests.support.model import call

SERVER = """
import json, sys
pages, noise, end, modern = json.loads(sys.argv[1])
for line in sys.stdin:
    message = json.loads(line)
    answer = {"result": {"content": [{"type": "text", "text": "called"}]}}
    if "id" not in message:
        continue
    if message["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
        answer = {"result": {"protocolVersion": "2025-11-25", **about}}
    if modern and message["method"] in ("initialize", "subscriptions/listen"):
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    if message["method"] == "server/discover":
        about = {"capabilities": {"tools": {"listChanged": True}}, **modern}
        answer = {"result": {"supportedVersions": ["2026-07-28"], **about}}
    if message["method"] == "tools/list":
        page = pages.pop(0) if len(pages) > 1 else pages[0]
        answer = {"result": page} if page else {"error": {"code": -32602, "message": "Bad cursor"}}
    print(noise.replace("REQUEST", line.strip()), end="")
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), end=end, flush=True)
"""
MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def serve(*pages, noise="", end="\n", modern=None):
    """Each listing gets the next page, and the last one from then on. None refuses the cursor."""
    arguments = ["-I", "-S", "-c", SERVER, json.dumps([pages, noise, end, modern])]
    declare(s={"command": sys.executable, "args": arguments, "timeout": 30_000})


def page(*tools, **fields):
    plain = {"inputSchema": {"type": "object"}}
    return {"tools": [{"name": t, **plain} if isinstance(t, str) else t for t in tools], **fields}


def offered(model):
    return [name.removeprefix("mcp__s__") for name in model.tools() if name.startswith("mcp__")]


@pytest.mark.parametrize(
    "pages",
    [
        [page("a", nextCursor=""), page("b", "c")],
        [page("a", nextCursor="more"), page("b", nextCursor="more"), page("c")],
        [page("a", "b", nextCursor="1"), page(nextCursor="2"), page("b", "c")],
        [page("a", nextCursor="1"), page(page("a")["tools"][0] | {"title": "New"}, "b", "c")],
        [page("a", "b", "c", nextCursor="")],
        [page("old", nextCursor="1"), None, page("a", nextCursor="1"), page("b", "c")],
    ],
    ids=["empty cursor", "one cursor", "overlap", "changed entry", "circle", "expired cursor"],
)
def test_every_page_of_tools_is_read(session, pages):
    serve(*pages)
    assert list(session.mcp.tools_of("s")) == ["a", "b", "c"]


def test_a_faulty_tool_or_one_for_an_app_leaves_the_others_alone(model, session):
    untyped = {"name": "untyped", "inputSchema": {"properties": {"n": {"type": "integer"}}}}
    broken = {"name": "broken", "inputSchema": {"type": "string"}}
    for_app = page("for_app")["tools"][0] | {"_meta": {"ui": {"visibility": ["app"]}}}
    for_both = for_app | {"name": "both", "_meta": {"ui": {"visibility": ["model", "app"]}}}
    serve(page(untyped, broken, {"name": "bare"}, for_app, for_both))
    model.script([call("mcp__s__untyped", n=1), call("mcp__s__for_app")], "done")
    session.ask("go")

    assert offered(model) == ["untyped", "bare", "both"]
    assert ["called" in result for result in model.results()] == [True, False]
    assert "broken of the MCP server s is left out" in session.frontend.notices[0]


def test_a_list_that_has_outlived_its_time_is_read_again_for_the_next_turn(model, session):
    serve(page("first", ttlMs=0), page("second", ttlMs=3_600_000), page("third"))
    session.mcp.tools_of("s")
    model.script("one", "two")
    for prompt in ("one", "two"):
        session.ask(prompt)
        assert offered(model) == ["second"]


@pytest.mark.parametrize("noise", ["Working {50%}... ", '{"level": "info"}', "Got REQUEST"])
def test_text_that_is_printed_with_no_newline_hides_no_answer(session, noise):
    serve(page("work"), noise=noise)
    assert session.mcp["s"].work() == "called"


@pytest.mark.parametrize("end", ["", " Done, 100% {é}"])
def test_an_answer_with_no_newline_is_used(session, end):
    serve(page("work"), end=end)
    assert [session.mcp["s"].work() for _ in range(2)] == ["called"] * 2


def test_a_current_server_that_refuses_a_subscription_is_listed_again(model, session):
    spaced = {"type": "object", "properties": {"a": {"type": "string", "x-mcp-header": "A b"}}}
    faulty = {"name": "spaced", "inputSchema": spaced}
    serve(page("first", **MODERN), page("second", faulty, **MODERN), modern=MODERN)
    session.mcp.tools_of("s")
    model.script("one", "two")
    for prompt in ("one", "two"):
        session.ask(prompt)

    assert offered(model) == ["second"]
    assert "spaced of the MCP server s is left out" in session.frontend.notices[0]
