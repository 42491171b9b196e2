"""Takes the picture at the top of the README: `python -m tests.docs.picture [DARK_COPY.png]`.

The model is scripted. The notebook, the kernel, the plot and the proposed edit are real.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.support.browser import Tab, chromium, clean_environment, serve
from tests.support.model import ScriptedModel, call, say

PICTURE = Path(__file__).parents[2] / "docs/images/turn.png"
SETUP = """%load_ext jupyter_dsh_market
%dsh allow Python
%config InlineBackend.figure_format = "retina"
import pandas as pd
totals = [41, 43, 46, 45, 49, 52, 51, 55, 58, 57, 61, 64]
orders = pd.DataFrame({"order_id": range(12), "month": range(1, 13), "amount": totals})
orders = pd.concat([orders, orders[orders.month == 7]])"""
ANALYSIS = """revenue = orders.groupby("month").amount.sum()
revenue.idxmax().item()"""
FIXED = ANALYSIS.replace("orders.", 'orders.drop_duplicates("order_id").')
PROMPT = (
    "%%dsh\nJuly can't be our best month. What is wrong with @orders? Plot it, and fix the cell."
)
PLOT = """unique = orders.drop_duplicates("order_id").groupby("month").amount.sum()
parts = pd.DataFrame({"Revenue": unique, "Counted twice": revenue - unique})
axes = parts.plot.bar(stacked=True, figsize=(8, 2), rot=0, width=0.7, color=["#4e79a7", "#f28e2b"])
axes.set(xlabel="Month", ylabel="Thousand dollars")
axes.legend(frameon=False, loc="upper left", ncols=2)
axes.spines[["top", "right"]].set_visible(False)"""
ANSWER = (
    "**July was imported twice,** so its revenue shows as 102 where it should be 51. "
    "Without the repeated `order_id`, **December** is the best month. I propose the fix above."
)
NOTEBOOK = "jupyterapp.shell.currentWidget"


def stage(tab, model):
    tab.open_notebook(SETUP, ANALYSIS, PROMPT)
    cell_id = tab.page.evaluate(f"{NOTEBOOK}.model.cells.get(1).id")
    plot = call("Python", code=PLOT, description="Compare each month with and without duplicates")
    edit = call("NotebookEdit", cell_id=cell_id, new_source=FIXED)
    model.script(say("", plot, reasoning="July may hold repeated orders."), say(ANSWER, edit))
    tab.command("application:toggle-left-area")
    tab.command("notebook:run-all-cells")
    expect(tab.page.locator(".dsh-proposal")).to_be_visible()
    tab.page.evaluate(f"{NOTEBOOK}.content.widgets[0].inputHidden = true")
    tab.page.evaluate(f"{NOTEBOOK}.content.scrollToItem(0, 'start')")


def take(tab, path):
    tab.page.wait_for_timeout(2000)  # This lets scrolling and transitions end.
    tab.page.locator(".jp-NotebookPanel").screenshot(path=path, animations="disabled")


def main(dark_copy=None):
    with TemporaryDirectory() as home, ScriptedModel() as model, chromium() as browser:
        environment = clean_environment(home) | model.environment
        with serve("lab", folder=Path(home), environment=environment) as server:
            size = {"viewport": {"width": 1060, "height": 900}, "device_scale_factor": 1.5}
            tab = Tab(browser, server, **size).visit()
            stage(tab, model)
            take(tab, PICTURE)
            if dark_copy:
                tab.command("apputils:change-theme", theme="JupyterLab Dark")
                expect(tab.page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
                tab.wait_for_app()
                take(tab, dark_copy)


if __name__ == "__main__":
    main(*sys.argv[1:])
