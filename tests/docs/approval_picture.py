"""Takes the picture in getting-started.md: `python -m tests.docs.approval_picture`.

The model is scripted. The notebook, the kernel and the approval are real.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.docs.picture import PICTURE
from tests.support.browser import Tab, chromium, clean_environment, serve
from tests.support.model import ScriptedModel, call, say

ORDERS = """%load_ext jupyter_dsh_market
import pandas as pd
orders = pd.read_csv("orders.csv")"""
QUESTION = "%%dsh\nWhich customers in @orders stopped buying, and why? Plot it."
PLOT = """spent = orders.pivot_table("spent", "month", "customer", "sum", fill_value=0)
spent.plot(marker="o", ylabel="Spent")
spent"""


def approval(tab, model):
    (tab.server.folder / "orders.csv").write_text("customer,month,spent\nAda,1,9\nBo,1,4\nAda,2,8")
    tab.open_notebook(ORDERS, QUESTION)
    plot = call("Python", code=PLOT, description="Plot what each customer spent, by month")
    model.script(say("I will compare each customer's spending from month to month.", plot))
    tab.command("application:toggle-left-area")
    tab.command("notebook:run-all-cells")
    expect(tab.page.get_by_role("button", name="Allow once")).to_be_visible(timeout=90_000)


def take(tab, name):
    """Saves the notebook in front, down to its last cell."""
    tab.page.wait_for_timeout(2000)  # This lets scrolling and transitions end.
    panel = tab.page.locator(".jp-NotebookPanel:visible")
    clip, last = panel.bounding_box(), panel.locator(".jp-Cell").last.bounding_box()
    clip["height"] = min(clip["height"], last["y"] + last["height"] + 8 - clip["y"])
    tab.page.screenshot(path=PICTURE.with_name(name), clip=clip, animations="disabled")


def main():
    with TemporaryDirectory() as home, ScriptedModel() as model, chromium() as browser:
        environment = clean_environment(home) | model.environment
        with serve("lab", folder=Path(home), environment=environment) as server:
            size = {"viewport": {"width": 1060, "height": 1100}, "device_scale_factor": 1.5}
            tab = Tab(browser, server, **size).visit()
            approval(tab, model)
            take(tab, "approval.png")


if __name__ == "__main__":
    main()
