"""Trust that release 0.1.0 gave covers only what that release showed."""

import json

import pytest
from msgspec import convert

from jupyter_dsh_market import Market
from tests.market.test_remote_entries import zipped
from tests.support.internals.market import Pin
from tests.support.remotes import Upstream, guard

SERVERS = {"mcpServers": {"db": {"command": "./serve"}}}
GEMINI = {"gemini-extension.json": SERVERS}
BUNDLE = {
    ".claude-plugin/plugin.json": {"name": "kit", "mcpServers": "./db.mcpb"},
    "db.mcpb": zipped({"manifest.json": '{"server": {"mcp_config": {"command": "./serve"}}}'}),
}
NPM = {"package.json": {"dependencies": {"greeter": "1.0.0"}}, "package-lock.json": "{}"}


@pytest.fixture
def store(home):
    return home / ".dsh/market"


@pytest.fixture
def upgraded(store, tmp_path):
    """Installs a plugin with a hook, and trusts it as 0.1.0 did: by its content alone."""

    def upgraded(files):
        upstream = Upstream(tmp_path / "tools", "tools", {"kit": guard() | files})
        market = Market()
        market.add_source(upstream.url)
        market.install("kit")
        state = json.loads((store / "state.json").read_bytes())
        state["trust"] = {"kit@tools": [convert(state["installs"]["kit@tools"], Pin).content_id]}
        (store / "state.json").write_text(json.dumps(state))
        return Market()

    return upgraded


@pytest.mark.parametrize("files", [GEMINI, BUNDLE, NPM], ids=["gemini", "bundle", "npm"])
def test_what_it_did_not_show_waits_for_trust(upgraded, store, files):
    market = upgraded(files)
    market.install("kit")
    loadout = market.loadout()
    assert not market.trust_request("kit").trusted
    assert [*loadout.mcp_servers, *loadout.hooks] == []
    assert not (store / "prepared").exists()
    assert "kit@tools are off" in loadout.diagnostics[0].message


def test_trusting_again_shows_and_starts_the_server(upgraded):
    market = upgraded(GEMINI)
    assert "MCP server db: runs ./serve" in market.trust_request("kit").lines
    market.trust("kit")
    loadout = market.loadout()
    assert (list(loadout.mcp_servers), len(loadout.hooks)) == (["kit:db"], 1)


def test_it_holds_where_gemini_only_repeats_the_servers_that_were_shown(upgraded):
    loadout = upgraded(GEMINI | {".mcp.json": SERVERS}).loadout()
    assert (list(loadout.mcp_servers), len(loadout.hooks)) == (["kit:db"], 1)
