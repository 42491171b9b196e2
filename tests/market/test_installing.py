import json
import stat

import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.internals.market import locate
from tests.support.remotes import Upstream, catalog, guard, notes
from tests.support.repositories import commit, marketplace, skill, write_tree

TOKEN = "dummy-token-12345"
OPTIONS = {
    "token": {"type": "string", "sensitive": True, "required": True},
    "rows": {"type": "number", "default": 10, "min": 1, "max": 100},
    "tags": {"type": "string", "multiple": True},
}


def manifest(name, **keys):
    return {".claude-plugin/plugin.json": {"name": name, **keys}}


def test_plugins_at_one_commit_share_a_checkout(market, tools, store):
    market.install("notes", "guard")
    assert len(list((store / "checkouts").iterdir())) == 1
    assert {plugin.commit for plugin in market.plugins(installed=True)} == {tools.head}


def test_one_wrong_name_installs_none_and_suggests_the_right_one(market, tools):
    with pytest.raises(DshError, match="Did you mean notes"):
        market.install("guard", "note")
    assert market.installed() == []


def test_installing_again_keeps_the_pin(market, tools):
    [first] = market.install("notes")
    tools.change("notes", notes("Later."))
    market.refresh()
    [again] = market.install("notes")
    assert (again.commit, again.update_available) == (first.commit, True)


def test_a_src_that_holds_one_plugin_installs_in_one_step(market, upstream, tmp_path):
    commit(tmp_path / "solo", manifest("single") | notes())
    assert market.install((tmp_path / "solo").as_uri())[0].id == "single@single"
    with pytest.raises(DshError, match="holds 2 plugins"):
        market.install(upstream.url)


def test_another_market_sees_a_change_at_once(market, tools):
    revision = market.revision()
    assert market.origins() == []
    Market().install("notes")
    assert market.revision() != revision
    assert market.origins()[0] is market.origins()[0]
    Market().uninstall("notes")
    assert market.origins() == []


def test_an_old_name_is_followed_and_a_withdrawn_one_is_explained(market, upstream):
    entry = {"name": "notes", "source": "./plugins/notes"}
    upstream.commit(catalog("tools", entry, renames={"a": "b", "b": "notes", "gone": None}))
    market.add_source(upstream.url)
    assert market.install("a")[0].id == "notes@tools"
    with pytest.raises(DshError, match="gone was withdrawn"):
        market.install("gone")


def test_dependencies_are_installed_but_not_trusted_and_outlive_their_need(market, tools, tmp_path):
    plugins = {
        "app": manifest("app", dependencies=[{"name": "lib", "version": "^1.2"}]),
        "lib": manifest("lib", version="1.4.0", dependencies=["app", "guard@tools"]),
    }
    market.add_source(write_tree(tmp_path / "m", marketplace("m", plugins)))
    installed = market.install("app", trust=True)
    assert {one.id: one.trusted for one in installed} == {
        "app@m": True,
        "lib@m": False,
        "guard@tools": False,
    }
    with pytest.raises(DshError, match="lib@m depends on guard@tools"):
        market.uninstall("guard")
    market.uninstall("app", "lib")
    assert market.installed() == ["guard@tools"]


@pytest.mark.parametrize(
    ("need", "reason"),
    [
        ({"name": "lib", "version": "^2"}, r"needs lib \^2, and its version is 1\.4\.0"),
        ({"name": "lib", "marketplace": "absent"}, "app@m depends on lib@absent.*no source"),
    ],
)
def test_an_unmet_dependency_installs_nothing(market, tmp_path, need, reason):
    plugins = {"app": manifest("app", dependencies=[need]), "lib": manifest("lib", version="1.4.0")}
    market.add_source(write_tree(tmp_path / "m", marketplace("m", plugins)))
    with pytest.raises(DshError, match=reason):
        market.install("app")
    assert market.installed() == []


def test_a_plugin_that_is_off_by_default_waits_to_be_enabled(market, install):
    install("notes", manifest("notes", defaultEnabled=False) | notes())
    assert market.origins() == []
    market.enable("notes")
    assert "notes:write" in market.loadout().skills


@pytest.mark.parametrize("name", ["write", "kit:write", "kit:skills/write", "kit@kit-source:write"])
def test_one_component_can_be_switched(market, install, name):
    install("kit", notes() | guard() | {"skills/read/SKILL.md": skill("read", "Read")})
    market.disable(name, "kit:PreToolUse")
    assert (list(market.loadout().skills), market.loadout().hooks) == (["kit:read"], ())
    assert [one.name for one in market.info("kit").previews if one.enabled] == ["read"]
    market.enable(name)
    assert "kit:write" in market.loadout().skills


def test_a_component_of_several_plugins_must_be_qualified(market, install):
    install("one", notes())
    install("two", notes())
    with pytest.raises(DshError, match="one@one-source:write, two@two-source:write"):
        market.disable("write")
    with pytest.raises(DshError, match="Did you mean one:write"):
        market.disable("one:wrte")


def test_a_data_folder_is_one_plugins_own_and_survives_it(market, tools, tmp_path):
    market.add_source(Upstream(tmp_path / "twin", "twin", {"notes": notes()}).url)
    market.install("notes@tools", "notes@twin")
    data, other = (origin.data for origin in market.origins())
    assert data != other
    write_tree(data, {"kept.txt": "kept"})
    tools.change("notes", notes("Later."))
    market.update()
    market.uninstall("notes@tools")
    market.gc()
    market.install("notes@tools")
    assert (market.origins()[0].data / "kept.txt").read_text() == "kept"


def test_sensitive_options_are_kept_where_only_the_user_can_read(market, install, store):
    install("db", manifest("db", userConfig=OPTIONS))
    assert market.option_form("db").missing == ["token"]
    form = market.configure("db", {"token": TOKEN, "rows": "25", "tags": "a, b"})
    assert (form.values, form.stored, form.missing) == (
        {"rows": 25, "tags": ["a", "b"]},
        ["token"],
        [],
    )
    assert market.origins()[0].options["token"] == TOKEN
    holders = [
        path for path in store.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in holders] == [
        ("secrets.json", 0o600)
    ]
    assert TOKEN not in json.dumps([form.to_json(), market.info("db").to_json()])
    assert market.configure("db", {"rows": None}).values["rows"] == 10
    market.untrust("db")
    assert "token" not in market.origins()[0].options
    market.uninstall("db")
    assert TOKEN not in holders[0].read_text()


@pytest.mark.parametrize(
    "values", [{"rows": 0}, {"rows": "nan"}, {"rows": []}, {"token": 1}, {"row": 1}]
)
def test_a_bad_option_changes_nothing(market, install, values):
    install("db", manifest("db", userConfig=OPTIONS))
    with pytest.raises(DshError, match=r"must be a|Did you mean rows"):
        market.configure("db", {"tags": "a", **values})
    assert market.option_form("db").values == {"rows": 10}


def test_a_mistaken_argument_is_answered_with_what_to_write(market, tools):
    for operation in (market.install, market.uninstall, market.disable, market.search):
        with pytest.raises(DshError, match="is a list, where text is needed"):
            operation(["notes"])
    with pytest.raises(DshError, match="It is part of notes@tools"):
        market.install("write")
    with pytest.raises(DshError, match=r"Add https://github\.com/a/b, with `--ref main`"):
        locate("https://github.com/a/b/tree/main/plugins/data")


def test_a_view_in_place_of_a_name_is_answered_with_its_id(market, tools):
    [view] = market.install("notes")
    for name in ("info", "rollback", "trust", "untrust", "option_form", "remove_source", "enable"):
        with pytest.raises(DshError, match=r"Give its `\.id`, 'notes@tools'"):
            getattr(market, name)(view)


def test_the_markets_folder_may_start_at_the_home(home):
    (home / "work/.git").mkdir(parents=True)
    assert Market("~/work").project == home / "work"


def test_a_long_number_is_stored_to_its_last_digit(market, upstream):
    upstream.change("notes", manifest("notes", userConfig={"account": {"type": "number"}}))
    market.add_source(upstream.url)
    market.install("notes")
    form = market.configure("notes", {"account": "12345678901234567891"})
    assert form.values == {"account": 12345678901234567891}
