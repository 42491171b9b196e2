import re

import pytest

from tests.support.internals.agent import project_key
from tests.support.internals.commands import Context, execute
from tests.support.model import call
from tests.support.repositories import commit, git, skill, write_tree

MARKS = {"instructions": "MY-RULES", "skills": "MY-SKILL", "memory": "MY-MEMORY"}


def bridge(*words):
    return execute(["bridge", *words], Context()).data


def claude_files(project):
    return {
        "CLAUDE.md": "MY-RULES",
        "skills/mine/SKILL.md": skill("mine", "MY-SKILL", "Body of mine."),
        f"projects/{project_key(project)}/memory/MEMORY.md": "MY-MEMORY",
    }


def shared(sent):
    return [part for part, mark in MARKS.items() if mark in sent]


@pytest.fixture
def claude(home, project):
    return write_tree(home / ".claude", claude_files(project))


@pytest.fixture
def memory(home, project):
    bridge("on")
    return home / ".claude" / "projects" / project_key(project) / "memory"


def test_every_character_but_letters_and_digits_becomes_a_hyphen():
    assert project_key("/a/my_app.v2") == "-a-my-app-v2"
    assert project_key("C:\\Users\\é a") == "C--Users---a"


def test_nothing_is_sent_until_the_offer_is_taken(claude, session, ask):
    assert shared(ask(session) + ask(session)) == []
    assert ["jupyter dsh bridge on" in text for text in session.frontend.notices] == [True]
    bridge("on")
    assert shared(ask(session)) == list(MARKS)


def test_there_is_no_offer_when_nothing_is_found_or_it_was_declined(home, project, start, ask):
    first, second = start(), start()
    ask(first)
    write_tree(home / ".claude", claude_files(project))
    bridge("off")
    assert shared(ask(second)) == []
    assert first.frontend.notices == second.frontend.notices == []


@pytest.mark.parametrize("part", MARKS)
def test_each_part_has_its_own_switch(claude, start, ask, part):
    assert bridge("on", part)[part]["on"]
    assert shared(ask(start())) == [part]
    bridge("on")
    bridge("off", part)
    assert shared(ask(start())) == [each for each in MARKS if each != part]


def test_working_in_the_home_folder_does_not_get_round_the_bridge(home, monkeypatch, start, ask):
    write_tree(home / ".claude", claude_files(home))
    write_tree(home, {"AGENTS.md": "@.claude/CLAUDE.md"})
    monkeypatch.chdir(home)
    assert shared(ask(start())) == []


def test_a_bridged_skill_loads_and_claudes_folder_is_not_written(claude, session, ask):
    def state():
        return {path: path.stat().st_mtime_ns for path in claude.rglob("*")}

    before = state()
    bridge("on")
    assert "Body of mine." in ask(session, "Hello", call("Skill", skill="mine"))
    assert state() == before


def test_the_home_folder_and_more_skill_folders_are_settings(home, project, start, ask):
    write_tree(home / "elsewhere", claude_files(project))
    write_tree(home, {"more/extra/SKILL.md": skill("extra", "EXTRA")})
    bridge("on")
    sent = ask(start(claude_home="~/elsewhere", skill_folders=["~/more"]))
    assert shared(sent) == list(MARKS)
    assert "EXTRA" in sent


def test_memory_is_the_index_and_then_entries_by_type(memory, session, ask):
    files = {
        "a.md": "No type.",
        "b.md": "---\ntype: user\n---\nText.",
        "c.md": "---\nmetadata:\n  type: reference\n---\nText.",
        "d.md": "\ufeff---\r\ntype: Project\r\n---\r\nText.",
        "e.md": "---\ntype: feedback\n---\nText.",
        "empty.md": "---\ntype: feedback\n---\n",
        "MEMORY.md": "- the index",
    }
    write_tree(memory, files)
    assert re.findall(r"## (\w+)\.md", ask(session)) == ["MEMORY", "e", "d", "c", "b", "a"]


def test_the_budget_counts_bytes_and_a_long_entry_does_not_end_the_list(memory, session, ask):
    write_tree(memory, {"a.md": "甲" * 2000, "b.md": "乙" * 2000, "c.md": "SHORT"})
    sent = ask(session)
    assert (sent.count("甲"), sent.count("乙"), sent.count("SHORT")) == (2000, 0, 1)
    assert "b.md" in session.frontend.notices[0]


def test_an_index_past_the_budget_is_cut_between_lines(memory, start, ask):
    write_tree(memory, {"MEMORY.md": "".join(f"- note {n} ends.\n" for n in range(100))})
    passage = re.search(r"<bridge.*</bridge>", ask(start(memory_budget=500)), re.DOTALL)[0]
    assert 450 < len(passage.encode()) <= 500
    assert passage.endswith("ends.\n</bridge>")


def test_a_work_tree_shares_its_repositorys_memory_and_an_impostor_does_not(
    claude, project, tmp_path, monkeypatch, start, ask
):
    commit(project, {"a.txt": "a"})
    git(project, "worktree", "add", str(tmp_path / "linked"))
    write_tree(tmp_path, {"impostor/.git": (tmp_path / "linked" / ".git").read_text()})
    bridge("on", "memory")
    monkeypatch.chdir(tmp_path / "linked")
    assert shared(ask(start())) == ["memory"]
    monkeypatch.chdir(tmp_path / "impostor")
    assert shared(ask(start())) == []


def test_a_long_path_is_found_by_the_start_of_its_key(home, project, monkeypatch, start, ask):
    deep = write_tree(project / ("x" * 200), {})
    write_tree(home, {f".claude/projects/{project_key(deep)[:200]}-1a2b/memory/a.md": "MY-MEMORY"})
    monkeypatch.chdir(deep)
    bridge("on")
    assert shared(ask(start())) == ["memory"]


def test_memory_follows_claudes_own_setting(claude, home, session, ask):
    write_tree(claude, {"settings.json": {"autoMemoryDirectory": "~/moved"}})
    write_tree(home, {"moved/a.md": "MOVED"})
    bridge("on")
    assert "MOVED" in ask(session)
