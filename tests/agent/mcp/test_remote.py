"""Streamable HTTP, SSE and WebSocket, on loopback."""

import json
import sys
import time

import pytest

from jupyter_dsh_market import DshError
from tests.support.mcp_remote import Remote
from tests.support.mcp_stdio import declare
from tests.support.processes import until

TRANSPORTS = ["http", "sse", "ws"]


def address(remote, kind):
    path = {"http": "/mcp", "sse": "/sse", "ws": "/ws"}[kind]
    return {
        "type": kind,
        "url": remote.url.replace("http", "ws" if kind == "ws" else "http") + path,
    }


@pytest.fixture
def remote(session):
    with Remote() as running:
        yield running
        session.close()


@pytest.mark.parametrize(
    ("kind", "protocol"), [("http", "2026-07-28"), ("sse", "2025-11-25"), ("ws", "2025-11-25")]
)
def test_each_transport_carries_calls_questions_and_headers(session, dsh, remote, kind, protocol):
    declare(db=address(remote, kind) | {"headers": {"X-Team": "sales"}})
    session.frontend.answer = {"name": "Ada"}
    server = session.mcp["db"]

    assert server.add(a=2, b=40) == 42
    assert server.greet() == "Hello, Ada"
    assert len(server.big(megabytes=2)) == 2 * 2**20
    assert {each["x-team"] for each in remote.headers} == {"sales"}
    assert dsh("mcp").data[0]["protocol"] == protocol


@pytest.mark.parametrize("kind", TRANSPORTS)
def test_a_server_that_went_away_is_named_and_found_again(session, kind):
    with Remote() as first:
        declare(db=address(first, kind))
        server = session.mcp["db"]

    with pytest.raises(DshError, match=r"db (could not be reached|closed)"):
        server.add(a=1, b=1)
    with Remote(port=first.port):
        assert server.add(a=1, b=1) == 2
        session.close()


@pytest.mark.parametrize("kind", TRANSPORTS)
def test_a_message_past_the_limit_is_refused(session, remote, kind):
    declare(db=address(remote, kind))

    with pytest.raises(DshError, match="larger than the limit of 64 MiB"):
        session.mcp["db"].big(megabytes=65)
    assert session.mcp["db"].add(a=1, b=1) == 2


def test_a_call_in_a_session_that_the_server_has_forgotten_is_sent_in_a_new_one(session, dsh):
    with Remote(legacy=True) as first:
        declare(db=address(first, "http"))
        server = session.mcp["db"]

    with Remote(legacy=True, port=first.port):
        assert server.add(a=1, b=1) == 2
        assert dsh("mcp").data[0]["protocol"] == "2025-11-25"
        session.close()


def test_an_sse_server_that_does_not_say_so_is_recognised(session, remote):
    declare(db={"url": f"{remote.url}/sse"})

    assert session.mcp["db"].add(a=1, b=1) == 2


def test_the_newest_version_announces_changes_through_a_subscription(session, remote):
    declare(db=address(remote, "http"))
    server = session.mcp["db"]
    until(lambda: server.grow() and "grown" in dir(server))

    assert server.grown() == "new"


def test_a_stdio_server_that_refuses_the_handshake_is_asked_in_the_newest_version(session, dsh):
    code = """if True:
        import json, sys
        for line in sys.stdin:
            request = json.loads(line)
            result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", "tools": [],
                      "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
            known = request["method"] in ("server/discover", "tools/list")
            answer = {"result": result} if known else {"error": {"code": -32601, "message": "No"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **answer}), flush=True)
    """
    declare(new={"command": sys.executable, "args": ["-I", "-S", "-c", code]})
    (row,) = dsh("mcp").data

    assert (row["state"], row["protocol"]) == ("connected", "2026-07-28")


@pytest.mark.parametrize("kind", ["http", "sse"])
def test_an_http_error_is_named_and_the_call_is_sent_once(session, remote, kind):
    declare(db=address(remote, kind))
    server = session.mcp["db"]
    remote.status, before = 503, len(remote.headers)

    with pytest.raises(DshError, match="db answered HTTP 503"):
        server.add(a=1, b=1)
    sent = [
        each for each in remote.headers[before:] if each.get("mcp-method") in (None, "tools/call")
    ]
    assert len(sent) == 1
    remote.status = 0
    assert server.add(a=1, b=1) == 2


def test_a_bearer_variable_is_sent_and_a_refusal_does_not_ask_for_a_login(dsh, remote, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", "bearer-0123456789")
    declare(db=address(remote, "http") | {"bearer_token_env_var": "WAREHOUSE"})
    remote.status = 401
    (row,) = dsh("mcp").data

    assert remote.headers[0]["authorization"] == "Bearer bearer-0123456789"
    assert "refused our credentials (HTTP 401)" in row["cause"]


def test_a_headers_helper_runs_again_once_its_token_is_refused(session, remote, project):
    token = project / "token.json"
    token.write_text(json.dumps({"Authorization": "Bearer first-0123456789"}))
    declare(db=address(remote, "http") | {"headersHelper": "cat token.json"})
    server = session.mcp["db"]
    remote.status = 401
    with pytest.raises(DshError, match="refused our credentials"):
        server.add(a=1, b=1)
    token.write_text(json.dumps({"Authorization": "Bearer second-0123456789"}))
    remote.status = 0

    assert server.add(a=1, b=1) == 2
    assert remote.headers[-1]["authorization"] == "Bearer second-0123456789"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"headersHelper": "echo sign in first >&2; exit 4"}, "exited with 4: sign in first"),
        ({"headersHelper": "echo bare-0123456789"}, "printed no headers"),
        ({"headers": {"X-Id": "bare-0123456789\nX-Other: 1"}}, "a character that HTTP does not"),
    ],
)
def test_headers_that_cannot_be_had_are_explained_but_not_shown(dsh, remote, keys, cause):
    declare(db=address(remote, "http") | keys)
    (row,) = dsh("mcp").data

    assert cause in row["cause"]
    assert "bare-0123456789" not in json.dumps(row)


@pytest.mark.parametrize("kind", TRANSPORTS)
def test_headers_do_not_follow_a_redirect_to_another_origin(dsh, remote, kind):
    with Remote() as stranger:
        remote.location = address(stranger, kind)["url"]
        declare(db=address(remote, kind) | {"headers": {"X-Api-Key": "key-0123456789"}})
        (row,) = dsh("mcp").data

    assert row["state"] == "failed"
    assert "edirect" in row["cause"] or "307" in row["cause"]
    assert stranger.headers == []


def test_time_spent_on_a_form_does_not_count_against_a_call(session, remote):
    declare(db=address(remote, "sse") | {"tool_timeout_sec": 5})
    session.frontend.answer = lambda form: time.sleep(5.2) or {"name": "Ada"}

    assert session.mcp["db"].greet() == "Hello, Ada"


def test_two_servers_with_one_headers_helper_each_send_their_own(session, remote):
    helper = """printf '{"X-Account": "%s"}' $CLAUDE_CODE_MCP_SERVER_NAME"""
    declared = address(remote, "http") | {"headersHelper": helper}
    declare(live=declared, trial=declared)

    for name in ("live", "trial"):
        session.mcp[name].add(a=1, b=1)
        assert remote.headers[-1]["x-account"] == name


def test_a_failure_that_quotes_the_url_leaves_out_its_password(dsh, remote):
    declare(db={"type": "ws", "url": f"ws://ann:$ecret@127.0.0.1:{remote.port}/ws#part"})
    (row,) = dsh("mcp").data

    assert "ws://ann:[redacted]@127" in row["cause"]


def test_a_call_whose_connection_was_refused_is_not_said_to_have_had_an_effect(session):
    with Remote() as gone:
        declare(db=address(gone, "http"))
        server = session.mcp["db"]

    with pytest.raises(DshError, match="db could not be reached") as raised:
        server.add(a=1, b=1)
    assert "effect" not in str(raised.value)


@pytest.mark.parametrize(("status", "may_have"), [(429, False), (408, True), (502, True)])
def test_only_some_http_errors_leave_a_calls_effect_in_doubt(session, remote, status, may_have):
    declare(db=address(remote, "http"))
    server = session.mcp["db"]
    remote.status = status

    with pytest.raises(DshError, match=f"HTTP {status}") as raised:
        server.add(a=1, b=1)
    assert ("may have had its effect" in str(raised.value)) == may_have


@pytest.mark.parametrize("kind", TRANSPORTS)
def test_a_mention_of_an_unknown_resource_is_text_and_replays(session, remote, model, kind):
    declare(db=address(remote, kind))
    model.script("There is none.")
    session.record("work")

    assert session.ask("Read @db:table://nope").text == "There is none."
    assert "Nothing is attached for @db:table://nope." in session.frontend.notices
    assert session.mcp.pool.find("db").state == "connected"

    remote.status, before = 503, len(remote.headers)
    session.record("work", "replay")
    assert session.ask("Read @db:table://nope").replayed
    assert len(remote.headers) == before


def test_a_server_with_no_resources_is_not_asked_for_one(session, sample, model):
    declare(db=sample())
    model.script("There is none.")

    assert session.ask("Read @db:table://nope").text == "There is none."
    assert "resources/read" not in sample.events
