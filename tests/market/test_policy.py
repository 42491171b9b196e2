import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.internals.market import MarketSettings, Policy
from tests.support.internals.system import ForbiddenError
from tests.support.remotes import Upstream, catalog, guard
from tests.support.repositories import write_tree


@pytest.fixture
def rule(home):
    """Write the administrator's settings; gives a market that has read them."""

    def rule(**settings):
        write_tree(home, {".jupyter/jupyter_dsh_config.json": {"MarketSettings": settings}})
        return Market()

    return rule


def test_the_traits_default_to_what_holds_with_no_settings_file():
    traits = MarketSettings().trait_values(config=True)
    del traits["deny"]
    assert traits == {name: [] if (v := getattr(Policy, name)) == () else v for name in traits}


def test_seeded_sources_and_plugins_are_there_for_everyone_and_stay(rule, upstream):
    market = rule(sources=[{"url": upstream.url, "ref": "main"}], plugins=["guard@tools"])
    [plugin] = market.plugins(installed=True)
    assert (plugin.managed, plugin.trusted, market.sources()[1].managed) == (True, False, True)
    for undo in (market.uninstall, market.disable):
        with pytest.raises(ForbiddenError, match="installed for everyone"):
            undo("guard")
    with pytest.raises(ForbiddenError, match="source for everyone"):
        market.remove_source("tools")


def test_read_only_still_seeds_and_syncs_but_refuses_every_change(
    rule, upstream, move_home, home, monkeypatch
):
    move_home()
    Market().add_source(upstream.url)
    Market().install("notes", project=True)
    monkeypatch.setenv("HOME", str(home))
    market = rule(sources=[upstream.url], plugins=["guard"], trust_plugins=True, read_only=True)
    market.sync()
    assert len(market.loadout().hooks) == 1
    assert "notes:write" in market.loadout().skills
    changes = ("add_source", "refresh", "edit_source", "remove_source", "install", "uninstall")
    for name in (*changes, "enable", "disable", "update", "rollback", "import_from"):
        with pytest.raises(ForbiddenError, match="read-only"):
            getattr(market, name)("notes")


def test_a_projects_lock_cannot_replace_a_plugin_for_everyone(
    rule, upstream, tmp_path, move_home, home, monkeypatch
):
    move_home()
    Market().add_source(Upstream(tmp_path / "other", "tools", {"guard": guard("true")}).url)
    Market().install("guard", project=True)
    monkeypatch.setenv("HOME", str(home))
    market = rule(sources=[upstream.url], plugins=["guard"], trust_plugins=True)
    assert "administrator" in market.sync()[0].message
    assert [hook.component.command for hook in market.loadout().hooks] == ["./guard.sh"]


def test_plugins_for_everyone_follow_the_administrators_ref_and_each_server_start(rule, upstream):
    def command(market):
        return market.loadout().hooks[0].component.command

    settings = {"plugins": ["guard@tools"], "trust_plugins": True, "read_only": True}
    assert command(rule(sources=[{"url": upstream.url, "ref": upstream.head}], **settings))
    upstream.change("guard", guard("./second.sh"))
    market = rule(sources=[upstream.url], **settings)
    assert command(market) == "./second.sh"
    upstream.change("guard", guard("./third.sh"))
    assert command(Market()) == "./second.sh"
    market.seed()
    assert command(market) == "./third.sh"
    assert [source.id for source in market.sources()] == ["starter", "tools"]


def test_a_seed_that_fails_is_reported_and_stops_nothing(rule, upstream, tmp_path):
    market = rule(sources=[(tmp_path / "absent").as_uri(), upstream.url], plugins=["notes"])
    origins, [fault] = market.survey()
    assert [origin.id for origin in origins] == ["notes@tools"]
    assert "Could not fetch" in fault.message
    assert [problem["message"] for problem in market.faults()] == [fault.message]


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://git.example.invalid/acme/tools.git", True),
        ("https://GIT.example.invalid/acme/tools", True),
        ("https://git.example.invalid/other/tools", False),
        ("https://git.example.invalid/acme/../other/tools", False),
        ("https://git.example.invalid/acme/%2e%2e/other/tools", False),
        ("https://other.invalid/.example.invalid/acme/tools", False),
        ("https://other.invalid#.example.invalid/acme/tools", False),
        ("https://other.invalid#@git.example.invalid/acme/tools", False),
        ("https://git.example.invalid@other.invalid/acme/tools", False),
        ("git@git.example.invalid:acme/tools", False),
        ("npm:@acme/notes", True),
        ("/srv/plugins/a", True),
    ],
)
def test_the_allow_list_matches_hosts_and_paths_apart(url, allowed):
    patterns = ["https://*.example.invalid/acme/*", "npm:@acme/*", "/srv/plugins/*"]
    settings = MarketSettings(allowed_urls=patterns)
    if allowed:
        settings.check_url(url)
    else:
        with pytest.raises(ForbiddenError):
            settings.check_url(url)


def test_the_allow_list_covers_sources_remote_entries_and_redirects(
    rule, upstream, server, tmp_path
):
    entries = [
        {"name": "far", "source": {"source": "url", "url": f"{server.url}/tools"}},
        {"name": "moved", "source": {"source": "archive", "url": f"{server.url}/ok/a.zip"}},
    ]
    server.redirects["/ok/a.zip"] = f"{server.url}/elsewhere.zip"
    folder = write_tree(tmp_path / "m", catalog("m", *entries))
    market = rule(allowed_urls=[str(folder), f"{server.url}/ok/*"])
    market.add_source(folder)
    assert [plugin.installable for plugin in market.plugins(source="m")] == [False, True]
    for name in ("far", "moved", upstream.url):
        with pytest.raises(ForbiddenError, match="not among the allowed URLs"):
            market.install(name)
    assert server.requests == ["/ok/a.zip"]


@pytest.mark.parametrize("settings", [{"allowed_urls": []}, {"denied_plugins": ["*@tools"]}])
def test_a_new_rule_stops_what_was_installed_or_locked_before_it(rule, market, tools, settings):
    market.install("notes")
    market.install("guard", project=True)
    assert len(market.origins()) == 2
    market = rule(**settings)
    origins, faults = market.survey()
    assert (origins, len(faults)) == ([], 2)
    with pytest.raises(DshError, match="MarketSettings"):
        market.sync()


def test_a_setting_of_the_wrong_type_is_named(rule):
    with pytest.raises(DshError, match="read_only"):
        rule(read_only="very").plugins()
