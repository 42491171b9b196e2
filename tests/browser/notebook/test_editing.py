"""The agent's edits of the open notebook: proposed in their cells, accepted, run and undone."""

import json

from playwright.sync_api import expect

from tests.support.browser import Tab, serve, write_notebook
from tests.support.model import call

LOAD = "%load_ext jupyter_dsh_market\n%dsh allow Python"
PROMPT = "%%dsh\nFix it."
CELLS = "jupyterapp.shell.currentWidget.model.sharedModel.cells"
BUGGY = "prices = [3, 4, 8]\ntotal = sum(prices)\nmean = total / 2\nmean"
FIXED = BUGGY.replace("/ 2", "/ len(prices)")


def sources(tab):
    return tab.page.evaluate(f"{CELLS}.map(cell => cell.getSource())")


def ids(tab):
    return tab.page.evaluate(f"{CELLS}.map(cell => cell.id)")


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def save(tab):
    tab.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    return (tab.server.folder / "analysis.ipynb").read_text()


def insert(source, **arguments):
    return call("NotebookEdit", edit_mode="insert", new_source=source, **arguments)


def review_run_and_undo(tab, model):
    """The main path, in a notebook of LOAD, BUGGY, an unused cell and PROMPT."""
    before, (_, buggy, unused, _) = sources(tab), ids(tab)
    proposals, bar = tab.page.locator(".dsh-proposal"), tab.page.locator(".dsh-edit-bar")
    edits = [
        call("NotebookEdit", cell_id=buggy, new_source=FIXED),
        call("NotebookEdit", cell_id=unused, edit_mode="delete"),
        insert("## The mean", cell_type="markdown"),
        insert("round(mean, 2)"),
    ]
    model.script(edits, call("RunCell", cell_id=buggy), "It divided by 2.")
    tab.run(0)
    tab.run(3)
    expect(proposals).to_have_count(4)
    expect(tab.cell(1).locator(".cm-deletedChunk")).to_contain_text("total / 2")
    expect(tab.cell(3).get_by_text("Working…")).to_be_hidden()
    assert sources(tab) == before
    assert "len(prices)" not in save(tab)

    press(proposals.last, "Accept")
    expect(bar).to_contain_text("3 edits")
    tab.page.keyboard.press("Alt+y")
    expect(bar).to_contain_text("2 edits")
    press(bar, "Accept all")
    expect(tab.cell(2)).to_contain_text("tokens in")
    expect(tab.cell(1).locator(".jp-OutputArea-output")).to_have_text("5.0")
    _, fixed, prompt, *added = sources(tab)
    assert (fixed, added) == (FIXED, ["## The mean", "round(mean, 2)"])
    assert "1 cell changed, 2 cells added, 1 cell deleted" in prompt
    expect(tab.page.locator(".jp-Cell.jp-mod-dirty")).to_have_count(0)

    requests = len(model.requests)
    tab.command("notebook:run-all-cells")
    expect(tab.cell(4).locator(".jp-OutputArea-output")).to_have_text("5.0")
    expect(tab.cell(2)).to_contain_text("already edited")
    assert (len(model.requests), len(sources(tab))) == (requests, 5)

    press(bar, "Undo edits")
    assert sources(tab) == before
    expect(tab.cell(1).locator(".jp-OutputArea-output")).to_have_count(0)


def test_edits_are_reviewed_in_their_cells_and_never_cost_the_users_work(lab, model):
    lab.open_notebook(LOAD, BUGGY, "unused = 1", PROMPT)
    review_run_and_undo(lab, model)
    page, (_, buggy, unused, _) = lab.page, ids(lab)
    proposals = page.locator(".dsh-proposal")

    def propose(*calls):
        model.script(list(calls), f"Finished {len(model.requests)}.")
        turn = lab.run(3)
        expect(proposals).to_have_count(len(calls))
        return turn

    # One cell changes under its proposal, and the other proposal is rejected after a reload.
    turn = propose(*(call("NotebookEdit", cell_id=id, new_source="0") for id in (buggy, unused)))
    page.evaluate(f"{CELLS}[2].setSource('mine = 1')")
    expect(proposals).to_have_count(1)
    save(lab)
    page.reload()
    lab.wait_for_app()
    expect(proposals).to_have_count(1)
    proposals.get_by_placeholder("A note").press_sequentially("Keep x, add a dd")
    page.keyboard.press("Enter")
    expect(turn).to_contain_text("Finished")
    assert model.results()[-2].endswith("Keep x, add a dd")
    assert sources(lab)[1:] == [BUGGY, "mine = 1", PROMPT]

    # The user amends a proposal, and then takes it back with Jupyter's own undo.
    lab.wait_for_kernel()
    turn = propose(call("NotebookEdit", cell_id=unused, new_source="mine = 2"), insert("new = 1"))
    proposals.first.locator(".cm-line").last.click()
    page.keyboard.press("End")
    page.keyboard.type("5")
    page.keyboard.press("Alt+Shift+Y")
    expect(turn).to_contain_text("tokens in")
    assert "mine = 25" in model.results()[-2]
    lab.cell(2).locator(".cm-content").click()
    page.keyboard.press("Control+z")
    page.keyboard.press("Escape")
    page.keyboard.press("z")
    expect(page.locator(".jp-Cell")).to_have_count(4)
    assert sources(lab)[2] == "mine = 1"

    # An allow rule accepts at once, in the turn's notebook, while another one is in front.
    page.evaluate(f"{CELLS}[0].setSource('%dsh allow Edit')")
    page.evaluate(f"{CELLS}[3].setSource({json.dumps(PROMPT)})")
    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)"
    model.script(call("Python", code=wait), insert("behind = 1"), "Finished behind.")
    lab.run(0)
    expect(lab.run(3)).to_contain_text("os.path.exists")
    lab.open_notebook("other = 1", name="other.ipynb")
    (lab.server.folder / "go").touch()
    expect(page.locator(".dsh-edit-bar")).to_contain_text("edits: 1 cell added")
    assert sources(lab) == ["other = 1"]
    lab.command("docmanager:open", path="analysis.ipynb")
    expect(lab.cell(4)).to_contain_text("behind = 1")

    # A saved edit can still be taken back after a reload.
    expect(lab.cell(3)).to_contain_text("tokens in")
    save(lab)
    lab.visit("lab/tree/analysis.ipynb").wait_for_kernel()
    lab.cell(4).locator(".jp-InputPrompt").click(button="right")
    page.get_by_role("menuitem", name="Undo the Agent's Edits").click()
    assert sources(lab)[3:] == [PROMPT]


def test_the_main_path_works_in_notebook_7(browser, model, home, project):
    write_notebook(project / "analysis.ipynb", LOAD, BUGGY, "unused = 1", PROMPT)
    with serve("notebook") as server, (tab := Tab(browser, server)).page:
        tab.visit("notebooks/analysis.ipynb").wait_for_kernel()
        review_run_and_undo(tab, model)
