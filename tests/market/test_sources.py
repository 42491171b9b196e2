import shutil

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.market import Files, locate
from tests.support.remotes import Upstream, catalog, notes
from tests.support.repositories import commit, git, marketplace, skill, write_tree

RUNS = {"type": "command", "command": "true"}


def names(market, source):
    return [plugin.name for plugin in market.plugins(source=source)]


def test_a_fresh_home_offers_the_starter_and_installs_from_it(market):
    assert [(source.id, source.kind) for source in market.sources()] == [("starter", "bundled")]
    [plugin] = market.install("dataframes")
    assert plugin.components["skills"]
    assert f"dataframes:{plugin.components['skills'][0]}" in market.loadout().skills


def test_the_starter_can_be_removed_and_added_again(market):
    market.remove_source("starter")
    assert market.plugins() == []
    assert market.add_source("starter").plugins > 0


def test_a_source_takes_its_marketplaces_name_and_is_added_once(market, tmp_path):
    upstream = Upstream(tmp_path / "a repository", "other-name", {"notes": notes()})
    first, again = market.add_source(upstream.url), market.add_source(upstream.url + "/")
    assert (first.id, first.commit, first.plugins) == ("other-name", upstream.head, 1)
    assert (again.id, again.changed) == ("other-name", False)


def test_a_second_source_of_the_same_name_gets_a_number(market, tools, tmp_path):
    twin = Upstream(tmp_path / "twin", "tools", {"notes": notes()})
    assert market.add_source(twin.url).id == "tools-2"
    with pytest.raises(DshError, match="notes@tools, notes@tools-2"):
        market.install("notes")
    assert market.install("notes@tools-2")[0].commit == twin.head


def test_a_collection_with_no_manifest_is_named_after_its_url(market, tmp_path):
    commit(tmp_path / "my-skills.git", notes())
    assert market.add_source((tmp_path / "my-skills.git").as_uri()).id == "my-skills"


@pytest.mark.parametrize(
    ("src", "url"),
    [
        ("acme/tools", "https://github.com/acme/tools.git"),
        ("acme/tools.git", "https://github.com/acme/tools.git"),
        ("git@example.invalid:acme/tools.git", "git@example.invalid:acme/tools.git"),
    ],
)
def test_owner_and_repo_mean_github_over_https(src, url):
    assert locate(src).url == url


@pytest.mark.parametrize("src", ["", "nowhere", "./missing", "--upload-pack=x", "ext::sh -c x"])
def test_what_is_not_a_source_is_refused(market, src):
    with pytest.raises(DshError, match="not a git URL, an owner/repo or a folder"):
        market.add_source(src)


def test_a_repository_with_no_plugin_is_not_added(market, tmp_path):
    commit(tmp_path / "empty", {"README.md": "Hello"})
    with pytest.raises(DshError, match="offers no plugin"):
        market.add_source((tmp_path / "empty").as_uri())
    assert len(market.sources()) == 1


@pytest.mark.parametrize("ref", ["stable", "v1", "commit"])
def test_a_source_follows_its_ref(market, upstream, ref):
    first = upstream.head
    git(upstream.root, "branch", "stable")
    git(upstream.root, "tag", "--annotate", "--message=One", "v1")
    upstream.change("notes", notes("Later."))
    assert market.add_source(upstream.url, first if ref == "commit" else ref).commit == first
    [source] = market.refresh("tools")
    assert (source.commit, source.changed, source.error) == (first, False, "")


def test_a_refresh_changes_what_is_on_offer_and_not_what_is_installed(market, tools, written):
    [installed] = market.install("notes")
    tools.commit(marketplace("tools", {"notes": notes("Later."), "extra": notes()}))
    [source] = market.refresh("tools")
    assert (source.changed, source.commit, source.updates) == (True, tools.head, 1)
    assert "extra" in names(market, "tools")
    assert (market.info("notes").commit, written()) == (installed.commit, "Take notes.")


def test_a_refresh_survives_rewritten_history(market, tools):
    shutil.rmtree(tools.root / ".git")
    tools.change("notes", notes("Rewritten."))
    assert market.refresh("tools")[0].commit == tools.head


def test_sources_fail_separately_and_keep_their_last_offer(market, tools, tmp_path):
    gone = Upstream(tmp_path / "gone", "gone", {"old": notes()})
    market.add_source(gone.url)
    shutil.rmtree(gone.root)
    tools.change("notes", notes("Later."))
    results = {source.id: source for source in market.refresh()}
    assert results["tools"].commit == tools.head
    assert f"Could not fetch {gone.url}" in results["gone"].error
    assert market.install("old")[0].installed


def test_a_refresh_to_a_broken_marketplace_keeps_the_last_good_one(market, tools):
    good = tools.head
    tools.commit({".claude-plugin/marketplace.json": "{"})
    [source] = market.refresh("tools")
    assert "not valid JSON" in source.error
    assert (source.commit, source.plugins) == (good, 2)


def test_editing_a_source_keeps_its_id_and_its_pins(market, tools, tmp_path, written):
    market.install("notes")
    fork = Upstream(tmp_path / "fork", "renamed", {"notes": notes("Forked.")})
    with pytest.raises(DshError, match="couldn't find remote ref"):
        market.edit_source("tools", ref="absent")
    assert market.edit_source("tools", url=fork.url).id == "tools"
    assert written() == "Take notes."
    market.update("notes")
    assert written() == "Forked."


def test_removing_a_source_uninstalls_its_plugins(market, tools):
    market.install("notes")
    assert market.remove_source("tools") == ["notes@tools"]
    assert market.origins() == []
    with pytest.raises(DshError, match="no source named"):
        market.remove_source("../..")


def test_a_folder_is_read_live_and_never_written(market, tmp_path, written):
    root = write_tree(tmp_path / "mine", marketplace("mine", {"notes": notes()}))
    market.add_source(root)
    market.install("notes")
    revision = market.origins()[0].revision
    write_tree(root / "plugins/notes", notes("Edited.") | {"skills/b/SKILL.md": skill("b", "New")})
    assert written() == "Edited."
    assert "notes:b" in market.loadout().skills
    assert market.origins()[0].revision != revision
    before = Files(root).fingerprint()
    market.update()
    market.remove_source("mine")
    market.gc()
    assert Files(root).fingerprint() == before


def test_a_folders_marketplace_file_is_live_too(market, tmp_path, written):
    files = {f"{n}/{path}": text for n in "ab" for path, text in notes(n).items()}
    root = write_tree(
        tmp_path / "mine", files | catalog("mine", {"name": "notes", "source": "./a"})
    )
    market.add_source(root)
    market.install("notes")
    assert written() == "a"
    write_tree(root, catalog("mine", {"name": "notes", "source": "./b"}))
    assert written() == "b"


def test_a_folder_that_is_gone_is_reported_and_stops_nothing_else(market, tools, install):
    root = install("local", notes())
    market.install("notes")
    shutil.rmtree(root.parent.parent)
    origins, [fault] = market.survey()
    assert [origin.id for origin in origins] == ["notes@tools"]
    assert "local@local-source is not loaded" in fault.message
    assert "are missing" in market.sources()[-1].diagnostics[0]["message"]


def test_one_bad_entry_leaves_the_others_installable(market, tools, tmp_path, project):
    entries = [
        {"name": "whole", "source": "./"},
        {
            "name": "part",
            "source": {"source": "git-subdir", "url": tools.url, "path": "plugins/notes"},
        },
        {"name": "future", "source": {"source": "future"}},
        {"name": "shell", "source": {"source": "command", "command": "touch ran"}},
        {"name": "outside", "source": "../tools/plugins/notes"},
    ]
    market.add_source(write_tree(tmp_path / "mixed", catalog("mixed", *entries) | notes()))
    assert len(market.install("whole", "part", "guard")) == 3
    for name, reason in (
        ("future", "not supported"),
        ("shell", "never runs"),
        ("outside", "outside"),
    ):
        assert not market.info(name).installable
        with pytest.raises(DshError, match=f"{name}@mixed cannot be installed.*{reason}"):
            market.install(name)
    assert not any(project.iterdir())


def test_a_codex_entry_installs_and_a_wrong_path_is_named(market, tmp_path):
    entries = [
        {"name": n, "source": {"source": "local", "path": f"./{n}"}} for n in ("plugin", "typo")
    ]
    files = {f"plugin/{path}": text for path, text in notes().items()}
    files[".agents/plugins/marketplace.json"] = {"name": "codex", "plugins": entries}
    market.add_source(write_tree(tmp_path / "codex", files))
    assert market.install("plugin")[0].components["skills"] == ["write"]
    with pytest.raises(DshError, match=r"\./typo"):
        market.install("typo")


@pytest.mark.parametrize("declared", ["./skills/x/hooks.json", "./linked/hooks.json"])
def test_an_edit_inside_a_live_skills_folder_counts_if_a_component_lies_there(
    market, tmp_path, declared
):
    def hooks(event):
        return {"plugins/a/skills/x/hooks.json": {"hooks": {event: [{"hooks": [RUNS]}]}}}

    own = {"skills/x/SKILL.md": skill("x", "Do"), ".claude-plugin/plugin.json": {"hooks": declared}}
    root = write_tree(tmp_path / "live", marketplace("live", {"a": own}) | hooks("Stop"))
    (root / "plugins/a/linked").symlink_to("skills/x")
    market.add_source(root)
    write_tree(root, hooks("PreToolUse"))
    assert market.plugins(source="live")[0].components["hooks"] == ["PreToolUse"]
    market.install("a", trust=True)
    write_tree(root, hooks("SessionStart"))
    [plugin] = market.plugins(installed=True)
    assert (plugin.components["hooks"], plugin.trusted) == (["SessionStart"], False)


def test_a_new_folder_never_takes_the_place_of_one_that_is_missing(market, tmp_path):
    for name in ("mine", "theirs"):
        write_tree(tmp_path / name, marketplace("kit", {"notes": notes()}))
    market.add_source(tmp_path / "mine")
    market.install("notes")
    shutil.rmtree(tmp_path / "mine")
    assert market.add_source(tmp_path / "theirs").id == "kit-2"
    assert not market.loadout().skills


def test_a_source_whose_files_gc_took_meanwhile_is_not_added(market, upstream):
    def collect(label, _):
        if label.endswith("reading plugins"):
            market.gc()

    with pytest.raises(DshError, match="`gc` deleted"):
        market.add_source(upstream.url, progress=collect)
    assert [source.id for source in market.sources()] == ["starter"]
    assert market.add_source(upstream.url).plugins == 2
