import json

from tests.support.model import call


def test_the_source_from_code_draws_each_plot_and_runs_each_cell_magic(kernel, model):
    draw = "import pandas as pd; pd.Series([1, 5]).plot()"
    codes = (draw, "%%time\nq = 2", f"{draw}.grid()")
    model.script(*(call("Python", code=code) for code in codes), "Done.")
    kernel.do("%dsh allow Python")
    kernel.do("%%dsh\nGo.", by="notebook")
    source = json.loads(kernel.do("del q\n%dsh code --json").text)["code"]

    shown = [message["content"].get("data", {}) for message in kernel.do(source).messages]
    assert (sum("image/png" in data for data in shown), kernel.value("q")) == (2, 2)


def test_code_keeps_the_statements_that_succeeded_in_a_failed_step(kernel, python):
    deep = "def fall(n):\n    return fall(n - 1) if n else {}['x']\nc = 3\nfall(9)\nlost = 1"
    python("a = 1\na.no\nlost = 1", "b = a + 1; 1 / 0; lost = 1", deep, "d = a + b + c")
    source = kernel.do("del a, b, c, d\n%dsh code --json").json["code"]

    kernel.do(source)
    assert kernel.value("[d, 'lost' in dir()]") == [6, False]
    assert "a.no" not in source
