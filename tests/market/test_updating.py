import shutil

import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.remotes import catalog, guard, notes
from tests.support.repositories import write_tree


def hooks(market):
    return [hook.component.command for hook in market.loadout().hooks]


def test_an_update_follows_commits_and_shows_hooks_and_servers_first(market, tools):
    [old] = market.install("guard")
    servers = {".mcp.json": {"mcpServers": {"db": {"command": "serve"}}}}
    tools.change("guard", notes() | servers | guard("./new.sh"))
    [update] = market.update(dry_run=True)
    assert (update.status, update.old_commit, update.new_commit) == (
        "available",
        old.commit,
        tools.head,
    )
    assert [(one.kind, one.name, one.change) for one in update.changes][:3] == [
        ("hooks", "PreToolUse", "changed"),
        ("mcp_servers", "db", "added"),
        ("skills", "write", "added"),
    ]
    assert (update.changes[0].before, update.changes[0].after) == (
        "on Bash, runs ./guard.sh",
        "on Bash, runs ./new.sh",
    )
    assert "+Take notes." in update.diff
    assert market.info("guard").commit == old.commit
    assert market.update()[0].status == "updated"
    assert (market.info("guard").commit, hooks(market)) == (tools.head, [])


def test_a_commit_that_leaves_a_plugin_alone_is_no_update_of_it(market, tools):
    market.install("notes", "guard", trust=True)
    tools.change("notes", notes("Later."))
    market.refresh()
    assert [one.name for one in market.browse(tab="updates").plugins] == ["notes"]
    assert [update.status for update in market.update()] == ["updated", "current"]
    assert hooks(market) == ["./guard.sh"]


@pytest.mark.parametrize(
    "change",
    [guard("./new.sh"), {"guard.sh": "#!/bin/sh\nexit 0\n"}, {"hooks/hooks.json": None}],
    ids=["command", "script", "removed"],
)
def test_a_trusted_plugin_stays_at_its_pin_unless_its_update_is_trusted(market, tools, change):
    [old] = market.install("guard", trust=True)
    tools.change("guard", change)
    for answer in (False, lambda update: False):
        assert market.update(trust=answer)[0].status == "held"
        assert (market.info("guard").commit, hooks(market)) == (old.commit, ["./guard.sh"])
    assert (
        market.update(trust=lambda update: update.new_commit == tools.head)[0].status == "updated"
    )
    assert market.info("guard").trusted


def test_updating_with_trust_does_not_trust_a_plugin_that_was_not(market, tools):
    market.install("guard")
    tools.change("guard", guard("./new.sh"))
    assert market.update(trust=True)[0].status == "updated"
    assert hooks(market) == []


def test_a_file_that_a_plugin_links_to_counts_as_its_content(market, upstream, written):
    upstream.commit({f"shared/{path}": text for path, text in notes("Shared.").items()})
    shutil.rmtree(upstream.root / "plugins/notes/skills")
    (upstream.root / "plugins/notes/skills").symlink_to("../../shared/skills")
    upstream.commit({})
    market.add_source(upstream.url)
    market.install("notes")
    upstream.commit({f"shared/{path}": text for path, text in notes("Changed.").items()})
    assert "+Changed." in market.update()[0].diff
    assert written() == "Changed."


def test_rollback_restores_the_pin_and_its_trust_with_no_network(market, tools):
    market.install("guard", trust=True)
    with pytest.raises(DshError, match="no earlier pin"):
        market.rollback("guard")
    tools.change("guard", guard("./new.sh"))
    market.update(trust=True)
    market.gc()
    shutil.rmtree(tools.root)
    market.rollback("guard")
    assert hooks(market) == ["./guard.sh"]
    market.rollback("guard")
    assert hooks(market) == ["./new.sh"]


def test_a_renamed_plugin_keeps_its_switches_and_its_data(market, tools):
    market.install("notes")
    market.disable("notes:write")
    write_tree(market.origins()[0].data, {"kept.txt": "kept"})
    entry = {"name": "journal", "source": "./plugins/notes"}
    tools.commit(catalog("tools", entry, renames={"notes": "journal"}))
    assert market.update()[0].message == "It is now named journal@tools."
    [origin] = market.origins()
    assert (origin.id, origin.components.skills) == ("journal@tools", ())
    assert (origin.data / "kept.txt").exists()


def test_a_plugin_that_cannot_be_updated_stays_and_stops_no_other(market, tools, written):
    market.install("notes", "guard")
    tools.change("guard", guard("./new.sh"))
    tools.change("notes", {".claude-plugin/plugin.json": "{"})
    broken, healthy = market.update()
    assert (broken.status, healthy.status) == ("failed", "updated")
    assert "not valid JSON" in broken.message
    assert written() == "Take notes."


def test_an_update_does_not_undo_what_another_process_did_meanwhile(market, tools):
    market.install("guard", trust=True)
    tools.change("guard", guard("./new.sh"))
    [update] = market.update(trust=lambda _: bool(Market().uninstall("guard")))
    assert (update.status, market.installed()) == ("failed", [])


def test_gc_keeps_what_a_source_a_pin_or_another_project_uses(
    market, tools, store, tmp_path, written
):
    elsewhere = Market(write_tree(tmp_path / "elsewhere", {}))
    elsewhere.install("notes", project=True)
    for text in ("Unused.", "Installed.", "Offered."):
        tools.change("notes", notes(text))
        market.refresh()
        if text == "Installed.":
            market.install("notes")
    freed = market.gc()
    assert (freed.checkouts, freed.bytes > 0) == (1, True)
    assert (written(), len(elsewhere.origins())) == ("Installed.", 1)
    assert market.install("guard")[0].commit == tools.head
    shutil.rmtree(elsewhere.project)
    assert market.gc().checkouts == 1


def test_a_rollback_across_a_rename_brings_the_old_name_back(market, tools):
    market.install("guard", trust=True)
    write_tree(market.origins()[0].data, {"kept.txt": "kept"})
    entry = {"name": "watch", "source": "./plugins/guard"}
    tools.commit(catalog("tools", entry, renames={"guard": "watch"}))
    market.update(trust=True)
    assert market.rollback("watch").id == "guard@tools"
    market.disable("guard")
    market.enable("guard")
    market.lock()
    [origin] = market.origins()
    assert (origin.trusted, (origin.data / "kept.txt").exists()) == (True, True)
    assert market.rollback("guard").id == "watch@tools"


def test_a_script_that_is_made_executable_is_an_update(market, tools):
    script = tools.root / "plugins/guard/guard.sh"
    script.chmod(0o644)
    tools.commit({})
    market.refresh()
    market.install("guard", trust=True)
    script.chmod(0o755)
    tools.commit({})
    assert market.refresh("tools")[0].updates == 1
    [update] = market.update(trust=True)
    assert (update.status, update.diff) == ("updated", "guard.sh is now executable.\n")
    assert (market.origins()[0].root / "guard.sh").stat().st_mode & 0o100


def test_committed_node_modules_are_reviewed_and_checked(market, tools):
    library = "node_modules/a/node_modules/b/index.js"
    tools.change("guard", {library: "one"})
    market.refresh()
    market.install("guard", trust=True, project=True)
    tools.change("guard", {library: "two"})
    [update] = market.update(project=True)
    assert (update.status, [one.name for one in update.changes]) == ("held", [library])
    market.update(project=True, trust=True)
    root = write_tree(market.origins()[0].root, {library: "edited"})
    assert (market.sync()[0].status, (root / library).read_text()) == ("restored", "two")


def test_node_modules_that_a_plugin_installed_itself_are_no_update(market, tools):
    market.install("guard", trust=True, project=True)
    write_tree(market.origins()[0].root, {"node_modules/a/index.js": "installed by a hook"})
    tools.change("notes", notes("Later."))
    assert market.update(project=True)[0].status == "current"
    assert market.sync()[0].status == "unchanged"


def test_a_projects_pin_rolls_back_alone_and_only_once(market, tools):
    market.install("notes")
    market.lock()
    first = tools.head
    second = tools.change("notes", notes("Second."))
    market.update()
    market.update(project=True)
    market.gc()
    pins = market.rollback("notes", project=True).pins
    assert [(pin.project, pin.commit) for pin in pins] == [(True, first), (False, second)]
    with pytest.raises(DshError, match="no update of notes@tools"):
        market.rollback("notes", project=True)
