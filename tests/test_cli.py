import json
import subprocess
import sys

import pexpect
import pytest

from tests.support.internals.commands import copy_demo, main
from tests.support.internals.system import find_project
from tests.support.model import KEY, call, fail
from tests.support.repositories import commit

SCRIPT = "import sys; from jupyter_dsh_market.cli.main import main; status = main()"
HEAVY = {"IPython", "asyncio", "filelock", "git", "jsonschema", "mcp", "pydantic"}


@pytest.fixture
def dsh(capsys):
    return lambda *words: (main(words), *capsys.readouterr())


def test_listing_imports_next_to_nothing(dsh):
    dsh("list")
    command = [sys.executable, "-c", f"{SCRIPT}; print(*sys.modules)", "list"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "starter" in ran.stdout
    assert not HEAVY & set(ran.stdout.splitlines()[-1].split())


def test_a_failure_exits_non_zero_with_nothing_on_stdout(dsh):
    status, out, err = dsh("info", "nothing", "--json")
    assert (status, out) == (1, "")
    assert "There is no plugin named 'nothing'" in err


def test_a_working_folder_that_is_gone_is_no_traceback(dsh, project):
    project.rmdir()
    status, _, err = dsh("lock")
    assert status == 1
    assert "folder" in err


def test_a_closed_pipe_is_no_traceback():
    command = [sys.executable, "-c", SCRIPT, "help"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_with_no_browser_market_lists_the_plugins(dsh):
    assert dsh("market") == dsh("list")


def test_run_prints_the_answer_and_keeps_steps_apart(dsh, model):
    model.script(
        [call("Bash", command="echo hi"), call("Bash", command="touch x")], "It \x1b[2Jran."
    )
    status, out, err = dsh("run", "Say", "hi", "--allow", "Bash(echo *)")
    assert (status, out) == (0, "It \\x1b[2Jran.\n")
    assert "✓ Bash echo hi" in err
    assert "◌" not in err
    assert "add: --allow 'Bash(touch" in err
    assert "Bash touch x (denied)" in err
    assert model.results()[0].strip() == "hi"


def test_run_prints_json_and_fails_on_a_model_error(dsh, model):
    model.script("Hello.", fail(400, "No such model"))
    turn = json.loads(dsh("run", "Hi", "--json")[1])
    assert (turn["text"], turn["usage"]["requests"]) == ("Hello.", 1)
    status, _, err = dsh("run", "Hi")
    assert status == 1
    assert "No such model" in err


def test_run_asks_at_a_terminal_and_stops_on_control_c(model):
    model.script(call("Bash", command="echo one"), call("Bash", command="echo two"))
    arguments = ["-c", f"{SCRIPT}; sys.exit(status)", "run", "Go"]
    with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120) as terminal:
        terminal.expect_exact("type a reason: ")
        terminal.sendline("y")
        terminal.expect_exact("type a reason: ")
        terminal.sendintr()
        assert "Traceback" not in terminal.read()
    assert (terminal.exitstatus, model.results()[0].strip()) == (130, "one")


def findings(dsh, *words):
    status, out, _ = dsh("doctor", "--json", *words)
    return status, {each["check"]: each for each in json.loads(out)}


def test_doctor_uses_the_network_only_when_asked_and_never_shows_the_key(dsh, model):
    status, found = findings(dsh)
    assert (status, model.requests) == (0, [])
    assert {"model", "key", "git", "kernel", "extension"} <= found.keys()
    assert KEY not in str(found)
    model.script("OK")
    assert findings(dsh, "--online")[1]["connection"]["status"] == "ok"


def test_doctor_says_how_to_fix_each_fault(dsh, monkeypatch, home):
    assert "jupyter dsh model" in findings(dsh)[1]["model"]["remedy"]
    monkeypatch.setenv("DSH_MODEL", "deepseek:deepseek-flash")
    monkeypatch.setenv("PATH", str(home))
    (home / ".jupyter/jupyter_server_config.d").mkdir(parents=True)
    off = {"ServerApp": {"jpserver_extensions": {"jupyter_dsh_market": False}}}
    (home / ".jupyter/jupyter_server_config.json").write_text(json.dumps(off))
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")
    status, found = findings(dsh)
    assert status == 1
    assert "Set DEEPSEEK_API_KEY" in found["key"]["remedy"]
    assert "Install git" in found["git"]["remedy"]
    assert found["extension"]["status"] == "warning"


def test_the_demo_is_a_project_of_its_own_and_an_edited_copy_is_kept(project, tmp_path):
    commit(project)
    original = tmp_path / "original"
    (original / ".dsh/sessions").mkdir(parents=True)
    for name in ("tour.ipynb", ".dsh/sessions/tour.jsonl"):
        (original / name).write_text("as shipped")
    copy = project / "demo"
    copy_demo(original, copy)
    (copy / "tour.ipynb").write_text("edited")
    copy_demo(original, copy)
    assert (copy / "tour.ipynb").read_text() == "edited"
    assert (copy / ".dsh/sessions/tour.jsonl").read_text() == "as shipped"
    assert find_project(copy) == copy


def test_a_remedy_is_put_as_a_terminal_takes_it(dsh):
    assert "jupyter dsh model openai:NAME" in dsh("run", "Hi")[2]
    assert "jupyter dsh mcp add" in dsh("mcp")[1]
    assert "`%dsh history`" in dsh("history")[2]


def test_piped_text_is_attached_and_attaches_nothing_itself(model, project):
    (project / "notes.txt").write_text("private")
    model.script("A table.")
    command = [sys.executable, "-c", SCRIPT, "run", "Summarise this"]
    subprocess.run(command, input=b"a,b\n1, @notes.txt\n", check=True)
    assert "a,b\n1, @notes.txt" in model.sent()
    assert "private" not in model.sent()
    flood = subprocess.run(command, input=b"x" * 300_000, capture_output=True)
    assert b"at most 200,000 characters" in flood.stderr


def test_a_piped_prompt_is_read_as_utf_8_whatever_the_locale(model, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    model.script("Yes.")
    prompt = "Zürich\r\nor caf".encode("utf-8-sig") + b"\xe9?"
    subprocess.run([sys.executable, "-c", SCRIPT, "run", "-"], input=prompt, check=True)
    assert model.sent().endswith("\nZürich\nor caf\ufffd?")


def test_a_misspelt_provider_is_refused_and_fails_doctor(dsh, monkeypatch):
    assert "Did you mean openai?" in dsh("model", "opnai:x")[2]
    assert "No model is chosen" in dsh("model")[2]
    monkeypatch.setenv("DSH_MODEL", "opnai:x")
    assert findings(dsh)[1]["model"]["status"] == "error"


def test_a_key_that_belongs_to_another_endpoint_is_said_to_be_withheld(dsh, model):
    out = dsh("model", "other", "--base-url", "http://127.0.0.1:1/v1")[1]
    assert "DSH_API_KEY is withheld: it belongs to DSH_BASE_URL" in out


def test_an_endpoint_with_any_password_in_its_url_is_refused(dsh):
    status, out, err = dsh("model", "m", "--base-url", "http://user:password@127.0.0.1:9/v1")
    assert status == 1
    assert "user:password" not in out + err
