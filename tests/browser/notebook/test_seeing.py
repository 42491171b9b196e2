"""What a turn sees of the notebook on screen, in JupyterLab and in Notebook."""

from playwright.sync_api import expect

from tests.support.browser import Tab, serve, write_notebook
from tests.support.model import call
from tests.support.processes import until

SETUP = "%load_ext jupyter_dsh_market"
TABLE = """import matplotlib.pyplot as plt
from IPython.display import HTML
print('North', 6 * 7)
display(HTML(f'<table><tr><th>South</th></tr><tr><td>{7 * 9}</td></tr></table>'))
bars = {'data': [{'type': 'bar', 'y': [2 * 4, 3 * 5]}]}
display({'application/vnd.plotly.v1+json': bars}, raw=True)
plt.plot([1, 2]);"""
WAIT = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)"
NOTE_REQUESTS = """() => {
    window.requests = [];
    jupyterapp.shell.currentWidget.sessionContext.iopubMessage.connect(
        (_, { content }) => requests.push(content.data?.operation),
    );
}"""


def change(tab, script):
    """Runs `script` with the notebook's shared model as `notebook`."""
    tab.page.evaluate(
        f"() => {{ const notebook = jupyterapp.shell.currentWidget.model.sharedModel; {script} }}"
    )


def test_a_turn_sees_the_cells_on_screen_and_follows_their_order(model, lab):
    lab.page.set_viewport_size({"width": 1200, "height": 1500})
    lab.open_notebook(SETUP, "salary = 91234", TABLE, "%%dsh\nFirst?", "%%dsh\nSecond?")
    lab.cell(1).locator(".jp-InputPrompt").click(button="right")
    lab.page.get_by_text("Never Send to the Model").click()
    expect(lab.cell(1)).to_have_attribute("data-dsh-private", "Private: not sent to the model")
    change(lab, "notebook.insertCell(1, { cell_type: 'markdown', source: '# Unsaved title' })")
    model.script("One.", call("Read", file_path="analysis.ipynb"), "Two.", "Three.")
    lab.command("notebook:run-all-cells")
    expect(lab.cell(5)).to_contain_text("Two.")

    assert all(text in model.sent(0) for text in ("Unsaved title", "North 42", "63", "y: 8, 15"))
    assert "image_url" in str(model.requests[0]["messages"])
    assert "Unsaved title" in model.results()[0]
    assert "salary = " not in model.sent()
    lab.cell(4).get_by_text("Sent from the notebook: 2 cells, 1 image").click()
    expect(lab.cell(4).get_by_text("North 42")).to_be_visible()

    change(lab, "notebook.deleteCell(4)")
    lab.wait_for_kernel()
    lab.page.evaluate(NOTE_REQUESTS)
    expect(lab.run(4)).to_contain_text("Three.")
    assert "First?" not in model.sent()
    # The cells went along with the prompt, so the kernel did not have to ask for them.
    assert set(lab.page.evaluate("requests")) == {None, "sources"}
    assert all(text in model.sent() for text in ("Unsaved title", "North 42"))
    assert "salary = " not in model.sent()

    lab.cell(4).locator(".cm-content").click()
    lab.page.keyboard.press("Control+End")
    lab.page.keyboard.type(" @cell:")
    lab.page.keyboard.press("Tab")
    expect(lab.page.locator(".jp-Completer")).to_contain_text("# unsaved title")
    expect(lab.page.locator(".jp-Completer-item")).to_have_count(2)
    expect(lab.page.locator(".jp-Completer")).not_to_contain_text("salary")
    lab.page.keyboard.press("Escape")

    # A prompt that had to queue sees the cells as they are when it starts.
    change(lab, f"notebook.insertCell(0, {{ cell_type: 'code', source: {WAIT!r} }})")
    change(lab, "notebook.cells[5].setSource('%%dsh\\nFourth?')")
    model.script("Four.")
    lab.run(0)
    answer = lab.run(5)
    expect(lab.cell(5).locator(".jp-InputPrompt")).to_have_text("[*]:")
    change(lab, "notebook.cells[2].setSource('<!-- dsh: private -->\\n# Unsaved title')")
    (lab.server.folder / "go").touch()
    expect(answer).to_contain_text("Four.")
    assert "Unsaved title" not in model.sent()


def test_notebook_7_shows_the_cells_too(browser, model, home, project):
    (project / "work").mkdir()
    write_notebook(project / "work/a.ipynb", SETUP, "not_run = 1", "%%dsh\nWhat is above?")
    model.script("A cell.")
    with serve("notebook") as server, (tab := Tab(browser, server)).page:
        tab.visit("notebooks/work/a.ipynb").wait_for_kernel("a.ipynb")
        tab.run(0)
        until(lambda: tab.has_imported("pydantic_ai"))  # A notebook with a prompt gets ready.
        expect(tab.run(2)).to_contain_text("A cell.")
    assert "in the open notebook, a.ipynb" in model.sent()
    assert 'state="not run">\nnot_run = 1' in model.sent()
