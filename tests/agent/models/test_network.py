"""Proxies, certificates and base URLs. Every server and proxy here is the test's own."""

import pytest

from jupyter_dsh_market import DshError
from tests.agent.mcp.test_remote import TRANSPORTS, address
from tests.support.internals.commands import Context, execute
from tests.support.mcp_remote import Remote
from tests.support.mcp_stdio import declare
from tests.support.model import ScriptedModel, call, raw
from tests.support.network import HOST


def connection_check():
    return next(
        each for each in execute(["doctor"], Context()).data if each["check"] == "connection"
    )


def test_a_socks_proxy_carries_all_but_local_requests(model, proxy, new_session, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    model.script("direct", "proxied")
    assert (new_session().ask("hi").text, proxy.ports) == ("direct", [])

    monkeypatch.setenv("DSH_BASE_URL", f"http://{HOST}:{model.port}/v1")
    assert new_session().ask("hi").text == "proxied"
    proxy.ports.clear()
    assert (connection_check()["status"], proxy.ports) == ("ok", [model.port])

    monkeypatch.setenv("ALL_PROXY", f"socks4://ann:hunter22@{proxy.address}")
    check = connection_check()
    assert (check["status"], check["detail"]) == ("error", "The proxy in ALL_PROXY cannot be used.")


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_mcp_hooks_and_web_fetch_go_through_the_proxy(
    model, proxy, tls, install, new_session, monkeypatch, scheme
):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", tls[1])
    with Remote() as remote, ScriptedModel(tls[0]) as site:
        url = f"https://{HOST}:{site.port}"
        site.pages["/page"] = "The page inside"
        context = {"hookEventName": "UserPromptSubmit", "additionalContext": "The hook inside"}
        site.answer = lambda *_: raw({"hookSpecificOutput": context})
        hooks = {"UserPromptSubmit": [{"hooks": [{"type": "http", "url": f"{url}/hook"}]}]}
        install("policy", {"hooks/hooks.json": {"hooks": hooks}})
        remote.url = f"http://{HOST}:{remote.port}"
        declare(**{kind: address(remote, kind) for kind in TRANSPORTS})
        model.script(call("WebFetch", url=f"{url}/page"), "done")
        with new_session("once") as session:
            session.ask("fetch")
            assert [session.mcp[kind].add(a=1, b=2) for kind in TRANSPORTS] == [3, 3, 3]

    assert "The page inside" in model.results()[0]
    assert "The hook inside" in model.sent()
    assert set(proxy.ports) == {remote.port, site.port}


def test_an_unknown_certificate_is_named_at_once_and_a_bundle_fixes_it(
    new_session, monkeypatch, tls
):
    context, certificate = tls
    with ScriptedModel(context) as model:
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        session = new_session()
        with pytest.raises(DshError, match=r"(?s)self.signed certificate.*REQUESTS_CA_BUNDLE"):
            session.ask("hi")
        assert session.frontend.notices == []
        assert "certificate verify failed" in connection_check()["detail"]

        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificate)
        model.script("hello")
        assert session.ask("hi").text == "hello"


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_base_url_keeps_its_query(model, new_session, monkeypatch, ending):
    monkeypatch.setenv("DSH_BASE_URL", f"{model.url}{ending}?api-version=2026-01-01")
    model.script("hello")
    new_session().ask("hi")

    assert model.paths == ["/v1/chat/completions?api-version=2026-01-01"]
