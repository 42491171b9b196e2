import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.market import Files
from tests.support.remotes import notes
from tests.support.repositories import marketplace, write_tree


def states(market):
    return {one.id: (one.enabled, one.trusted) for one in market.plugins(installed=True)}


def test_claudes_sources_and_installs_are_brought_over_untrusted(market, upstream, home, tmp_path):
    folder = write_tree(tmp_path / "own", marketplace("own", {"mine": notes()}))
    user, project = [{"scope": "user"}], [{"scope": "project"}]
    installs = {"guard@tools": user, "notes@tools": user, "mine@own": project, "x@web": user}
    files = {
        "plugins/known_marketplaces.json": {
            "tools": {"source": {"source": "git", "url": upstream.url, "ref": "main"}},
            "own": {"source": {"source": "directory", "path": str(folder)}},
            "web": {"source": {"source": "url", "url": "https://example.invalid/m.json"}},
        },
        "plugins/installed_plugins.json": {"version": 2, "plugins": installs},
        "settings.json": {"enabledPlugins": {"guard@tools": True, "notes@tools": False}},
    }
    theirs = Files(write_tree(home / ".claude", files))
    before = theirs.fingerprint()
    outcomes = market.import_from("claude")
    assert [one.id for one in outcomes if one.status == "failed"] == ["web", "x@web"]
    assert states(market) == {
        "guard@tools": (True, False),
        "notes@tools": (False, False),
        "mine@own": (False, False),
    }
    assert {one.status for one in market.import_from("claude")} == {"unchanged", "failed"}
    assert theirs.fingerprint() == before


def test_the_dsh_markets_ids_are_matched_to_ours(market, upstream, home):
    upstream.change("notes", {".claude-plugin/plugin.json": {"name": "my.notes"}})
    state = {
        "version": 1,
        "sources": [{"id": "theirs", "url": upstream.url, "branch": "main"}],
        "installed": {"theirs/my-notes": {"enabled": True}, "theirs/guard": {"enabled": False}},
    }
    write_tree(home, {".dsh/agent-plugins/state.json": state})
    market.import_from("dsh")
    assert states(market) == {"notes@tools": (True, False), "guard@tools": (False, False)}


def test_files_that_are_missing_or_in_another_form_are_reported(market, home):
    with pytest.raises(DshError, match="does not exist"):
        market.import_from("claude")
    write_tree(home, {".dsh/agent-plugins/state.json": {"sources": [1]}})
    with pytest.raises(DshError, match="in an unknown format"):
        market.import_from("dsh")


def test_a_disabled_plugin_stays_disabled_though_another_depends_on_it(market, upstream, home):
    manifest = {"name": "notes", "dependencies": ["guard"]}
    upstream.change("notes", {".claude-plugin/plugin.json": manifest})
    state = {
        "sources": [{"id": "theirs", "url": upstream.url}],
        "installed": {"theirs/notes": {"enabled": False}, "theirs/guard": {"enabled": False}},
    }
    write_tree(home, {".dsh/agent-plugins/state.json": state})
    market.import_from("dsh")
    assert states(market) == {"notes@tools": (False, False), "guard@tools": (False, False)}
