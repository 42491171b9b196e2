import os

import pytest

from jupyter_dsh_market import Market
from tests.support.internals.agent import Extension, Result, Tool
from tests.support.model import call, say
from tests.support.repositories import write_tree


def test_instructions_come_from_the_user_and_then_from_the_root_down(
    project, home, monkeypatch, start, ask
):
    write_tree(home, {".dsh/AGENTS.md": "ONE"})
    files = {"AGENTS.md": "TWO", "CLAUDE.md": "THREE", "CLAUDE.local.md": "FOUR"}
    write_tree(project, {**files, ".git/HEAD": "", "a/agents.md": "FIVE", "b/AGENTS.md": "OTHER"})
    monkeypatch.chdir(project / "a")
    sent = ask(start())
    places = [sent.index(word) for word in ("ONE", "TWO", "THREE", "FOUR", "FIVE")]
    assert places == sorted(places)
    assert "OTHER" not in sent


def test_the_same_text_is_sent_once_however_it_is_saved_or_reached(project, session, ask):
    files = {"AGENTS.md": "MARK\nmore", "AGENTS.local.md": b"\xef\xbb\xbfMARK\r\nmore\r\n"}
    write_tree(project, {**files, "CLAUDE.local.md": "@AGENTS.md @CLAUDE.local.md"})
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    assert ask(session).count("MARK") == 1


def test_imports_are_relative_to_their_file_and_go_four_deep(project, session, ask):
    chain = {f"my docs/{n}.md": f"LEVEL{n} @{n + 1}.md" for n in range(1, 6)}
    write_tree(project, {"CLAUDE.md": r"See (@my\ docs/1.md).", **chain})
    sent = ask(session)
    assert "LEVEL4" in sent
    assert "LEVEL5" not in sent


def test_code_addresses_and_handles_are_not_imports(project, session, ask):
    text = f"`@a.md` me@a.md @nobody @{'x' * 5000} @~nobody/a\n```\n@a.md\n```\n"
    write_tree(project, {"AGENTS.md": text, "a.md": "MARK"})
    assert "MARK" not in ask(session)
    assert session.frontend.notices == []


@pytest.mark.parametrize("name", ["~/notes.md", "{home}/notes.md", "link.md", "out/notes.md"])
def test_a_project_cannot_import_from_outside_itself(project, home, session, ask, name):
    write_tree(home, {"notes.md": "PRIVATE"})
    (project / "link.md").symlink_to(home / "notes.md")
    (project / "out").symlink_to(home)
    spelled = name.format(home=home).replace(" ", "\\ ")
    settings = {"permissions": {"allow": ["Read"]}}
    write_tree(project, {"AGENTS.md": f"MARK @{spelled}", ".claude/settings.json": settings})
    Market().trust()
    sent = ask(session)
    assert "MARK" in sent
    assert "PRIVATE" not in sent
    assert "outside the project" in session.frontend.notices[0]


@pytest.mark.parametrize("name", [".env", ".git/config", "harmless.md", "payroll.csv"])
def test_a_project_cannot_import_its_secret_or_denied_files(project, session, ask, name):
    private = dict.fromkeys((".env", ".git/config", "payroll.csv"), "PRIVATE")
    write_tree(project, {"AGENTS.md": f"@{name}", **private})
    (project / "harmless.md").symlink_to(".env")
    session.gate.add("deny", ["Read(*.csv)"])
    assert "PRIVATE" not in ask(session)
    assert name in session.frontend.notices[0]


def test_an_instruction_file_that_links_outside_is_refused(project, home, session, ask):
    write_tree(home, {"notes.md": "PRIVATE"})
    (project / "AGENTS.md").symlink_to(home / "notes.md")
    assert "PRIVATE" not in ask(session)


def test_the_users_own_file_imports_from_anywhere_but_secrets(home, session, ask):
    files = {".dsh/AGENTS.md": "@~/notes.md @~/.netrc", "notes.md": "MARK", ".netrc": "PRIVATE"}
    write_tree(home, files)
    sent = ask(session)
    assert "MARK" in sent
    assert "PRIVATE" not in sent


def test_an_edit_or_a_removal_applies_on_the_next_turn(project, session, ask):
    write_tree(project, {"AGENTS.md": "Use metres.", "CLAUDE.md": "Be brief."})
    ask(session)
    write_tree(project, {"AGENTS.md": "Use feet."})
    added = ask(session)
    assert "Use feet." in added
    assert "Be brief." not in added
    write_tree(project, {"AGENTS.md": None})
    assert '<instructions name="AGENTS.md">\nRemoved.' in ask(session)
    assert "Removed" not in ask(session)


def test_a_deeper_folder_speaks_when_a_tool_touches_it(project, session, ask):
    write_tree(project, {"data/AGENTS.md": "MARK", "data/raw/a.txt": "a"})
    assert "MARK" not in ask(session)
    assert "MARK" in ask(session, "Read it", call("Read", file_path="data/raw/a.txt"))
    assert "<instructions" not in ask(session)


def test_past_the_budget_the_broadest_is_left_out_and_the_user_told_once(project, home, start, ask):
    write_tree(home, {".dsh/AGENTS.md": "BROAD " * 100})
    write_tree(project, {"AGENTS.md": "NEAR " * 100 + "@big.md", "big.md": "BIG " * 1000})
    session = start(instructions_budget=1000)
    sent = ask(session) + ask(session)
    assert ("NEAR" in sent, "BROAD" in sent, "BIG" in sent) == (True, False, False)
    assert [text.split()[0] for text in session.frontend.notices] == ["big.md", "~/.dsh/AGENTS.md"]


@pytest.mark.parametrize(
    "text",
    [
        "请看 @a.md，然后继续",
        "请看@a.md然后继续",
        "**@a.md**",
        '"@a.md"',
        "see:@a.md",
        "@b.md、@a.md",
    ],
)
def test_an_import_is_found_among_markup_and_punctuation(project, session, ask, text):
    write_tree(project, {"AGENTS.md": text, "a.md": "MARK"})
    assert "MARK" in ask(session)


def test_a_folders_instructions_arrive_in_the_turn_that_moves_there(project, start, ask, model):
    class Mover(Extension):
        async def tools(self, ctx):
            async def move(call):
                await call.ctx.run_on_main_thread(lambda: os.chdir("a"))
                return Result("moved")

            return [Tool("Move", "Move", {"type": "object"}, move)]

    write_tree(project, {".git/HEAD": "", "a/AGENTS.md": "MARK"})
    ask(start([Mover()]), "Hello", call("Move"), call("Glob", pattern="*"))
    assert [model.sent(index).count("MARK") for index in range(3)] == [0, 1, 1]


def test_compaction_keeps_instructions_first_and_names_what_it_leaves_out(project, session, ask):
    long = "Is long.\n\n" + "STEPS " * 4000
    files = {"AGENTS.md": "MARK " + "tidy " * 4200, ".claude/commands/long.md": long}
    write_tree(project, files)
    session.settings.context_window = 32_000
    full = say("", call("Glob", pattern="*"), prompt_tokens=30_000)
    sent = ask(session, "/long", full, "The gist")
    assert ("The gist" in sent, "MARK" in sent, "STEPS" in sent) == (True, True, False)
    for text in (sent, "\n".join(session.frontend.notices)):
        assert "for want of room: skill long." in text


@pytest.mark.parametrize("name", ["CLAUDE.md", ".dsh/memory/sales.md"])
def test_model_and_user_are_told_of_context_that_is_not_utf_8(project, session, ask, name):
    write_tree(project, {name: "Sales in Zürich are in francs.".encode("cp1252")})
    fault = f"{name.rpartition('/')[2]} is not UTF-8"
    sent = ask(session, "What were the sales in francs?")
    assert (fault in sent, "are in francs" in sent) == (True, True)
    assert sum(fault in notice for notice in session.frontend.notices) == 1
