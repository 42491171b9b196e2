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
