from tests.support.model import call


def test_the_cell_from_code_draws_each_plot_and_runs_each_cell_magic(kernel, model):
    draw = "import pandas as pd; pd.Series([1, 5]).plot()"
    codes = (draw, "%%time\nq = 2", f"{draw}.grid()")
    model.script(*(call("Python", code=code) for code in codes), "Done.")
    kernel.do("%dsh allow Python")
    kernel.do("%%dsh\nGo.", by="notebook")
    (payload,) = kernel.do("del q\n%dsh code").reply["payload"]

    shown = [message["content"].get("data", {}) for message in kernel.do(payload["text"]).messages]
    assert (sum("image/png" in data for data in shown), kernel.value("q")) == (2, 2)
