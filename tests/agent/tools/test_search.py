import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.internals.agent import checkpoint, grep, in_thread
from tests.support.internals.connectors import submit
from tests.support.repositories import write_tree


def rows(agent, tool, **arguments):
    return agent.call(tool, **arguments).text.split("\n")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", ["a.py"]),
        ("./*.py", ["a.py"]),
        ("**/*.py", ["a.py", "src/b.py", "src/deep/c.py"]),
        ("src/*", ["src/b.py", "src/q.sql"]),
        ("src/**", ["src/b.py", "src/deep/c.py", "src/q.sql"]),
        ("**/*.{sql,csv}", ["data/x.csv", "src/q.sql", "z.py/d.csv"]),
        ("{src,data}/[bx].*", ["data/x.csv", "src/b.py"]),
        ("*.r", ["No matches."]),
    ],
)
def test_glob_lists_matching_files_by_name(agent, project, pattern, found):
    names = ["src/deep/c.py", "src/b.py", "src/q.sql", "a.py", "data/x.csv", "z.py/d.csv"]
    write_tree(project, dict.fromkeys([*names, ".venv/e.py"], "") | {".gitignore": "data/"})
    assert rows(agent, "Glob", pattern=pattern) == found


def test_recordings_are_searched_only_where_they_are_asked_for(agent, project):
    write_tree(project, {".dsh/sessions/a.jsonl": "x", "b/.dsh/sessions/a.jsonl": "x", "c": "x"})
    assert rows(agent, "Glob", pattern="**/*") == rows(agent, "Grep", pattern="x") == ["c"]
    for tool, arguments in [
        ("Glob", {"pattern": ".dsh/**"}),
        ("Glob", {"pattern": "**/.dsh/*/*"}),
        ("Grep", {"pattern": "x", "path": ".dsh/sessions"}),
        ("Grep", {"pattern": "x", "glob": ".dsh/**"}),
    ]:
        assert rows(agent, tool, **arguments)[0] == ".dsh/sessions/a.jsonl"


def test_long_lists_are_cut_and_say_so(agent, project):
    write_tree(project, {f"{n:03}": "x" for n in range(300)})
    assert rows(agent, "Glob", pattern="*")[199:] == [
        "199",
        "[the first 200 only: narrow the pattern]",
    ]
    assert rows(agent, "Grep", pattern="x", head_limit=2, offset=5) == [
        "005",
        "006",
        "[more: offset=7]",
    ]


def test_grep_has_three_modes_context_and_filters(agent, project):
    write_tree(project, {"a.py": "one\nTwo\nthree\nfour\ntwo\n", "b.md": "two", "c.bin": "two\0"})
    content = {"pattern": "^two$", "output_mode": "content"}
    assert rows(agent, "Grep", pattern="two") == ["a.py", "b.md"]
    assert rows(agent, "Grep", pattern="two", output_mode="count", **{"-i": True}) == [
        "a.py:2",
        "b.md:1",
    ]
    assert rows(agent, "Grep", **content, glob="*.py", **{"-B": 1}) == ["a.py-4-four", "a.py:5:two"]
    assert rows(agent, "Grep", **content, type="markdown") == ["b.md:1:two"]
    spanning = {"pattern": r"three\s+four", "output_mode": "content", "path": "a.py"}
    assert rows(agent, "Grep", **spanning) == ["No matches."]
    assert rows(agent, "Grep", **spanning, multiline=True) == ["a.py:3:three", "a.py:4:four"]


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"glob": "./app/**"}, "app/b.py|app/x/c.csv"),
        ({"glob": "./*.py"}, "a.py"),
        ({"glob": "app/"}, "app/b.py|app/x/c.csv"),
        ({"glob": "!*.py"}, "app/x/c.csv|my notes.md"),
        ({"glob": "!app"}, "a.py|my notes.md"),
        ({"glob": "*.py,*.csv"}, "a.py|app/b.py|app/x/c.csv"),
        ({"glob": "*.{md,csv}, a.py"}, "a.py|app/x/c.csv|my notes.md"),
        ({"glob": "*.py !app/**"}, "a.py"),
        ({"glob": "my *.md"}, "my notes.md"),
        ({"glob": "app/*.py", "path": "app"}, "app/b.py"),
        ({"glob": "x/*", "path": "app"}, "app/x/c.csv"),
        ({"glob": "app/**", "type": "python"}, "app/b.py"),
    ],
)
def test_grep_takes_the_globs_that_ripgrep_does(agent, project, arguments, found):
    write_tree(project, dict.fromkeys(["a.py", "app/b.py", "app/x/c.csv", "my notes.md"], "hit"))
    assert rows(agent, "Grep", pattern="hit", **arguments) == found.split("|")


def test_grep_takes_an_absolute_glob(agent, project):
    write_tree(project, dict.fromkeys(["a.py", "app/b.py"], "hit"))
    assert rows(agent, "Grep", pattern="hit", glob=f"{project}/app/*") == ["app/b.py"]


def test_grep_skips_what_git_ignores_unless_sent_there(agent, project):
    files = dict.fromkeys(["a.log", "build/a", "src/a.log", "src/keep.log", "src/b"], "hit")
    ignores = {".git/HEAD": "hit", ".gitignore": "*.log\nbuild/", "src/.gitignore": "!keep.log"}
    write_tree(project, files | ignores)
    for path in (".", "src"):
        assert rows(agent, "Grep", pattern="hit", path=path) == ["src/b", "src/keep.log"]
    assert rows(agent, "Grep", pattern="hit", path="build") == ["build/a"]


@given(
    st.text("ab \n", max_size=40), st.sampled_from(["a", "^a", "b$", r"a\s+b", "^$", "x*", "[^a]"])
)
def test_grep_finds_the_lines_that_re_does_across_blocks(
    agent, project, monkeypatch, text, pattern
):
    monkeypatch.setattr(grep, "BLOCK", 7)
    (project / "f").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    lines = enumerate(text.splitlines(), 1)
    expected = [f"f:{number}:{line}" for number, line in lines if re.search(pattern, line)]
    assert rows(agent, "Grep", pattern=pattern, output_mode="content") == (
        expected or ["No matches."]
    )


def test_a_faulty_or_runaway_pattern_is_an_error(agent, project, monkeypatch):
    monkeypatch.setattr(grep, "STUCK_SECONDS", 0.05)
    (project / "f").write_text("a" * 60 + "!")
    assert "not a regular expression" in agent.call("Grep", pattern="(").text
    assert "backtracks" in agent.call("Grep", pattern="^(a|aa)+$").text


def test_searches_never_show_what_read_would_ask_about_or_deny(agent, project, home):
    hidden = [".env", "keys/id_rsa", "hr/pay.csv", "draft.txt"]
    write_tree(project, dict.fromkeys([*hidden, "open.txt"], "hit"))
    write_tree(home, {"diary": "hit"})
    (project / "to-secret").symlink_to(".env")
    (project / "to-file").symlink_to(home / "diary")
    (project / "to-folder").symlink_to(home)
    agent.rules(allow=["Grep", "Glob"], deny="Read(hr/*.csv)", ask="Read(draft.txt)")
    expected = ["open.txt", "[6 files left out: Read needs permission for them]"]
    assert rows(agent, "Grep", pattern="hit") == rows(agent, "Glob", pattern="**/*") == expected
    for path in (".env", "to-folder", str(home)):
        assert "denied" in agent.call("Grep", pattern="hit", path=path).text
    for pattern in ("to-folder/*", "../*", "~/*", f"{home}/*"):
        assert "denied" in agent.call("Glob", pattern=pattern).text
    assert rows(agent, "Glob", pattern="*/../../**") == ["No matches."]


def test_approving_a_search_of_a_folder_does_not_open_its_secrets(agent, home):
    write_tree(home, {"data/a.txt": "hit", "data/.env": "hit", "diary": "hit"})
    (home / "data/link").symlink_to(home / "diary")
    agent.user.decide = "once"
    assert rows(agent, "Grep", pattern="hit", path="~/data") == [
        str(home / "data/a.txt"),
        "[2 files left out: Read needs permission for them]",
    ]


def test_a_long_output_can_be_searched_by_name_but_not_found(agent, home):
    write_tree(home, {".dsh/market/outputs/a.txt": "hit"})
    assert "a.txt" not in agent.call("Grep", pattern="hit", path="~/.dsh/market/outputs").text
    assert "a.txt" in agent.call("Grep", pattern="hit", path="~/.dsh/market/outputs/a.txt").text


def test_cancelling_ends_the_work_on_its_thread():
    begun, ended = threading.Event(), threading.Event()

    def work():
        begun.set()
        try:
            while not ended.wait(0.01):
                checkpoint()
        finally:
            ended.set()

    running = submit(in_thread(work))
    assert begun.wait(30)
    running.cancel()
    assert ended.wait(30)


def test_grep_says_where_an_encoding_may_have_hidden_a_match(agent, project):
    write_tree(project, {"a.csv": "Müller".encode("latin-1"), "b.csv": "Müller"})
    unsure = "[a.csv: not UTF-8, so letters beyond ASCII may have been missed]"
    assert rows(agent, "Grep", pattern="Müller") == [unsure, "b.csv"]
    assert rows(agent, "Grep", pattern="ller") == ["a.csv", "b.csv"]
    assert rows(agent, "Grep", pattern="ller", path="a.csv", output_mode="content") == [
        "a.csv:1:M\ufffdller",
        unsure,
    ]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_grep_names_the_text_files_that_it_cannot_search(agent, project, encoding):
    write_tree(project, {"a.csv": "name\nSmith".encode(encoding), "b.bin": b"\x89\0Smith"})
    (note,) = rows(agent, "Grep", pattern="Smith")
    assert note.startswith("[a.csv: not searched, because it is UTF-16 or UTF-32 and not UTF-8.")
    assert "because it is binary" in agent.call("Grep", pattern="Smith", path="b.bin").text
