"""Providers with a client library of their own get the same network and the same repairs."""

import json
import struct
import zlib

import pytest

from jupyter_dsh_market import DshError
from tests.agent.core.test_servers import double, piece
from tests.agent.models.test_streams import CALL, events
from tests.support.model import Scripted, ScriptedModel, choice, raw
from tests.support.network import HOST

PROVIDERS = {
    "mistral:mistral-large-latest": ("mistralai", {"MISTRAL_API_KEY": "a-made-up-key"}),
    "groq:llama-3.3-70b-versatile": ("groq", {"GROQ_API_KEY": "a-made-up-key"}),
    "google:gemini-3.5-flash-lite": ("google.genai", {"GOOGLE_API_KEY": "a-made-up-key"}),
    "bedrock:us.anthropic.claude-sonnet-4-6": (
        "boto3",
        {
            "AWS_ACCESS_KEY_ID": "made-up-for-this-test",
            "AWS_SECRET_ACCESS_KEY": "made-up-for-this-test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        },
    ),
    "xai:grok-4": ("openai", {"XAI_API_KEY": "a-made-up-key"}),
    "huggingface:Qwen/Qwen3-32B": ("openai", {"HF_TOKEN": "a-made-up-key"}),
}
MISTRAL, GROQ, GOOGLE, BEDROCK, *_ = PROVIDERS


class AnyProtocol(ScriptedModel):
    """Sends each scripted body as it is, whatever the request."""

    def answer(self, body, headers):
        self.requests.append(json.loads(body))
        self.headers.append(headers)
        reply = self._replies.popleft()
        return reply() if callable(reply) else reply


def aws_event(kind, fields):
    named = {":message-type": "event", ":event-type": kind}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in named.items()
    )
    payload = json.dumps(fields).encode()
    start = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    event = start + struct.pack(">I", zlib.crc32(start)) + headers + payload
    return event + struct.pack(">I", zlib.crc32(event))


def says(name, text, is_whole=True):
    if name == GOOGLE:
        candidate = {"content": {"role": "model", "parts": [{"text": text}]}}
        return raw(
            events({"candidates": [candidate | ({"finishReason": "STOP"} if is_whole else {})]})
        )
    if name != BEDROCK:
        return raw(events(choice("stop" if is_whole else None, content=text)))
    body = aws_event("messageStart", {"role": "assistant"})
    body += aws_event("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": text}})
    body += aws_event("messageStop", {"stopReason": "end_turn"}) if is_whole else b""
    return Scripted(headers={"Content-Type": "application/vnd.amazon.eventstream"}, body=body)


@pytest.fixture
def server(tls):
    with AnyProtocol(tls[0]) as running:
        yield running


@pytest.fixture
def session(name, server, proxy, tls, new_session, monkeypatch):
    """A session whose provider is behind a SOCKS proxy, and has a company's certificate."""
    library, variables = PROVIDERS[name]
    pytest.importorskip(library)
    network = {"ALL_PROXY": f"socks5://{proxy.address}", "CURL_CA_BUNDLE": tls[1]}
    for variable, value in (variables | network).items():
        monkeypatch.setenv(variable, value)
    session = new_session(Double=("none", double))
    session.settings.provider_urls = {name.partition(":")[0]: f"https://{HOST}:{server.port}"}
    session.use_model(name)
    return session


@pytest.mark.parametrize("name", PROVIDERS)
def test_replies_are_repaired_and_causes_are_shown(name, server, session, monkeypatch):
    written = says(name, f"<tool_call>{CALL}</tool_call>")
    server.script(written, says(name, "It is", is_whole=False), says(name, "It is 2."))
    turn = session.ask("Double 1")
    assert (turn.text, [step.result.text for step in turn.steps]) == ("It is 2.", ["2"])

    for reply, cause in [
        (raw({"error": {"message": "No such deployment"}}), "failed: No such deployment"),
        (raw("<html>Sign in to the proxy</html>", kind="text/html"), "Sign in to the proxy"),
        (raw({"message": "Bad field", "error": {"message": "Bad field"}}, 400), "400.*Bad field"),
    ]:
        server.forget()
        server.script(reply)
        with pytest.raises(DshError, match=cause):
            session.ask("again")
        assert len(server.requests) == 1

    monkeypatch.delenv("CURL_CA_BUNDLE")
    session.frontend.events.clear()
    with pytest.raises(DshError, match=r"(?s)self.signed certificate.*REQUESTS_CA_BUNDLE"):
        session.ask("again")
    assert session.frontend.notices == []


@pytest.mark.parametrize("name", [MISTRAL, GROQ])
def test_irregular_chunks_are_understood(name, server, session):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Let me see."}]}
    pieces = piece('{"n": 1}'), piece('{"n":'), piece("2}", name=None, index=None)
    calls = events(choice(content=[thinking]), "null", *pieces, choice("eos"))
    server.script(raw(calls), says(name, "Done."))

    assert [step.result.text for step in session.ask("Double 1 and 2").steps] == ["2", "4"]
    assert name == GROQ or "Let me see." in json.dumps(server.requests[1])


@pytest.mark.parametrize("name", [GROQ])
def test_a_call_that_groq_rejects_reaches_our_own_checks(name, server, session):
    error = {"message": "Failed", "type": "invalid_request_error", "code": "tool_use_failed"}
    failure = events({"error": error | {"failed_generation": CALL}})
    server.script(raw(f"{events(choice(content=''))}event: error\n{failure}"), says(name, "Two."))

    assert [step.result.text for step in session.ask("Double 1").steps] == ["2"]


@pytest.mark.parametrize("name", [BEDROCK])
def test_bedrock_keeps_its_own_certificates_and_our_timeout(server, session, monkeypatch, tls):
    monkeypatch.delenv("CURL_CA_BUNDLE")
    monkeypatch.setenv("AWS_CA_BUNDLE", tls[1])
    server.script(lambda: server.closing.wait() and raw(""))
    session.settings.timeout, session.settings.retries = 1, 0
    with pytest.raises(DshError, match=r"(?i)time"):
        session.ask("hi")

    [headers] = server.headers
    assert headers["Authorization"].startswith("AWS4-HMAC-SHA256")
