"""A source's id is each user's own, so a lock's pins go by their repository."""

import json

import pytest
from traitlets.config import Config

from jupyter_dsh_market import DshError, Market
from tests.support.internals.market import same_repository
from tests.support.remotes import Upstream, catalog, guard, notes
from tests.support.repositories import commit, git, marketplace


@pytest.fixture
def pins(project):
    return lambda: json.loads((project / "dsh.lock").read_text())["plugins"]


@pytest.fixture
def namesake(tmp_path):
    plugins = {"notes": notes("Unrelated."), "extra": notes("Unrelated.")}
    return Upstream(tmp_path / "namesake", "tools", plugins)


@pytest.fixture
def second(market, namesake, upstream, move_home):
    """The lock says tools-2 for the repository that this colleague has as tools."""
    market.add_source(namesake.url)
    market.add_source(upstream.url)
    market.install("notes@tools-2", "guard", project=True)
    move_home()
    market.add_source(upstream.url)
    market.sync()
    return upstream


def test_an_unrelated_source_of_the_same_id_moves_no_pin(market, tools, namesake, move_home, pins):
    market.install("notes", project=True)
    before = pins()
    move_home()
    market.add_source(namesake.url)
    market.sync()
    assert not market.info("notes").update_available
    [update] = market.update(project=True, trust=True)
    assert (update.status, pins()) == ("failed", before)
    assert f"`source add {tools.url}`" in update.message


def test_a_pin_and_its_new_dependency_come_from_its_repository_under_any_id(
    market, tools, namesake, move_home, pins
):
    market.install("notes", project=True)
    needy = {".claude-plugin/plugin.json": {"name": "notes", "dependencies": ["extra"]}}
    tools.commit(marketplace("tools", {"notes": needy, "extra": notes()}))
    move_home()
    market.add_source(namesake.url)
    market.add_source(tools.url)
    market.sync()
    assert market.info("notes").update_available
    assert market.update(project=True)[0].status == "updated"
    assert {id: (pin["url"], pin["commit"]) for id, pin in pins().items()} == dict.fromkeys(
        ("extra@tools-2", "notes@tools"), (tools.url, tools.head)
    )


@pytest.mark.parametrize("name", ["notes", "notes@tools"])
def test_a_plugin_that_the_lock_has_under_another_id_is_loaded_and_pinned_once(
    market, second, pins, written, name
):
    second.change("notes", notes("Later."))
    market.refresh()
    for project in (True, False, True):
        assert [one.id for one in market.install(name, project=project)] == ["notes@tools-2"]
    market.lock()
    assert list(pins()) == ["guard@tools-2", "notes@tools-2"]
    assert (written(), market.loadout().shadowed) == ("Take notes.", ())
    assert [one.id for one in market.search("notes")] == ["notes@tools-2"]
    assert market.update(name)[0].status == "current"
    market.update(name, project=True)
    assert written() == "Later."
    assert market.uninstall(name) == ["notes@tools"]


def test_trust_switches_and_the_users_guard_hold_under_the_locks_id(market, second):
    def hooks():
        return [hook.component.command for hook in market.loadout().hooks]

    market.install("guard", trust=True)
    assert (hooks(), market.loadout().diagnostics) == (["./guard.sh"], ())
    second.change("guard", guard("./new.sh"))
    market.update("guard", trust=True)
    assert hooks() == ["./guard.sh"]
    market.untrust("guard")
    assert hooks() == []
    market.uninstall("guard")
    market.install("guard", trust=True)
    assert hooks() == ["./new.sh"]
    market.disable("guard@tools")
    assert hooks() == []


def test_the_administrators_plugin_wins_under_any_id(second, pins):
    market = Market(config=Config(MarketSettings={"plugins": ["notes@tools"]}))
    assert sorted(market.installed()) == ["guard@tools-2", "notes@tools"]
    assert "administrator" in market.sync()[1].message
    market.lock()
    assert list(pins()) == ["guard@tools-2", "notes@tools-2"]


def test_a_pin_follows_a_source_that_the_user_edited_and_says_so(market, tools, namesake, pins):
    market.install("notes", project=True)
    market.edit_source("tools", url=namesake.url)
    [update] = market.update(project=True)
    assert update.message == f"It now comes from {namesake.url}."
    assert pins()["notes@tools"]["url"] == namesake.url


def test_an_entry_that_lies_elsewhere_follows_its_marketplace(
    market, tmp_path, move_home, pins, written
):
    def list_at(name):
        commit(tmp_path / name, notes(name))
        source = {"source": "url", "url": (tmp_path / name).as_uri()}
        commit(tmp_path / "list", catalog("list", {"name": "notes", "source": source}))

    list_at("one")
    url = market.add_source((tmp_path / "list").as_uri()).url
    market.install("notes", project=True)
    list_at("two")
    move_home()
    assert f"`source add {url}`" in market.update(project=True)[0].message
    market.add_source(url)
    assert "It now comes from" in market.update(project=True)[0].message
    assert (written(), pins()["notes@list"]["source"]) == ("two", url)


def test_two_refs_of_one_plugin_are_not_both_locked(market, tools):
    git(tools.root, "branch", "stable")
    market.add_source(tools.url, "stable")
    market.install("notes@tools", "notes@tools-2")
    with pytest.raises(DshError, match="notes@tools and notes@tools-2 are one plugin"):
        market.lock()


def test_a_plugin_is_not_locked_under_both_its_names(market, tools):
    market.install("notes")
    market.lock()
    entry = {"name": "journal", "source": "./plugins/notes"}
    tools.commit(catalog("tools", entry, renames={"notes": "journal"}))
    market.update()
    with pytest.raises(DshError, match="are one plugin"):
        market.lock()
    market.update(project=True)
    assert [one.id for one in market.lock()] == ["journal@tools"]


def test_a_repository_is_the_same_over_https_and_ssh():
    web = "https://example.invalid/acme/tools.git"
    assert same_repository(web, "git@example.invalid:acme/tools")
    assert same_repository(web, "ssh://git@Example.invalid/acme/tools/")
    assert not same_repository(web, "https://example.invalid/other/tools.git")


def test_options_and_trust_under_the_locks_id_outlast_the_users_install(
    market, upstream, pins, project
):
    options = {"rows": {"type": "number"}, "token": {"type": "string", "sensitive": True}}
    upstream.change(
        "guard", {".claude-plugin/plugin.json": {"name": "guard", "userConfig": options}}
    )
    market.add_source(upstream.url)
    market.install("guard", trust=True)
    market.configure("guard", {"rows": 3, "token": "a made-up token"})
    market.lock()
    lock = {"version": 1, "plugins": {"guard@theirs": pins()["guard@tools"]}}
    (project / "dsh.lock").write_text(json.dumps(lock))
    expected = [("guard@theirs", True, {"rows": 3, "token": "a made-up token"})]
    assert [(one.id, one.trusted, one.options) for one in market.origins()] == expected
    market.uninstall("guard")
    assert [(one.id, one.trusted, one.options) for one in market.origins()] == expected
