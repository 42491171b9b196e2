"""OAuth, with a client that follows redirects in place of the browser."""

import json
import re
import socket
import stat

import httpx2
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.connectors import deliver_callback
from tests.support.internals.system import redact
from tests.support.mcp_remote import Remote
from tests.support.mcp_stdio import declare
from tests.support.processes import until
from tests.support.repositories import write_tree


@pytest.fixture
def remote(session):
    with Remote(oauth=True) as running:
        declare(db={"url": f"{running.url}/mcp"})
        yield running
        session.close()


@pytest.fixture
def log_in(dsh):
    """Runs `mcp login db` with a user who follows the link."""

    def follow(blocks):
        for link in re.findall(r"http://\S+/authorize\S+", blocks[0].text):
            httpx2.get(link, follow_redirects=True).raise_for_status()

    def log_in(*options):
        dsh.context.show = follow
        return dsh("mcp", "login", "db", *options)

    return log_in


def approve(link):
    """The address that the browser is sent to."""
    return httpx2.get(link).headers["location"]


def test_nothing_logs_in_unasked_and_the_server_is_then_left_alone(new_session, remote, model):
    model.script("One.", "Two.", "Three.")
    session = new_session()
    session.ask("One")
    visits = list(remote.authority.visits)
    session.ask("Two")
    new_session().ask("Three")

    assert session.frontend.notices == [
        "The MCP server db needs a login.\nRun `%dsh mcp login db`."
    ]
    assert remote.authority.visits == visits == ["/mcp"]


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
def test_a_login_serves_this_kernel_and_the_next(new_session, remote, log_in, path):
    declare(db={"url": remote.url + path, "type": "sse" if path == "/sse" else "http"})

    assert log_in().data["state"] == "connected"
    with new_session() as later:
        assert later.mcp["db"].add(a=2, b=40) == 42


def test_a_running_kernel_sees_a_login_made_elsewhere(new_session, remote, log_in, model):
    model.script("One.", "Two.")
    running = new_session()
    running.ask("One")
    log_in()
    running.ask("Two")

    assert "mcp__db__add" in model.tools()


def test_tokens_are_private_masked_and_sent_to_no_other_server(session, remote, log_in, home):
    log_in()
    (token,) = remote.authority.access
    holders = [p for p in home.rglob("*") if p.is_file() and token.encode() in p.read_bytes()]

    assert [stat.S_IMODE(path.stat().st_mode) for path in holders] == [0o600]
    assert redact(token) == "[redacted]"
    with Remote() as stranger:
        declare(stranger={"url": f"{stranger.url}/mcp"})
        session.mcp["stranger"].add(a=1, b=1)
        session.close()
    assert token not in json.dumps(stranger.headers)


def test_an_expired_token_is_refreshed_and_a_revoked_one_needs_a_login(session, remote, log_in):
    log_in()
    remote.authority.access.clear()

    assert session.mcp["db"].add(a=1, b=1) == 2
    assert remote.authority.grants[-1]["grant_type"] == "refresh_token"
    remote.authority.access.clear()
    remote.authority.refresh.clear()
    with pytest.raises(DshError, match="needs a login"):
        session.mcp["db"].add(a=1, b=1)
    log_in()
    assert session.mcp["db"].add(a=1, b=1) == 2


def test_a_call_that_needs_more_scope_names_the_login_that_grants_it(session, remote, log_in):
    log_in()
    remote.authority.needed_scope = "write"

    with pytest.raises(DshError, match="mcp login db --scope write"):
        session.mcp["db"].add(a=1, b=1)
    log_in("--scope", "write")
    assert session.mcp["db"].add(a=1, b=1) == 2


def test_under_jupyterhub_the_address_is_asked_for(dsh, remote, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/a/")
    shown = []
    dsh.context.show = shown.extend
    dsh.context.ask = lambda form: {"address": approve(shown[0].text.split()[-1])}

    assert dsh("mcp", "login", "db").data["state"] == "connected"


def test_the_address_may_be_given_to_another_process(new_session, dsh, remote):
    link = dsh("mcp", "login", "db", "--no-wait").data["url"]
    with pytest.raises(DshError, match="unknown or expired"):
        dsh("mcp", "login", "db", "--callback", "http://127.0.0.1/callback?code=1&state=wrong")

    with new_session() as dsh.context.session:
        assert not dsh("mcp", "login", "db", "--callback", approve(link)).failed


def test_the_jupyter_server_may_take_the_redirect(dsh, remote):
    route = "https://hub.invalid/user/a/dsh/oauth/{issuer_hash}/callback"
    link = dsh("mcp", "login", "db", "--no-wait", "--redirect-uri", route).data["url"]

    assert dsh("mcp").data[0]["state"] == "logging in"
    assert not deliver_callback(f"{route}?code=1&state=wrong")
    assert deliver_callback(approve(link))
    until(lambda: dsh("mcp", "--no-start").data[0]["state"] == "connected")


def test_a_client_registered_beforehand_uses_its_own_port(dsh, remote, log_in):
    remote.authority.registers = False
    with pytest.raises(DshError, match="declare its `clientId`"):
        log_in()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    declare(db={"url": f"{remote.url}/mcp", "oauth": {"clientId": "ours", "callbackPort": port}})

    assert not log_in().failed
    grant = remote.authority.grants[-1]
    assert (grant["client_id"], grant["redirect_uri"]) == (
        "ours",
        f"http://localhost:{port}/callback",
    )


def test_a_login_that_is_denied_or_abandoned_says_so(session, dsh, remote, log_in):
    remote.authority.denies = True
    assert "access_denied" in log_in().data["cause"]

    session.mcp.pool.settings.login_timeout = 0.1
    dsh.context.show = lambda blocks: None
    report = dsh("mcp", "login", "db")
    assert report.failed
    assert "within 0.1 s" in report.data["cause"]


def test_logging_out_forgets_the_tokens(session, dsh, remote, log_in, home):
    log_in()
    dsh("mcp", "logout", "db")

    assert (
        next(iter(remote.authority.access))
        not in (home / ".dsh/market/mcp/tokens.json").read_text()
    )
    assert dsh("mcp").data[0]["state"] == "needs login"


def test_a_token_file_that_does_not_parse_is_named_and_kept(dsh, remote, home):
    write_tree(home, {".dsh/market/mcp/tokens.json": "{"})

    assert "tokens.json could not be read" in dsh("mcp").data[0]["cause"]
    assert (home / ".dsh/market/mcp/tokens.json").read_text() == "{"


def test_two_servers_may_know_their_clients_by_one_id(session, dsh, remote):
    with Remote(oauth=True) as second:
        servers = {"first": remote, "second": second}
        oauth = {"clientId": "jupyter"}
        declare(**{name: {"url": f"{at.url}/mcp", "oauth": oauth} for name, at in servers.items()})
        for name, server in servers.items():
            server.authority.registers = False
            link = dsh("mcp", "login", name, "--no-wait").data["url"]
            assert not dsh("mcp", "login", name, "--callback", approve(link)).failed
        dsh("mcp", "logout", "first")
        second.authority.access.clear()

        assert not dsh("mcp", "restart", "second").failed
        session.close()
