import os
import subprocess
import sys

import nbformat
import pexpect
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbconvert import HTMLExporter

from tests.support.browser import write_notebook
from tests.support.model import call, say

IMPORT = "from jupyter_dsh_market import Session, current_session, tool\n"


def test_a_session_works_from_a_plain_cell_and_from_one_that_awaits(kernel, model):
    model.script("One.", "Two.", "Three.")
    kernel.do(IMPORT + "session = Session(); first = session.ask('1')")
    kernel.do("second = await session.ask_async('2')")
    kernel.do("%%dsh\n3")
    assert kernel.value("[first.text, second.text, second.usage.requests]") == ["One.", "Two.", 1]
    assert kernel.value("[turn.text for turn in current_session().turns]") == ["Three."]
    assert not kernel.value("hasattr(__import__('asyncio'), '_nest_patched')")


def test_a_function_defined_in_a_cell_is_a_tool_on_the_next_turn(kernel, model):
    kernel.do(IMPORT + "@tool\ndef greet(name: str) -> str:\n  'Greet.'\n  return 'Hi ' + name")
    kernel.do("%dsh allow greet")
    model.script(call("greet", name="Ada"), "Done.")
    kernel.do("%%dsh\nGreet Ada.")
    assert model.results() == ["Hi Ada"]


def test_a_script_shares_its_main_namespace_and_keeps_its_stdout(model):
    model.script(call("Python", code="doubled = base * 2"), "Doubled.")
    script = (
        "import sys\n" + IMPORT + "base = 21\nsession = Session()\n"
        "session.gate.add('allow', ['Python'])\n"
        "print(session.ask('Double it.').text, doubled, 'IPython' in sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, input="")
    assert ran.stdout == "Doubled. 42 False\n", ran.stderr
    assert "Python doubled = base * 2" in ran.stderr


def test_terminal_ipython_runs_commands_and_turns_and_asks_at_its_prompt(model):
    model.script(call("Python", code="6 * 7"), "It is **forty-two**.")
    arguments = ["-m", "IPython", "--simple-prompt", "--ext", "jupyter_dsh_market"]
    with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120) as terminal:
        for expected, typed in [
            ("In [1]", "%dsh model"),
            ("scripted", "%%dsh\nMultiply.\n\n"),
            ("Allow Python? [y]es", "y"),
            ("forty-two", ""),
            ("tokens in", "exit"),
        ]:
            terminal.expect_exact(expected)
            terminal.sendline(typed)
    assert model.results() == ["42"]


def test_a_recorded_notebook_reruns_with_no_model_and_passes_nbval(model, project):
    model.script(say("", call("Python", code="print(6 * 7)"), reasoning="Multiply."), "It is 42.")
    setup = "%load_ext jupyter_dsh_market\n%dsh allow Python\n%dsh session sums"
    write_notebook(project / "sums.ipynb", setup, "%%dsh\nMultiply.")
    notebook = nbformat.read(project / "sums.ipynb", 4)
    NotebookClient(notebook).execute()

    notebook.cells[0].source += " --replay"
    for name in model.environment:
        del os.environ[name]
    notebook.cells.append(nbformat.v4.new_code_cell("%%dsh\nA prompt that was never recorded."))
    with pytest.raises(CellExecutionError, match="record"):
        NotebookClient(notebook).execute()
    notebook.cells.pop()
    assert not notebook.metadata.get("widgets", {})
    page = HTMLExporter(template_name="basic").from_notebook_node(notebook)[0]
    assert "It is 42." in page
    assert "<summary>" in page

    nbformat.write(notebook, project / "sums.ipynb")
    (project / "times.cfg").write_text("[time]\nregex: \\d+\\.\\d s\nreplace: TIME\n")
    command = ["-m", "pytest", "--nbval", "--nbval-sanitize-with=times.cfg", "sums.ipynb"]
    ran = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert "2 passed" in ran.stdout, ran.stdout
    assert len(model.requests) == 2


def test_the_kernels_rules_hold_for_every_session_in_it_whenever_it_was_made(
    kernel, model, project
):
    (project / "pay.csv").write_text("salaries")
    kernel.do(IMPORT + "early = Session()")
    kernel.do('%dsh deny "Read(/pay.csv)"\n%dsh allow Python')
    for session in ("early", "Session()"):
        model.script([call("Read", file_path="pay.csv"), call("Python", code="1")], "Done.")
        kernel.do(f"turn = {session}.ask('Go.')")
        assert kernel.value("[step.status for step in turn.steps]") == ["denied", "done"]
        assert "salaries" not in model.sent()

    kernel.do("early.gate.add('allow', ['Bash'])")
    assert "Bash" not in kernel.do("%dsh allow").text


def test_a_new_session_starts_with_the_kernels_model_and_effort(kernel, model):
    model.script("Hello.")
    kernel.do(IMPORT + "%dsh model other --effort high\nSession().ask('Hi.')")
    assert (model.requests[0]["model"], model.requests[0]["reasoning_effort"]) == ("other", "high")


def test_the_market_as_json_is_the_list(kernel):
    assert kernel.do("%dsh market --json").json == kernel.do("%dsh list --json").json


def test_a_script_is_told_how_a_script_allows_a_call(model):
    model.script(call("Python", code="1"), "Denied.")
    command = [sys.executable, "-c", IMPORT + "Session().ask('Go.')"]
    ran = subprocess.run(command, capture_output=True, text=True, input="")
    assert "session.gate.add('allow', ['Python'])" in ran.stderr


def test_the_cell_says_when_a_mention_attaches_nothing(kernel, model):
    model.script("Hello.")
    kernel.do("orders = [1]")
    text = kernel.do("%%dsh\nSum @ordrs, and @orders for a@b.org as in\n@dataclass\nclass A").text
    assert "Nothing is attached for @ordrs. Did you mean @orders?" in text
    assert text.count("Nothing is attached") == 1


def test_a_column_names_its_frame_and_a_missing_file_does_not(kernel, model):
    kernel.do("import pandas as pd")
    kernel.do("sales = pd.DataFrame({'amount': [73000 + 519]})")
    model.script("Which file?", "Done.")
    assert "Nothing is attached" in kernel.run("%%dsh\nRead @sales.csv").text
    assert "73519" not in model.sent().replace(",", "")
    assert "Nothing is attached" not in kernel.run("%%dsh\nPlot @sales.amount.").text
    assert "73519" in model.sent().replace(",", "")
