import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.internals.market import project_settings, resolve
from tests.support.repositories import skill, write_tree

HOOKS = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
SERVERS = {"mcpServers": {"db": {"command": "db-server"}}}


def one(folder, description="Does it.", name="tidy", **keys):
    return {f"{folder}/{name}/SKILL.md": skill(name, description, **keys)}


def test_every_folder_of_the_project_and_the_user_is_read(project, home):
    for folder in (".dsh", ".agents", ".claude"):
        name = folder[1:]
        files = {f"commands/{name}-do.md": "Do it.", f"agents/{name}.md": skill(name, "Helps.")}
        write_tree(project / folder, files | one("skills", name=name))
    write_tree(home, one(".dsh/skills", name="own") | one(".agents/skills", name="shared"))
    loadout = Market().loadout()
    assert set(loadout.agents) == {"dsh", "agents", "claude"}
    assert set(loadout.skills) == {
        *("dsh", "agents", "claude", "dsh-do", "agents-do", "claude-do", "own", "shared")
    }


def test_project_beats_user_beats_plugin(project, home, install):
    def winner():
        return resolve(Market().loadout().skills, "tidy", "skill").component.description

    install("office", one("skills", "plugin"))
    assert winner() == "plugin"
    write_tree(home, one(".dsh/skills", "user"))
    assert winner() == "user"
    write_tree(project, one(".claude/skills", "project"))
    assert winner() == "project"
    loadout = Market().loadout()
    assert [each.component.description for each in loadout.shadowed] == ["user", "plugin"]
    assert "office:tidy" in loadout.skills


def test_the_folder_nearest_the_working_folder_wins(project, monkeypatch):
    write_tree(project, {".git/HEAD": ""} | one(".dsh/skills", "far") | one("a/.claude/skills"))
    monkeypatch.chdir(project / "a")
    assert Market().loadout().skills["tidy"].origin.id == "a/.claude"


def test_an_ambiguous_or_unknown_name_lists_the_choices(install):
    install("office", one("skills"))
    install("garage", one("skills"))
    skills = Market().loadout().skills
    with pytest.raises(DshError, match=r"(?=.*office:tidy)(?=.*garage:tidy)"):
        resolve(skills, "tidy", "skill")
    with pytest.raises(DshError, match="Did you mean tidy"):
        resolve(skills, "tdy", "skill")


def test_a_subagent_answers_to_its_declared_name_too(install):
    install("office", {"agents/clerk.md": skill("office-clerk", "Files things.")})
    assert resolve(Market().loadout().agents, "office-clerk", "subagent").name == "office:clerk"


def test_the_loadout_is_the_same_object_until_a_file_changes(project, install):
    install("office", one("skills"))
    write_tree(project, one(".dsh/skills", "old"))
    first = Market().loadout()
    assert Market().loadout() is first
    write_tree(project, one(".dsh/skills", "newer"))
    assert Market().loadout().skills["tidy"].component.description == "newer"
    assert Market().loadout().revision != first.revision


def test_what_a_project_runs_or_permits_waits_for_trust_and_a_change_ends_it(project):
    rules = {"allow": ["Bash"], "deny": ["WebFetch"]}
    files = {
        ".claude/settings.json": {"hooks": HOOKS, "permissions": rules, "model": "opus"},
        ".dsh/settings.json": {"base_url": "http://127.0.0.1:1/v1"},
        ".mcp.json": SERVERS,
    }

    def active():
        loadout, settings = Market().loadout(), project_settings(Market())
        assert settings["permissions"]["deny"] == ["WebFetch"]
        assert "model" not in settings
        allowed = settings["permissions"]["allow"]
        found = (loadout.hooks, loadout.mcp_servers, allowed, settings.get("base_url"))
        return {bool(each) for each in (*found, loadout.skills["tidy"].origin.trusted)}

    write_tree(project, files | one(".dsh/skills", allowed_tools="Read"))
    assert active() == {False}
    assert "%dsh trust" in Market().loadout().diagnostics[0].remedy
    Market().trust()
    assert active() == {True}
    write_tree(project, one(".dsh/skills", "Reworded.", allowed_tools="Read"))
    assert active() == {True}
    write_tree(project, one(".dsh/skills", allowed_tools="Bash"))
    assert active() == {False}


def test_the_users_own_servers_need_no_trust(home):
    write_tree(home, {".dsh/mcp.json": SERVERS})
    assert list(Market().loadout().mcp_servers) == ["db"]


@pytest.mark.parametrize("content", ["{", {"permissions": {"deny": "Bash"}}])
def test_broken_settings_cost_no_skill_but_never_drop_deny_rules_quietly(project, content):
    write_tree(project, {".claude/settings.json": content} | one(".claude/skills"))
    assert list(Market().loadout().skills) == ["tidy"]
    with pytest.raises(DshError, match=r"settings\.json"):
        project_settings(Market())


def test_the_users_links_lead_anywhere_and_a_projects_only_to_its_own_markdown(project, home):
    write_tree(home, one("dotfiles", name="mine") | one("private/skills", name="private"))
    write_tree(home / ".agents/skills", {}).joinpath("mine").symlink_to(home / "dotfiles/mine")
    write_tree(project, {".env": "TOKEN=1"} | one("shared"))
    skills = write_tree(project / ".claude/skills", {})
    (skills / "tidy").symlink_to(project / "shared/tidy")
    (skills / "outside").symlink_to(home / "private/skills/private")
    (skills / "secret.md").symlink_to(project / ".env")
    (skills / "loop").symlink_to(skills)
    (project / ".agents").symlink_to(home / "private")
    assert set(Market().loadout().skills) == {"mine", "tidy"}
