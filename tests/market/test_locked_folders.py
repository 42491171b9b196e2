"""Plugins that are folders of the project itself."""

import shutil

import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.remotes import guard, notes
from tests.support.repositories import commit, git, write_tree


def warnings(market):
    return [one.message for one in market.loadout().diagnostics]


@pytest.mark.parametrize("line_ends", ["false", "true"])
def test_a_clone_matches_the_lock_without_ignored_files_and_with_any_line_ends(
    market, project, tmp_path, move_home, line_ends
):
    commit(project, {".gitignore": "*.log\nbuild/\n"})
    ignored = {"a.log": "", "build/out": "", ".cache/.gitignore": "*", ".cache/v/x": ""}
    write_tree(project / "kit", notes() | guard() | ignored)
    market.install("./kit", project=True)
    commit(project)
    git(tmp_path, "clone", "--config", f"core.autocrlf={line_ends}", str(project), "clone")
    move_home()
    clone = Market(tmp_path / "clone")
    assert ([one.status for one in clone.sync()], warnings(clone)) == (["unchanged"], [])


def test_a_plugin_at_the_top_of_the_project_leaves_out_notebooks_and_data(market, project):
    commit(project, notes() | guard() | {"a.ipynb": "{}"})
    market.install(".", project=True)
    write_tree(project, {"a.ipynb": "{ }", "data/b.csv": "1"})
    assert warnings(market) == []
    write_tree(project, {"guard.sh": "exit 2", "skills/write/more.py": ""})
    assert "in guard.sh (changed), skills/write/more.py (added)." in warnings(market)[0]


@pytest.mark.parametrize("folder", [".", "./kit"])
def test_a_folder_is_locked_with_its_servers(market, project, folder):
    commit(project, {"a": ""})
    write_tree(project / folder, notes() | {".mcp.json": '{"db": {"command": "one"}}'})
    market.install(folder, project=True)
    write_tree(project / folder, {".mcp.json": '{"db": {"command": "other"}}'})
    with pytest.raises(DshError, match=r"\.mcp\.json \(changed\)"):
        market.sync()


def test_sync_fails_and_trusts_nothing_until_an_edited_folder_is_locked_again(market, project):
    write_tree(project / "kit", notes() | guard())
    market.install("./kit", project=True)
    write_tree(project / "kit", {"guard.sh": "exit 0"})
    with pytest.raises(DshError, match=r"(?s)guard.sh \(changed\).*`lock` again"):
        market.sync(trust=True)
    assert not market.trust_request("kit").trusted
    market.lock()
    assert [one.status for one in market.sync()] == ["unchanged"]


def test_locking_again_settles_a_change_to_an_outer_gitignore(market, project):
    commit(project, {"a": ""})
    write_tree(project / "plugins/kit", notes() | {"a.log": ""})
    market.install("./plugins/kit", project=True)
    market.sync()
    write_tree(project, {"plugins/.gitignore": "*.log"})
    market.lock()
    assert [one.status for one in market.sync()] == ["unchanged"]


def test_the_lock_says_nothing_of_a_secret_file(market, project):
    write_tree(project / "kit", notes() | {".env": "KEY=1"})
    market.install("./kit", project=True)
    assert ".env" not in (project / "dsh.lock").read_text()


def test_a_locked_folder_that_is_gone_fails_sync(market, project):
    write_tree(project / "kit", notes())
    market.install("./kit", project=True)
    shutil.rmtree(project / "kit")
    with pytest.raises(DshError, match="There is no folder"):
        market.sync()


@pytest.mark.parametrize("pinning", [True, False])
@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_folder_is_one_plugin_in_a_copied_or_moved_project(market, tmp_path, carry, pinning):
    first = write_tree(tmp_path / "first/kit", notes() | guard()).parent
    Market(first).install(first / "kit", project=pinning, trust=True)
    Market(first).lock()
    second = Market(carry(first, tmp_path / "second"))
    [plugin] = second.install(second.project / "kit", project=pinning, trust=True)
    assert (plugin.id, plugin.trusted) == ("kit@kit", True)
    assert [one.id for one in second.lock()] == second.installed() == ["kit@kit"]
    loadout = second.loadout()
    assert (loadout.shadowed, len(loadout.hooks)) == ((), 1)


def test_another_projects_folder_is_left_out_and_keeps_its_pin_there(market, tmp_path):
    other = Market(write_tree(tmp_path / "other/kit", notes()).parent)
    other.install(other.project / "kit")
    other.lock()
    assert [(one.id, one.status) for one in market.lock()] == [("kit@kit", "left out")]
    market.disable("kit")
    assert [(one.id, one.status) for one in other.lock()] == [("kit@kit", "unchanged")]
    other.disable("kit")
    assert [one.status for one in other.lock()] == ["removed"]


def test_an_edit_of_a_locked_plugins_entry_applies_and_is_locked_next(market, project, move_home):
    def listing(server):
        entry = {"name": "a", "source": "./a", "mcpServers": {server: {"command": "true"}}}
        return {"mk/.claude-plugin/marketplace.json": {"name": "mk", "plugins": [entry]}}

    write_tree(project, listing("old") | {"mk/a/commands/go.md": "Go"})
    market.add_source("./mk")
    market.install("a", project=True)
    write_tree(project, listing("new"))
    assert market.plugins(installed=True)[0].components["mcp_servers"] == ["new"]
    with pytest.raises(DshError, match="entry in its source no longer matches"):
        market.sync()
    assert [one.status for one in market.lock()] == ["changed"]
    assert warnings(market) == []
    move_home()
    Market().add_source("./mk/a")
    assert [one.status for one in Market().sync()] == ["unchanged"]
    assert Market().plugins(installed=True)[0].components["mcp_servers"] == ["new"]


def test_a_locked_folder_follows_its_source_within_the_project(market, project):
    write_tree(project / "kit", notes() | {".claude-plugin/plugin.json": {"name": "kit"}})
    market.install("./kit", project=True)
    market.edit_source("kit", url=str((project / "kit").rename(project / "tools")))
    assert [one.status for one in market.lock()] == ["changed"]
    assert ([one.status for one in market.sync()], warnings(market)) == (["unchanged"], [])


def test_a_name_that_the_lock_cannot_hold_is_named(market, project):
    write_tree(project / "kit", notes() | {"caf\udce9.txt": ""})
    market.install("./kit")
    with pytest.raises(DshError, match=r"'caf\\udce9\.txt' is not UTF-8"):
        market.lock()
    assert not (project / "dsh.lock").exists()
