"""What makes a recorded turn stale in a kernel, and what does not."""

import random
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
    ask("Explain this")
    assert "replayed" in ask("Explain this").text

    kernel.run("no_such_name")
    assert "That name is not defined." in ask("Explain this").text
    assert "hunter2" not in RECORDING.read_text()


@pytest.mark.parametrize("asking", ["s.ask(x)", "await s.ask_async(x)"])
def test_a_cell_that_asks_from_python_replaces_each_of_its_turns(kernel, model, ask, asking):
    def loop(words):
        """The check prints nothing, since it is the cell above the next run."""
        kernel.do(f"for x in {words!r}: {asking}", by="notebook", cell="loop")
        kernel.do("_ = Path('texts').write_text(' '.join(turn.text for turn in s.turns))")
        return Path("texts").read_text().split()

    model.script("A", "B", "Sum", "C")
    kernel.do("from pathlib import Path")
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
    assert "See the guide" not in "".join(model.results(1))

    kernel.do("warnings.simplefilter('ignore')")
    assert "replayed" in ask("Fit it.").text


def test_an_answer_about_a_warning_is_stale_under_another_warning(kernel, model, ask):
    model.script("The warning means that it is slow.", "It means that it is old.")
    kernel.do("import warnings; warnings.simplefilter('always')")
    for text in ("Slow", "Slow", "Old"):
        kernel.do(f"warnings.warn('{text}')", by="notebook", cell="above")
        shown = ask("What does that mean?").text
    assert "A warning of the cell above has changed" in shown


def test_a_cell_that_is_attached_by_id_is_found_by_its_code_where_there_are_no_ids(kernel, model):
    plot, prompt = "plt.plot(sales);", "%%dsh\nWhat does @cell:chart show?"
    kernel.do("%dsh session work\nimport matplotlib.pyplot as plt\nsales = [1, 2]")
    kernel.do(plot, by="notebook", cell="chart")
    kernel.do("pass", by="notebook")
    model.script("A rise.")
    kernel.do(prompt, by="notebook")

    errors = []
    for sales in ([1, 2], [2, 1]):
        kernel.do("pass", by="notebook", metadata={"deletedCells": ["chart"]})
        for code in (f"%dsh session work --replay\nsales = {sales}", plot, "pass"):
            kernel.do(code)
        errors.append(kernel.run(prompt).error)
    assert errors[0] == ""
    assert "The output of cell chart has changed" in errors[1]


@pytest.mark.parametrize(("journal", "replays"), [("delete", True), ("wal", False)])
def test_an_insert_on_an_open_connection_is_not_made_twice(kernel, model, ask, journal, replays):
    kernel.do("import sqlite3; db = sqlite3.connect('a.db')")
    kernel.do(f"db.executescript('pragma journal_mode={journal}; create table t(n)');")
    count = "db.execute('select count(*) from t').fetchone()[0]"
    code = f"db.execute('insert into t values (1)'); db.commit(); {count}"
    model.script(call("Python", code=code), "One row.", "It is there already.")
    ask("Add it.")

    assert ("replayed" in ask("Add it.").text) == replays
    assert kernel.value(count) == 1


def test_code_that_makes_a_folder_and_goes_into_it_replays(kernel, model, ask, project):
    model.script(call("Python", code="import os; os.mkdir('out'); os.chdir('out')"), "Done.")
    ask("Go in.")
    kernel.do("os.chdir('..')")
    assert "replayed" in ask("Go in.").text
    assert kernel.value("os.getcwd()") == str(project / "out")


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


SHOWN = {
    "a plot of a file": "pd.read_csv('s.csv').plot();",
    "bars from a helper": "plt.bar(['a', 'b'], load()); plt.show()",
    "a scatter plot": "plt.scatter([1, 2], load());",
    "a plot of a dict": "plt.plot(table['n']);",
    "an image": "plt.imshow([load()]);",
    "a colour": "plt.bar([1], [1], color=(load()[1] / 1000, 0, 0));",
    "the place of a label": "plt.text(load()[1] / 1000, 0, 'peak');",
    "the size of a marker": "plt.plot([1], 'o', markersize=load()[1] / 101);",
    "a title": "plt.title(str(load()));",
    "a row after a temporary path": "print(f'{tempfile.mktemp()},{load()[1]}')",
    "an updated display": "display('', display_id=True).update(f'AUC {load()[1]}')",
    "a number after a time": "print(f'Wall time: 3 s, AUC {load()[1]}')",
    "a log line": "log.warning('accuracy %s', load()[1])",
}
SETUP = """
import logging, tempfile, pandas as pd, matplotlib.pyplot as plt
load = lambda: list(pd.read_csv('s.csv').n)
log = logging.getLogger('fit')
log.handlers = [logging.StreamHandler()]
log.handlers[0].setFormatter(logging.Formatter('%(asctime)s %(message)s'))
"""


def test_whatever_the_model_saw_a_turn_is_stale_exactly_when_that_changes(kernel, model):
    """Each kind of evidence rests on a random number, which stays as it is and then changes."""
    choose = random.Random(8)

    def put(number):
        Path("s.csv").write_text(f"n\n1\n{number}\n")
        Path("big.csv").write_text("0\n" * 2500 + f"{number}\n")
        kernel.do(f"table = {{'n': [1, {number}]}}")
        kernel.do(f"parts = [pd.DataFrame({{'n': [[0] * 20 + [{number}]]}})]")
        kernel.do(f"users = pd.DataFrame({{'token': ['t{number}'], 'n': [1]}})")
        kernel.do(f"%dsh cost\nprint({number})", by="notebook", cell="above")

    cases = {name: ("Look.", [call("Python", code=code)]) for name, code in SHOWN.items()}
    cases |= {
        "the end of an attachment": ("Sum up @big.csv", [call("Python", code="1")]),
        "a secret column": ("Describe @users", [call("Python", code="1")]),
        "a list in a table in a list": ("Describe @parts", [call("Python", code="1")]),
        "the cell above": ("What does this say?", []),
    }
    kernel.do(f"%dsh allow Python\n{SETUP}")
    for name, (prompt, replies) in cases.items():
        old, new = choose.sample(range(2, 1000), 2)
        model.script(*replies, "Done.")
        errors = []
        for number, flag in [(old, ""), (old, "--replay"), (new, "--replay")]:
            kernel.do(f"%dsh session '{name}' {flag}")
            put(number)
            errors.append(kernel.run(f"%%dsh\n{prompt}", by="notebook", cell="a").error or "")
        assert errors[:2] == ["", ""], name
        assert "has changed" in errors[2], name


def test_a_figure_replays_under_another_theme(kernel, model, ask):
    code = "plt.plot([1, 2]); plt.bar([0], [1]); plt.scatter([1], [1]); plt.axis('off');"
    theme = "{'axes.prop_cycle': plt.cycler(color='rgb'), 'axes.facecolor': 'k'}"
    kernel.do("import matplotlib.pyplot as plt; usual = dict(plt.rcParams)")
    model.script(call("Python", code=code), "Done.")
    ask("Plot it.")
    kernel.do(f"plt.rcParams.update({theme})")
    shown = kernel.run("%%dsh\nPlot it.", by="notebook", cell="a").text
    kernel.do("plt.rcParams.update(usual)")
    assert "replayed" in shown


def test_the_cell_above_is_the_same_where_cells_are_not_counted(kernel, model):
    model.script("Two.")
    for by, flag in [("notebook", ""), ("nbval", "--replay")]:
        for code in (f"%dsh session work {flag}", "print(0); 0", "print(1); 2", "%%dsh\nWhat?"):
            shown = kernel.do(code, by=by).text
    assert "replayed" in shown


def test_a_changed_output_further_up_is_named(kernel, model, ask):
    model.script("Good.")
    shown = []
    for score in (91, 91, 52):
        Path("score").write_text(str(score))
        kernel.do("open('score').read()", by="notebook", cell="score")
        kernel.do("pass", by="notebook", cell="above")
        shown.append(ask("How good is it?").text)
    assert ["the output of a cell above" in each for each in shown] == [False, False, True]


def test_another_version_of_a_package_that_the_code_used_is_named(kernel, model, ask):
    kernel.do("import sys, types\nfit = sys.modules['fit'] = types.ModuleType('fit')")
    kernel.do("fit.__version__, fit.score = '1.0', 3")
    model.script(call("Python", code="fit.score"), "Three.", "Four.")
    ask("Score it.")

    kernel.do("fit.__version__ = '2.0'")
    again = ask("Score it.").text
    assert "replayed" in again
    assert "fit (it was 1.0 and is now 2.0)" in again

    kernel.do("fit.score = 4")
    assert "These packages differ too: fit" in ask("Score it.").text


def test_allow_once_holds_only_for_code_that_stayed_in_the_kernel(kernel, model):
    model.script(call("Python", code="x = 1"), "Set.")
    model.script(call("Python", code="open('out.txt', 'w').close()"), "Saved.")
    kernel.do("%dsh session work")
    for prompt in ("Set.", "Save."):
        kernel.do(f"%%dsh\n{prompt}", by="console", answers=["y"])

    kernel.do("%dsh session work")
    assert "replayed" in kernel.do("%%dsh\nSet.").text
    assert "this call changed out.txt. Python needs permission" in kernel.run("%%dsh\nSave.").error


def test_a_file_outside_the_project_is_watched_if_the_code_names_its_folder(kernel, model, home):
    kernel.do("from pathlib import Path\nsettings = {'out': Path.home() / 'reports'}")
    kernel.do("def save(n):\n    out = settings['out']\n    (out / f'{n}.txt').write_text('made')")
    (home / "reports").mkdir()
    model.script(call("Python", code="save(1)"), "Saved.")
    kernel.do("%dsh session work\n%dsh allow Python")
    kernel.do("%%dsh\nSave.")
    (report := home / "reports/1.txt").write_text("mine")

    kernel.do("%dsh session work --replay")
    assert "1.txt has changed since this Python call" in kernel.run("%%dsh\nSave.").error
    assert report.read_text() == "mine"
