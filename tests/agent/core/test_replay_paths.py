"""Paths on their way into a recording, and back into calls in another folder."""

import json
import shlex
import shutil
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from jupyter_dsh_market import DshError, Session
from tests.support.frontend import Recorder
from tests.support.internals.agent import Part, PathMarks, with_local_paths
from tests.support.model import call

ODD_NAMES = ["churn copy", "Zoë's", 'a"b\\n $HOME {x}; `id`']


def marks_of(project):
    return PathMarks(SimpleNamespace(project=project, origins=()), "a-session")


def moved(tool, old, new, **arguments):
    hidden = {key: marks_of(old).hide(value) for key, value in arguments.items()}
    return with_local_paths(Part("call", tool=tool, arguments=hidden), marks_of(new))


@pytest.fixture
def run_in(monkeypatch, tmp_path):
    """Runs one turn in a folder, which starts as a copy of `churn`."""
    (tmp_path / "churn/.git").mkdir(parents=True)
    (tmp_path / "churn/data").write_text("precious")

    def run_in(name, mode="auto"):
        if not (tmp_path / name).exists():
            shutil.copytree(tmp_path / "churn", tmp_path / name)
        monkeypatch.chdir(tmp_path / name)
        with Session(frontend=Recorder("once")) as session:
            session.record("work", mode)
            return session.ask("Go")

    return run_in


@pytest.mark.parametrize("name", ODD_NAMES)
@pytest.mark.parametrize(
    ("tool", "key", "text"),
    [
        ("Bash", "command", "rm -rf PLACE/out"),
        ("Bash", "command", 'rm -rf "PLACE/out"'),
        ("Bash", "command", "cd 'PLACE' && rm -rf out"),
        ("Python", "code", "import shutil  # it's\nshutil.rmtree('PLACE/out')"),
        ("Python", "code", "import shutil\nshutil.rmtree(f\"PLACE/{'out'}\")"),
    ],
)
def test_a_call_in_a_copy_acts_on_the_copy_alone(model, run_in, tmp_path, name, tool, key, text):
    original = tmp_path / "churn"
    (original / "out").mkdir()
    model.script(call(tool, **{key: text.replace("PLACE", str(original))}), "Cleared.")
    run_in("churn")
    (original / "out").mkdir()

    assert run_in(name, "replay").replayed
    assert not (tmp_path / name / "out").exists()
    assert (original / "out").exists()


def test_a_call_that_cannot_be_quoted_is_stale_and_never_runs(model, run_in, tmp_path):
    command = f"out={tmp_path}/churn/out; rm -rf $out"
    model.script(call("Bash", command=command), "Cleared.", "Nothing to clear.")
    run_in("churn")

    with pytest.raises(DshError, match=r"Bash call .* has ' ' in it and cannot be quoted safely"):
        run_in("churn copy", "replay")
    assert run_in("churn copy").steps == ()
    assert (tmp_path / "churn/data").exists()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "find /data/churn/out | xargs rm -rf"}),
        ("Bash", {"command": "sh -c 'rm -rf /data/churn/out'"}),
        ("Bash", {"command": "bash <<END\nrm -rf /data/churn/out\nEND"}),
        ("Bash", {"command": "python -c \"print('/data/churn')\""}),
        ("Python", {"code": "out = '/data/churn/out'\nos.system('rm -rf ' + out)"}),
        ("Python", {"code": "run('rm -rf /data/churn/out')"}),
        ("Python", {"code": "!rm -rf /data/churn/out"}),
        ("Python", {"code": "os.popen('/data/churn/clean')"}),
        ("Python", {"code": '%run "/data/churn/clean.py"'}),
        ("Python", {"code": 'open(r"/data/churn/data")'}),
        ("Write", {"file_path": "Makefile", "content": "clean:\n\trm -rf /data/churn/out"}),
        ("Edit", {"file_path": "clean.sh", "old_string": "out", "new_string": "/data/churn/out"}),
        ("Skill", {"skill": "clean", "args": "/data/churn/out"}),
    ],
)
def test_a_path_is_not_put_where_it_would_be_read_again(tool, arguments):
    with pytest.raises(DshError, match="cannot be quoted safely"):
        moved(tool, "/data/churn", '/data/churn "copy"', **arguments)


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'ls \"/data/my churn/out\"'",
        "ls /data/my\\ churn/out",
        "curl file:///data/my%20churn",
    ],
)
def test_a_call_that_was_written_for_a_space_takes_another_as_it_is(command):
    for new in ("my churn", "my copy"):
        expected = command.replace("churn", new[3:])
        assert moved("Bash", "/data/my churn", f"/data/{new}", command=command) == {
            "command": expected
        }


@pytest.mark.parametrize(
    ("tool", "key", "text"),
    [
        ("Bash", "command", 'python3 "/data/churn/make-report/read.py" data.csv'),
        ("Python", "code", 'exec(open("/data/churn/script.py").read())'),
        ("Python", "code", '%run "/data/churn/script.py"'),
        ("Python", "code", "pd.read_csv('/data/churn/data.csv').name.str.split()"),
    ],
)
def test_a_quoted_script_or_data_file_takes_a_space(tool, key, text):
    expected = text.replace("churn", "churn copy")
    assert moved(tool, "/data/churn", "/data/churn copy", **{key: text}) == {key: expected}


def test_a_windows_path_keeps_its_backslashes():
    folder = PureWindowsPath(r"C:\Users\new\churn")
    for literal in ("'/data/churn'", 'r"/data/churn"', "'''/data/churn'''"):
        assert eval(moved("Python", "/data/churn", folder, code=literal)["code"]) == str(folder)
    line = moved("Bash", "/data/churn", folder, command="ls /data/churn")["command"]
    assert shlex.split(line) == ["ls", str(folder)]
    assert moved("Python", folder, "/data/churn", code=repr(str(folder)))["code"] == "'/data/churn'"


def test_a_files_path_and_prose_are_not_quoted():
    assert moved(
        "Write", "/data/churn", "/data/a b", file_path="/data/churn/a.md", content="In /data/churn."
    ) == {"file_path": "/data/a b/a.md", "content": "In /data/a b."}


def test_a_call_on_the_folder_of_a_missing_plugin_is_refused():
    part = Part("call", tool="Bash", arguments={"command": "ls <<dsh:plugin:gone>>/bin"})
    with pytest.raises(DshError, match="plugin:gone, which is missing"):
        with_local_paths(part, marks_of("/data/churn"))


@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        ascii,
        shlex.quote,
        lambda path: repr(json.dumps(path)),
        lambda path: repr(path.encode()),
        lambda path: Path(path).as_uri(),
        lambda path: quote(f"file://{path}", safe=""),
    ],
)
def test_a_home_is_marked_in_any_spelling_and_compares_equal(monkeypatch, spell):
    monkeypatch.setenv("HOME", "/home/josé o'neil")
    marks, text = marks_of("/data/churn"), spell("/home/josé o'neil/data")

    assert "neil" not in marks.hide(text) + marks.shorten(text)
    assert marks.reveal(marks.hide(text)) == text
    assert "<<dsh:home>>" in marks.comparable(text)


def test_a_turn_that_printed_an_escaped_folder_replays_elsewhere(model, run_in, tmp_path):
    code = "import json, pathlib\nat = pathlib.Path.cwd()\nprint(json.dumps(str(at)), at.as_uri())"
    model.script(call("Python", code=code), "Here.")
    run_in("josé")
    shutil.copytree(tmp_path / "josé", tmp_path / "ann")

    assert "jos" not in Path(".dsh/sessions/work.jsonl").read_text()
    assert run_in("ann", "replay").replayed
