"""The mark on an answer that is out of date, and Convert to Cells."""

import re

from playwright.sync_api import expect

from tests.support.model import call

SESSION = "jupyterapp.shell.currentWidget.sessionContext"
SOURCES = "jupyterapp.shell.currentWidget.content.widgets.map(c => c.model.sharedModel.source)"
SET_SOURCE = """([index, text]) =>
    jupyterapp.shell.currentWidget.model.sharedModel.cells[index].setSource(text)"""


def test_stale_answers_are_marked_with_no_kernel_and_a_turn_converts_to_cells(desk, shared_model):
    page, model = desk.page, shared_model
    first, second = "%%dsh --effort low Count\n the  行 🙂.", "%%dsh\nAnd then?"
    setup = "%load_ext jupyter_dsh_market\n%dsh allow Python"
    desk.open_notebook(setup, first, second, name="answers.ipynb")
    marks = page.locator(".dsh-stale")
    model.script("There are three.", call("Python", code="n = 4\nprint(n, '🙂')"), "Then four.")
    desk.command("notebook:run-all-cells")
    expect(desk.cell(2).locator(".dsh-footer")).to_be_visible()

    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.evaluate(f"{SESSION}.shutdown()")
    page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    desk.command("docmanager:open", path="answers.ipynb", kernelPreference={"shouldStart": False})
    expect(desk.cell(2)).to_contain_text("Then four.")
    page.evaluate(SET_SOURCE, [1, "%%dsh\nCount the columns."])
    expect(marks).to_contain_text(["The prompt has changed", "An earlier turn has changed"])
    assert page.evaluate(f"{SESSION}.session") is None
    page.evaluate(SET_SOURCE, [1, first])
    expect(marks).to_have_count(0)

    page.evaluate(f"{SESSION}.changeKernel({{name: 'python3'}}).then(() => null)")
    desk.cell(2).locator(".jp-InputPrompt").click(button="right")
    page.get_by_role("menuitem", name="Convert to Cells").click()
    expect(desk.cell(3).locator(".jp-Cell-outputArea")).to_contain_text("4 🙂")
    converted = ["**Prompt**\n\n> And then?", "n = 4\nprint(n, '🙂')", "Then four."]
    assert page.evaluate(SOURCES) == [setup, first, *converted]
    desk.command("notebook:undo-cell-action")
    expect(desk.cell(2)).to_contain_text("Then four.")
    assert page.evaluate(SOURCES) == [setup, first, second]

    model.script("There are two.", "Then three.")
    page.evaluate(SET_SOURCE, [1, "%%dsh\nCount the columns."])
    desk.cell(1).get_by_role("button", name="Ask again").click()
    expect(desk.cell(1)).to_contain_text("There are two.")
    expect(marks).to_have_count(1)
    desk.cell(2).get_by_role("button", name="Ask again").click()
    expect(desk.cell(2).locator(".dsh-answer")).to_contain_text("Then three.")
    expect(marks).to_have_count(0)

    model.script("There are five.")
    desk.run(1)
    expect(desk.cell(2).locator(".dsh-stale")).to_contain_text("An earlier turn has changed")
    # The manager of ipywidgets raises this for a notebook that has no kernel.
    theirs = re.compile(r"TypeError: .* null \(reading 'kernel'\)\n.*/@jupyter-widgets/")
    desk.errors[:] = [error for error in desk.errors if not theirs.match(error)]
