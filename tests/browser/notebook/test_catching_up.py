"""A turn goes on when its page is reloaded or closed, and ends when its cell is run again."""

import json
from queue import Queue

import pytest
from playwright.sync_api import expect

from tests.support.browser import DEADLINE, Tab, serve, write_notebook
from tests.support.model import Scripted, call, choice, stall
from tests.support.processes import until

SETUP = """%load_ext jupyter_dsh_market
from jupyter_dsh_market.kernel import frontend
frontend.APPEAR_SECONDS = frontend.ABSENCE_SECONDS = 0"""
"""Any wait for the page to come back is then too long, unless the kernel sets no limit."""
NOTEBOOK = "jupyterapp.shell.currentWidget"


class Dictation:
    """A reply that streams what the test puts into it."""

    def __init__(self):
        self._chunks = Queue()
        self.reply = Scripted(chunks=iter(lambda: self._chunks.get(timeout=DEADLINE), None))

    def add(self, **delta):
        self._chunks.put(choice(**delta))

    def end(self, text):
        self._chunks.put(choice("stop", content=text))
        self._chunks.put(None)


def leave(tab):
    tab.page.goto("about:blank")


def wait_until_idle(tab):
    until(lambda: tab.server.request("GET", "api/kernels")[1][0]["execution_state"] == "idle")


def save(tab):
    tab.page.evaluate(f"{NOTEBOOK}.context.save()")
    return json.loads((tab.server.folder / "analysis.ipynb").read_text())["cells"]


def test_a_cell_catches_up_in_mid_stream_at_an_approval_and_after_the_end(model, lab):
    lab.open_notebook(SETUP, "%%dsh\nOld prompt.", "# The end")
    model.script("Old answer.")
    lab.run(0)
    turn = lab.run(1)
    expect(turn).to_contain_text("tokens in")
    lab.wait_for_kernel()
    save(lab)

    first, last = Dictation(), Dictation()
    model.script(first.reply)
    lab.cell(1).get_by_role("textbox").fill("%%dsh\nNew prompt.")
    lab.run(1)
    first.add(reasoning_content="I wonder. ")
    turn.get_by_text("Reasoning").click()
    first.add(reasoning_content="Now I know.")
    expect(turn.locator(".dsh-thought", has_text="I wonder. Now I know.")).to_be_visible()
    first.add(content="Half a ")
    expect(turn).to_contain_text("Half a")
    lab.visit("lab/tree/analysis.ipynb")
    expect(turn).to_contain_text("Half a")
    expect(lab.cell(1)).to_contain_text("New prompt.")
    expect(lab.cell(1).locator(".jp-InputPrompt")).to_have_text("[*]:")
    first.end("sentence.")
    expect(turn).to_contain_text("Half a sentence.")
    expect(lab.cell(1).locator(".jp-InputPrompt")).to_have_text("[3]:")
    expect(turn).not_to_contain_text("Old answer.")

    # This cell is never saved, and the page has gone before its approval comes.
    gone, asked = Queue(), call("Python", code="print('the', 'result')")
    model.script(lambda _: gone.get(timeout=DEADLINE), last.reply)
    lab.cell(1).locator(".jp-InputPrompt").click()
    lab.command("notebook:insert-cell-below")
    expect(lab.page.locator(".jp-Cell")).to_have_count(4)
    lab.cell(2).get_by_role("textbox").fill("%%dsh\nUnsaved prompt.")
    turn = lab.run(2)
    expect(turn).to_contain_text("Working")
    leave(lab)
    gone.put(asked)
    lab.visit("lab/tree/analysis.ipynb")
    expect(turn.get_by_role("button", name="Allow once")).to_be_visible()
    lab.page.evaluate(f"{NOTEBOOK}.dispose()")
    lab.command("docmanager:open", path="analysis.ipynb")
    turn.get_by_role("button", name="Allow once").click()
    expect(turn).to_contain_text("the result")

    leave(lab)
    last.end("It ended while you were away.")
    wait_until_idle(lab)
    lab.visit("lab/tree/analysis.ipynb")
    expect(turn).to_contain_text("tokens in")
    cells = save(lab)
    assert ["".join(cell["source"]) for cell in cells[2:]] == [
        "%%dsh\nUnsaved prompt.",
        "# The end",
    ]
    texts = [
        "".join(each.get("text") or each["data"]["text/plain"]) for each in cells[2]["outputs"]
    ]
    assert texts[-4:-1] == [
        "✓ Python print('the', 'result')",
        "the result\n",
        "It ended while you were away.",
    ]


def test_a_rerun_ends_the_old_turn_a_hidden_approval_shows_and_no_widget_is_left_dead(model, lab):
    lab.open_notebook(SETUP, "%dsh market", "%%dsh\nGo.", "\n" * 150)
    model.script(stall("The old turn"), call("Bash", command="ls"))
    lab.run(0)
    market = lab.run(1)
    expect(market.locator(".dshm-widget")).to_be_attached()
    turn = lab.run(2)
    expect(turn).to_contain_text("The old turn")
    lab.run(2)
    allow = lab.page.get_by_role("button", name="Allow once")
    expect(allow).to_be_attached()

    lab.page.evaluate(f"{NOTEBOOK}.content.scrollToItem(3, 'end')")
    sign = lab.page.locator(".dsh-waiting", has_text="Allow Bash?")
    sign.get_by_role("button", name="Show").click()
    expect(allow).to_be_in_viewport()
    expect(sign).to_have_count(0)

    assert "vnd.jupyter.widget" not in json.dumps(save(lab))
    lab.page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
    for _ in ("restarted", "reopened"):
        expect(turn).to_contain_text("The turn stopped here")
        expect(market).to_contain_text("Run this cell to open the plugin market")
        expect(allow).to_have_count(0)
        lab.visit("lab/tree/analysis.ipynb")


@pytest.mark.usefixtures("home")
def test_notebook_7_catches_up_at_an_approval_and_with_an_interrupt(model, browser, project):
    write_notebook(project / "analysis.ipynb", SETUP, "%%dsh\nGo.")
    model.script(call("Python", code="print(6 * 7)"), stall("Next,"))
    with serve("notebook") as server, (tab := Tab(browser, server)).page:
        tab.visit("notebooks/analysis.ipynb").wait_for_kernel()
        tab.run(0)
        turn = tab.run(1)
        expect(turn).to_contain_text("Allow Python?")
        tab.visit("notebooks/analysis.ipynb")
        turn.get_by_role("button", name="Allow once").click()
        expect(turn).to_contain_text("Next,")
        leave(tab)
        server.request(
            "POST", f"api/kernels/{server.request('GET', 'api/kernels')[1][0]['id']}/interrupt"
        )
        wait_until_idle(tab)
        tab.visit("notebooks/analysis.ipynb")
        for text in ("42", "Next,", "Interrupted."):
            expect(turn).to_contain_text(text)
