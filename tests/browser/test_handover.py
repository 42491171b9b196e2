import shutil

from playwright.sync_api import expect

from tests.support.model import call

SETUP = "%load_ext jupyter_dsh_market\n%dsh session sums\n%dsh allow Python"


def test_a_notebook_is_checked_and_packed_and_its_copy_replays(desk, shared_model):
    page, folder = desk.page, desk.server.folder
    cells = ("print(6 * 7)", SETUP, "%%dsh\nIs that right?", "%%dsh\nAdd one.", "%dsh check")
    desk.open_notebook(*cells, name="sums.ipynb")
    shared_model.script("It is.", call("Python", code="print(43)"), "That makes 43.")
    desk.run(0)
    expect(desk.run(1)).to_contain_text("Session sums")
    expect(desk.run(2)).to_contain_text("It is.")
    sidebar = desk.open_sidebar("dsh:notebook")
    sidebar.click("Check")
    expect(sidebar.root).to_contain_text("The prompt in cell 4 has no take.")
    expect(desk.run(3)).to_contain_text("That makes 43.")
    expect(desk.run(4)).to_contain_text("sums.ipynb should replay for someone else.")
    desk.cell(4).get_by_role("textbox").fill("%dsh check sums.ipynb")
    desk.cell(3).get_by_role("textbox").fill("%%dsh\nAdd two.")
    expect(desk.run(4)).to_contain_text("The prompt in cell 4 has no take.")  # It was saved first.
    desk.cell(3).get_by_role("textbox").fill(cells[3])
    desk.cell(4).get_by_role("textbox").fill(cells[4])

    page.get_by_role("menuitem", name="File", exact=True).click()
    page.get_by_role("menuitem", name="Pack Notebook for Handing Over").click()
    expect(page.locator(".jp-Dialog")).to_contain_text("Wrote sums.packed.ipynb.")
    page.locator(".jp-Dialog .jp-mod-accept").click()

    shutil.rmtree(folder / ".dsh/sessions")
    desk.command("docmanager:open", path="sums.packed.ipynb")
    desk.wait_for_kernel("sums.packed.ipynb")
    copy = page.get_by_role("tabpanel", name="sums.packed.ipynb")
    expect(copy).to_contain_text("%%dsh_pack")
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    desk.command("notebook:run-all-cells")
    expect(copy).to_contain_text("sums.packed.ipynb should replay")
    expect(copy.get_by_text("replayed")).to_have_count(2)
    assert len(shared_model.requests) == 3
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
