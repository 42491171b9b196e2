"""What makes a recorded turn stale in a kernel, and what does not."""

from pathlib import Path

import pytest
from PIL import Image

from tests.support.model import call, fail

TABLES = {
    "pandas": "import pandas as pd; sales = pd.DataFrame({{'n': {}}})",
    "polars": "import polars as pl; sales = pl.DataFrame({{'n': {}}})",
    "numpy": "import numpy as np; sales = np.array({}, dtype=[('n', int)])",
}
RECORDING = Path(".dsh/sessions/work.jsonl")


@pytest.fixture
def ask(kernel):
    """Runs one cell, again and again."""
    kernel.do("%dsh session work\n%dsh allow Python")
    return lambda prompt: kernel.do(f"%%dsh\n{prompt}", by="notebook", cell="a")


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_an_answer_about_a_plot_is_stale_once_its_data_changes(kernel, model, ask, table):
    code = "import pylab\njitter = pylab.rand(3)\npylab.plot(jitter, sales['n']);"
    model.script(call("Python", code=code), "It rises.", "It falls.")
    kernel.do(table.format([1, 2, 3]))
    ask("What is the trend?")
    assert "replayed" in ask("What is the trend?").text

    kernel.do(table.format([3, 2, 0]))
    again = ask("What is the trend?").text
    assert "drawn from sales" in again
    assert "It falls." in again


def test_an_answer_about_an_image_file_is_stale_once_the_picture_changes(model, ask):
    model.script("Red.", "Blue.")
    Image.new("RGB", (4, 4), "red").save("chart.png")
    ask("What colour is @chart.png?")
    assert "replayed" in ask("What colour is @chart.png?").text

    Image.new("RGB", (4, 4), "blue").save("chart.png")
    assert "Blue." in ask("What colour is @chart.png?").text


def test_an_answer_from_a_shape_alone_is_stale_once_that_changes(kernel, model, ask):
    model.script("`sales` has 3 rows.", "It has 2.")
    kernel.do(TABLES["pandas"].format([1, 2, 3]) + "; other = [1]")
    ask("How long is my table?")
    kernel.do("other = [1, 2]; new = 0")
    assert "replayed" in ask("How long is my table?").text

    kernel.do("sales = sales.head(2)")
    again = ask("How long is my table?").text
    assert "The variable sales has changed" in again
    assert "It has 2." in again


def test_another_error_gets_another_explanation_and_its_lines_are_not_recorded(kernel, model, ask):
    model.script("You divided by zero.", "That name is not defined.")
    kernel.run("login = ('hunter2', 1 / 0)")
    ask("Why did that fail?")
    assert "replayed" in ask("Why did that fail?").text

    kernel.run("no_such_name")
    assert "That name is not defined." in ask("Why did that fail?").text
    assert "hunter2" not in RECORDING.read_text()


@pytest.mark.parametrize("asking", ["s.ask(x)", "await s.ask_async(x)"])
def test_a_cell_that_asks_from_python_replaces_each_of_its_turns(kernel, model, ask, asking):
    def loop(words):
        kernel.do(f"for x in {words!r}: {asking}", by="notebook", cell="loop")
        return kernel.value("[turn.text for turn in s.turns]")

    model.script("A", "B", "Sum", "C")
    kernel.do("from jupyter_dsh_market import current_session; s = current_session()")
    loop("ab")
    ask("Sum up.")
    recorded = RECORDING.read_bytes()

    assert loop("ab") == ["A", "B", "Sum"]
    assert RECORDING.read_bytes() == recorded
    assert loop("abc") == ["A", "B", "C", "Sum"]
    assert loop("a") == ["A", "Sum"]


def test_a_prompt_that_is_asked_once_more_is_new_and_not_stale(kernel, model, ask):
    model.script("One.", "Two.")
    ask("Go on.")
    assert "stale" not in kernel.do("%%dsh\nGo on.").text


def test_a_typo_elsewhere_costs_no_live_call(kernel, model, ask):
    model.script("Hello.")
    kernel.run("1 / 0")
    ask("Greet me.")
    kernel.run("no_such_name")
    assert "replayed" in ask("Greet me.").text


@pytest.mark.parametrize(
    "code",
    [
        "import warnings; warnings.warn('Deprecated', FutureWarning)",
        "%time total = sum(range(1000))",
        "import time; print(f'Time:   00:00:{time.time_ns() // 1000 % 60:02}   Log-Likelihood: 3')",
        "import time; print(f'100%|#| 3/3 [00:00<00:00, {time.time_ns()}it/s]')",
    ],
)
def test_a_warning_or_a_timing_costs_no_live_call(model, ask, code):
    model.script(call("Python", code=code), "Done.")
    ask("Fit it.")
    assert all("replayed" in ask("Fit it.").text for _ in range(2))


def test_a_warning_that_is_shown_only_once_is_no_difference(kernel, model, ask):
    code = "import numpy\nfloat(numpy.log(-1)) and warnings.warn('Slow.\\n\\nSee the guide.')"
    kernel.do("import warnings; warnings.simplefilter('always')")
    model.script(call("Python", code=code), "Done.")
    ask("Fit it.")
    assert "See the guide" in model.sent()

    kernel.do("warnings.simplefilter('ignore')")
    assert "replayed" in ask("Fit it.").text


@pytest.mark.parametrize("code", ["%run clean.py", "import importlib; importlib.reload(steps);"])
def test_code_between_two_edits_never_replays_on_the_later_file(kernel, model, ask, code):
    def edit(old, new):
        return call("Edit", file_path="clean.py", old_string=old, new_string=new)

    Path("clean.py").write_text("rate = 1\n")
    kernel.do("import clean as steps\n%dsh allow Edit")
    model.script(edit("1", "22"), call("Python", code=code), edit("22", "333"), "Done.", "Anew.")
    ask("Raise it.")

    again = ask("Raise it.").text
    assert "Python used clean.py, which has edits that were recorded later" in again
    assert "Anew." in again
    assert "clean.py may already have later edits" in model.sent()
    assert Path("clean.py").read_text() == "rate = 333\n"
    assert "replayed" in ask("Raise it.").text


def test_a_live_take_that_failed_does_not_hide_the_answer_before_it(kernel, model, ask):
    step = call("Python", code="1")
    model.script(step, "One.", step, fail(400, "Down"))
    ask("Count.")
    kernel.do("%dsh session work --live")
    assert "Down" in kernel.run("%%dsh\nCount.").error

    kernel.do("%dsh session work --replay")
    assert "One." in ask("Count.").text


def test_a_call_that_nobody_could_approve_runs_once_it_is_allowed(kernel, model):
    model.script(call("Python", code="ran = True"), "I was denied.", "Done.")
    kernel.do("%dsh session work")
    assert "%dsh allow Python" in kernel.do("%%dsh\nGo.").text

    kernel.do("%dsh session work\n%dsh allow Python")
    assert "Done." in kernel.do("%%dsh\nGo.").text
    assert kernel.value("ran")


def test_steps_and_recordings_hold_no_home_however_it_is_spelled(
    kernel, model, ask, home, tmp_path
):
    (tmp_path / "link").symlink_to(home)
    kernel.do(f"import os; os.environ['HOME'] = {str(tmp_path / 'link')!r}")
    code = f"text = 'found in\\n{home}/a.csv', '-I{tmp_path}/link/include'"
    model.script(call("Python", code=code), "Done.")

    shown = ask("Look.").html

    assert "&lt;home&gt;/a.csv" in shown
    for text in (shown, RECORDING.read_text()):
        assert str(home) not in text
        assert str(tmp_path) not in text


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_an_answer_is_stale_after_an_edit_that_its_summary_does_not_show(kernel, model, ask, table):
    model.script("Before.", "After.")
    kernel.do(table.format([0] * 10 + [4, 9]))
    ask("Describe @sales")
    assert "replayed" in ask("Describe @sales").text

    kernel.do(table.format([0] * 10 + [5, 9]))
    again = ask("Describe @sales").text
    assert "data of sales" in again
    assert "After." in again


@pytest.fixture
def rates(kernel):
    """A module's file. The kernel is shared, so it may have imported another test's."""
    kernel.do("import sys; sys.modules.pop('rates', None); sys.path_importer_cache.clear()")
    return Path("rates.py")


def raise_rate(old="0.19", new="0.07"):
    return call("Edit", file_path="rates.py", old_string=old, new_string=new)


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        ("import rates", "import rates; total = rates.RATE"),
        ("import rates as r", "total = r.RATE"),
        ("from rates import RATE", "total = RATE"),
        ("from rates import rate as f", "total = f()"),
    ],
)
def test_a_loaded_module_with_later_edits_makes_its_users_stale(
    kernel, model, ask, rates, setup, code
):
    rates.write_text("RATE = 0.19\ndef rate(): return RATE\n")
    kernel.do(f"{setup}\n%dsh allow Edit")
    model.script(call("Python", code=code), raise_rate(), "Done.", "Anew.")
    ask("Total.")
    assert "Python used rates.py, which has edits" in ask("Total.").text


def test_code_that_leaves_a_loaded_module_alone_replays(kernel, model, ask, rates):
    rates.write_text("import math\nfrom math import sqrt\nRATE = 0.19\n")
    kernel.do("import math, rates\n%dsh allow Edit")
    model.script(call("Python", code="math.sqrt(4)"), raise_rate(), "Done.")
    ask("Total.")
    assert "replayed" in ask("Total.").text


@pytest.mark.parametrize(
    ("between", "why", "left"),
    [
        ([], "has edits that were recorded later", "0.07"),
        ([call("Python", code="open('rates.py').close()")], "was imported with its later", "0.19"),
    ],
)
def test_a_module_is_made_again_for_its_code_unless_the_later_one_is_loaded(
    kernel, model, ask, rates, between, why, left
):
    first = call("Python", code="import rates; first = rates.RATE")
    last = call("Python", code="import importlib; last = importlib.reload(rates).RATE")
    write = call("Write", file_path="rates.py", content="RATE = 0.19\n")
    kernel.do("import sys; sys.dont_write_bytecode = False\n%dsh allow Edit")
    model.script(write, *between, first, raise_rate(), last, "Done.", "Anew.")
    ask("Total.")

    kernel.do("del sys.modules['rates'], rates, first, last")
    assert "replayed" in ask("Total.").text
    assert kernel.value("[first, last]") == [0.19, 0.07]
    assert f"rates.py, which {why}" in ask("Total.").text
    assert left in rates.read_text()


def test_a_file_that_code_opened_without_naming_it_is_made_again(kernel, model, ask):
    kernel.do("load = lambda: open('rates.py').read()\n%dsh allow Edit")
    write = call("Write", file_path="rates.py", content="0.19")
    model.script(write, call("Python", code="seen = load()"), raise_rate(), "Done.")
    ask("Total.")
    assert "replayed" in ask("Total.").text
    assert (kernel.value("seen"), Path("rates.py").read_text()) == ("0.19", "0.07")
