import json

import pytest

from tests.support.model import KEY, call


def test_code_runs_on_the_main_thread_in_the_users_namespace(kernel, python):
    kernel.do("import threading; base = 40")
    _, results = python("answer = base + 2\nthreading.current_thread().name")
    assert results == ["'MainThread'"]
    assert kernel.value("answer") == 42


def test_prints_tables_and_plots_appear_in_the_cell_and_reach_the_model(python):
    run, results = python(
        "import pandas as pd\nprint('rows')\npd.DataFrame({'amount': [3]})",
        "import matplotlib.pyplot as plt\nplt.plot([1, 2]);",
    )
    assert results[0].split() == ["rows", "amount", "0", "3"]
    assert "<Figure" in results[1]
    assert "<th>amount</th>" in run.html
    kinds = [set(each.get("data", ())) for each in run.outputs]
    assert ["image/png" in each for each in kinds] == [False] * 4 + [True, False, False]


def test_an_error_is_a_result_that_names_the_line_and_no_path(python):
    run, results = python("import json\njson.loads('{')", "def f(:", "raise SystemExit(3)")
    assert results[0].count("line 2, in <module>: json.loads('{')\nJSONDecodeError: Expecting")
    assert ".py" not in results[0]
    assert "SyntaxError" in results[1]
    assert "SystemExit: 3" in results[2]
    assert run.text.count("(failed)") == 3
    assert "Done." in run.text


def test_await_and_magics_work(python):
    _, results = python("import asyncio\nawait asyncio.sleep(0, 'slept')", "x = 1\n%who int")
    assert [each.strip() for each in results] == ["'slept'", "x"]


def test_the_same_code_gives_the_same_text_in_any_process(python):
    _, results = python("print('10%\\r90%\\rdone')\nobject()")
    assert results == ["done\n<object>"]


def test_the_agents_code_cannot_clear_the_turn_and_a_logger_outlives_it(kernel, python):
    run, _ = python(
        "import logging\nlog = logging.Logger('l')\nlog.addHandler(logging.StreamHandler())\n"
        "from IPython.display import clear_output\nclear_output()"
    )
    assert "clear_output" not in {message["msg_type"] for message in run.messages}
    assert kernel.do("log.error('later')").text == "later"


def test_code_shows_what_ran_and_adds_no_cell_that_would_run_it_again(kernel, python):
    assert "ran no Python" in kernel.run("%dsh code").error
    python("a = 1", "1 / 0", "b = a + 1")
    run = kernel.do("%dsh code")
    assert run.reply["payload"] == []
    assert "a = 1\n\nb = a + 1" in run.text


def test_the_model_knows_names_types_and_shapes_but_no_values(kernel, model):
    kernel.do(
        "# dsh: private\nimport numpy as np; grid = np.zeros((3, 4)); note = 'private'; _hidden = 1"
    )
    model.script("One.", "Two.")
    kernel.do("%%dsh\nHello")
    kernel.do("%%dsh\nAgain")
    listing = "The user's variables:\nnote: str of 7\ngrid: numpy.ndarray (3, 4) float64\n"
    assert model.sent().count(listing) == 1
    assert "private" not in model.sent()
    assert "_hidden" not in model.sent()


def test_the_model_knows_the_last_traceback(kernel, model):
    kernel.run("totals = {}\ntotals['north']")
    model.script("A missing key.")
    kernel.do("%%dsh\nWhy?")
    assert "line 2, in <module>: totals['north']\nKeyError: 'north'" in model.sent()


def test_a_column_added_to_a_huge_frame_is_seen_in_a_bounded_request(kernel, model):
    kernel.do(
        "import numpy as np, pandas as pd\n"
        "column = np.arange(1_000_000, dtype='float32')\n"
        "wide = pd.DataFrame({f'feature_{n}': column for n in range(300)}, copy=False)\n"
        "wide['added_later'] = np.where(column < 250, np.nan, 1.5)"
    )
    model.script(call("Inspect", name="wide", columns=["feature_150"]), "Seen.")
    kernel.do("%%dsh\nWhat is new in @wide?")
    assert "wide: pandas.DataFrame (1000000, 301)" in model.sent(0)
    assert "added_later: float64; 250 null; 1.5 to 1.5" in model.sent(0)
    assert "feature_150: float32; 0 null; 0 to 999999" in model.results()[0]
    assert model.sizes[0] < 24_000


def test_inspecting_an_unknown_name_suggests_a_near_one(kernel, model):
    kernel.do("orders = []")
    model.script(call("Inspect", name="order"), "Sorry.")
    kernel.do("%%dsh\nGo.")
    assert "Did you mean orders?" in model.results()[0]


@pytest.mark.parametrize(
    "code",
    [
        "print('x' * 20_000_000)",
        "for n in range(50_000): print(n)",
        "display('x' * 20_000_000)",
        "for n in range(1_000): display(n)",
        "display({'text/html': 'x' * 20_000_000}, raw=True)",
    ],
)
def test_the_cell_gets_a_bounded_part_of_a_flood_and_its_end(python, code):
    run, _ = python(f"{code}\nprint('The', 'end.')")
    assert len(str(run.outputs)) < 200_000
    assert "not shown" in run.text or "was cut" in run.text
    assert "The end." in run.text


def test_styled_tables_html_and_help_reach_the_model_as_text(python):
    _, (styled, html, helped) = python(
        "import pandas as pd\npd.DataFrame({'amount': [0.5]}).style.format('{:.0%}')",
        "from IPython.display import HTML\nHTML('<style>p {}</style><p>Two &amp; two</p>')",
        "sorted?",
    )
    assert "amount" in styled
    assert "50%" in styled
    assert html == "Two & two"
    assert "Signature: sorted(iterable" in helped


@pytest.mark.parametrize("leave", ["exit()", "quit()", "exit(3)", "get_ipython().ask_exit()"])
def test_exit_ends_the_code_and_not_the_kernel(kernel, python, leave):
    run, (result,) = python(f"print('before')\n{leave}\nprint('after')")
    assert result.startswith("Error: before\nline 2")
    assert result.split("SystemExit:")[1].strip() == ("3" if "3" in leave else "")
    assert not run.reply["payload"]
    assert kernel.value("get_ipython().exit_now") is False
    assert kernel.do("exit(keep_kernel=True)").reply["payload"][0]["keepkernel"]


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("%run etl.py", "etl.py, line 2, in <module>: raise ValueError(os.environ["),
        ("%run broken.py", "SyntaxError"),
        ("%run stops.py", "SystemExit: 2"),
        ("%%capture\n1 / 0", "ZeroDivisionError"),
        ("import pandas as pd\npd.DataFrame({'t': ['a']}).style.format('{:.2f}')", "format code"),
        ("import matplotlib.pyplot as plt\nplt.title('$5 % of #users $10');", "ParseException"),
    ],
)
def test_an_error_that_ipython_would_show_is_the_calls_failure(
    kernel, model, project, python, code, told
):
    (project / "etl.py").write_text("import os\nraise ValueError(os.environ['DSH_API_KEY'])")
    (project / "broken.py").write_text("def f(:")
    (project / "stops.py").write_text("raise SystemExit(2)")
    run, (result,) = python(code)
    assert told in result
    assert "(failed)" in run.text
    assert not run.error
    assert KEY not in str(run.messages) + result

    python("1")
    assert "The last error" not in model.sent()
    assert "KeyError" in kernel.run("{}[0]").error


def interrupt_once_begun(kernel, project):
    kernel.do("%dsh allow Python")
    run = kernel.start("%%dsh\nGo.", by="notebook")
    kernel.wait(run, lambda _: (project / "begun").exists())
    kernel.interrupt()
    return kernel.wait(run)


@pytest.mark.parametrize("code", ["%run slow.py", "%%capture\nexec(open('slow.py').read())"])
def test_an_interrupt_that_a_magic_catches_still_stops_the_turn(kernel, model, project, code):
    (project / "slow.py").write_text("import time\nopen('begun', 'w').close()\ntime.sleep(600)")
    model.script(call("Python", code=code), "Went on.")
    assert interrupt_once_begun(kernel, project).error == "Interrupted."


def test_the_kernel_survives_an_interrupt_of_code_that_is_suspended(kernel, model, project):
    code = (
        "import asyncio, pathlib\n"
        "asyncio.get_running_loop().call_soon(pathlib.Path('begun').touch)\n"
        "await asyncio.sleep(600)"
    )
    model.script(call("Python", code=code), "Still here.")
    assert interrupt_once_begun(kernel, project).error == "Interrupted."
    assert "Still here." in kernel.do("%%dsh\nAgain.").text


PRESS = """
def press(lines):
    if "about_to_run" in "".join(lines):
        get_ipython().input_transformers_post.remove(press)
        __import__("signal").raise_signal(2)
    return lines
get_ipython().input_transformers_post.append(press)
"""


@pytest.mark.parametrize("ending", ["", "await __import__('asyncio').sleep(0)"])
def test_an_interrupt_just_before_the_code_starts_keeps_it_from_running(kernel, model, ending):
    kernel.do(f"%dsh allow Python\nran = []\n{PRESS}")
    step = call("Python", code=f"ran.append('about_to_run')\n{ending}")
    model.script(step)
    assert kernel.run("%%dsh\nGo.", by="notebook").error == "Interrupted."
    assert kernel.value("ran") == []

    model.script(step, "Done.")
    kernel.do("%%dsh\nAgain.", by="notebook")
    assert len(kernel.value("ran")) == 1


def test_a_child_that_is_handed_stdout_is_heard_and_masked(python):
    run, results = python(
        "import subprocess, sys\nsubprocess.run(['printenv', 'DSH_API_KEY'], stdout=sys.stdout);"
    )
    assert results == ["[redacted]"]
    assert KEY not in str(run.messages)


def test_a_cancelled_task_is_a_failure_and_no_interrupt(python):
    run, results = python(
        "import asyncio\ntask = asyncio.ensure_future(asyncio.sleep(9))\ntask.cancel()\nawait task",
        "task.result()",
    )
    assert all("CancelledError" in each for each in results)
    assert "interrupted" not in run.text


@pytest.mark.parametrize("set_up_by", ["user", "agent"])
def test_what_is_logged_reaches_the_model_masked_and_our_requests_log_nothing(
    kernel, python, set_up_by
):
    set_up = "import logging; logging.basicConfig(level='INFO', force=True)"
    kernel.do(set_up) if set_up_by == "user" else python(set_up)
    run, results = python("import os; logging.warning('dropped %s', os.environ['DSH_API_KEY'])")
    kernel.do("logging.root.handlers.clear(); logging.root.setLevel('WARNING')")
    assert results == ["(no output)\n\nLogged meanwhile:\nWARNING:root:dropped [redacted]"]
    assert KEY not in run.text
    assert "HTTP Request" not in run.text


def test_what_other_tasks_print_meanwhile_is_no_part_of_the_result(kernel, python):
    kernel.do(
        "import asyncio; begun, said = asyncio.Event(), asyncio.Event()\n"
        "async def other(): await begun.wait(); print('mine'); said.set()\n"
        "task = asyncio.ensure_future(other())"
    )
    assert python("begun.set(); await said.wait(); print(42)")[1] == ["42"]


def test_a_stream_that_the_code_gives_a_logger_stays(kernel, python):
    kernel.do("import io, logging; log = logging.getLogger('own'); own = io.StringIO()")
    kernel.do("handler = logging.StreamHandler(); log.addHandler(handler)")
    python("handler.setStream(own); None")
    assert kernel.value("handler.stream is own")


def test_a_switch_to_agg_hides_neither_the_agents_plot_nor_the_users_next(kernel, model, python):
    def images(run):
        return sum("image/png" in each.get("data", ()) for each in run.outputs)

    code = "import matplotlib\nmatplotlib.use('Agg')\nimport matplotlib.pyplot as plt\n"
    run, _ = python(f"{code}plt.plot([1, 2])\nplt.show()")
    assert images(run) == json.dumps(model.requests[-1]).count("data:image/png") == 1
    assert images(kernel.do("plt.plot([2, 1]);")) == 1


def test_a_table_whose_shape_raises_does_not_fail_the_turn(kernel, model):
    kernel.do(
        "import pandas as pd\n"
        "class Odd(pd.DataFrame):\n"
        "    shape = property(lambda self: 1 / 0)\n"
        "odd = Odd({'a': [1]})"
    )
    model.script(call("Inspect", name="odd"), "Hello.")
    kernel.do("%dsh session odd")
    kernel.do("%%dsh\nhi @odd")
    assert model.results()[0].startswith("odd: Odd\n")
