"""The channel between a kernel and its notebook's page, in a real browser."""

from playwright.sync_api import expect

from tests.support.browser import DEADLINE, write_notebook
from tests.support.processes import until

SETUP = """%load_ext jupyter_dsh_market
import asyncio, os
from jupyter_dsh_market.connectors.event_loop import wait_for
from jupyter_dsh_market.kernel.notebook.channel import open_page

async def report():
    page = open_page()
    outline = await page.request("outline")
    print(page.path.relative_to(os.getcwd()), "has", len(outline), "cells")
"""
LATER = """while not os.path.exists("go"):
    await asyncio.sleep(0.05)
outline = await open_page().request("outline")
open("answer", "w").write(str(len(outline)))"""


def test_a_cell_reaches_its_own_page_while_it_blocks_awaits_or_outlives_a_reload(lab):
    lab.open_notebook(SETUP, "await report()", "wait_for(report())", LATER)
    lab.command("notebook:run-all-cells")
    for index in (1, 2):
        expect(lab.cell(index)).to_contain_text("analysis.ipynb has 4 cells")
    assert (
        lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.status")
        == "busy"
    )

    lab.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    lab.visit("lab/tree/analysis.ipynb")
    lab.page.wait_for_function("jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel")
    write_notebook(lab.server.folder / "other.ipynb", "await report()")
    lab.page.evaluate(
        """() => {
            const { id } = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
            const other = { path: 'other.ipynb', kernel: { id } };
            void jupyterapp.commands.execute('docmanager:open', other);
        }"""
    )
    (lab.server.folder / "go").touch()
    answer = lab.server.folder / "answer"
    assert until(lambda: answer.exists() and answer.read_text(), DEADLINE) == "4"
    lab.page.wait_for_function(
        "jupyterapp.shell.currentWidget.sessionContext.session?.name === 'other.ipynb'"
    )
    lab.run(0)
    expect(lab.page.get_by_text("other.ipynb has 1 cells")).to_be_visible()
