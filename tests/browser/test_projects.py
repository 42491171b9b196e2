"""The view says whether a plugin is the user's, the project's or both, and what it changes."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jupyter_dsh_market import Market
from tests.support.browser import write_notebook
from tests.support.repositories import commit, skill
from tests.support.shop import PLOT, hooks
from tests.support.view import MarketView


@pytest.fixture
def study(desk, shop, monkeypatch):
    """The market of a project below the server's root, in the server's own store."""
    folder = desk.server.folder / "study"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.setenv("HOME", desk.server.environment["HOME"])
    yield Market(folder)
    desk.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    (folder / "dsh.lock").unlink()
    shutil.rmtree(folder / ".git")


def open_in_study(desk, name, *cells):
    write_notebook(desk.server.folder / "study" / name, *cells)
    desk.command("docmanager:open", path=f"study/{name}")
    desk.wait_for_kernel(name)


def pins(market, name):
    return {"project" if pin.project else "own": pin.commit for pin in market.info(name).pins}


def test_each_action_names_the_pins_that_it_changes_in_the_notebooks_project(desk, shop, study):
    study.install("charts", "vault")
    second = commit(shop, {PLOT: skill("plot", "Second.")})
    study.update()
    study.lock()
    third = commit(shop, {PLOT: skill("plot", "Third.")})
    study.refresh()
    view = desk.open_sidebar("dsh:installed")
    view.tab("All").click()
    badges = view.cards.first.locator(".dshm-tag")
    expect(badges).to_have_text(["Yours"])
    open_in_study(desk, "actions.ipynb", "")
    expect(badges).to_have_text(["Project", "Yours"])
    expect(view.root).to_contain_text("Project: study")
    cut = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert view.root.locator(".dshm-origin > *").evaluate_all(cut) == 0

    view.click("charts", "Update charts")
    expect(view.dialog).to_contain_text(f"dsh.lock of study: {second[:8]} → {third[:8]}")
    view.dialog.get_by_label("Your own install").uncheck()
    view.check_access()
    view.answer("Update")
    expect(view.root).to_contain_text(f"Updated charts to {third[:8]} in the dsh.lock of study.")
    assert pins(study, "charts") == {"project": third, "own": second}

    view.click(f"Roll back to {second[:8]}")
    expect(view.dialog.get_by_label("Your own install")).not_to_be_checked()
    view.answer("Roll back")
    expect(view.root).to_contain_text(f"Rolled charts back to {second[:8]} in the dsh.lock")
    assert pins(study, "charts") == {"project": second, "own": second}

    view.click("Uninstall charts")
    view.dialog.get_by_label("dsh.lock of study").uncheck()
    expect(view.dialog).to_contain_text("It stays active in study")
    view.answer("Uninstall")
    assert pins(study, "charts") == {"project": second}

    view.tab("Sources").click()
    view.click("Remove shop")
    expect(view.dialog).to_contain_text("This uninstalls your own vault.")
    expect(view.dialog).to_contain_text("with their hooks, because its dsh.lock pins them: charts")
    view.dialog.get_by_label("Also remove charts, vault").check()
    view.answer("Remove")
    expect(view.root).to_contain_text("Removed charts, vault from the dsh.lock of study.")
    assert study.installed() == []


def test_the_notebook_page_says_which_pins_are_off_and_follows_turns(
    desk, shop, study, shared_model
):
    two_hooks = hooks("true")
    two_hooks["hooks"]["Stop"] += hooks("true again")["hooks"]["Stop"]
    commit(shop, {"plugins/style/hooks/hooks.json": two_hooks})
    study.refresh()
    study.install("style", project=True)
    desk.server.reset()  # This is now a colleague, who has only the lock.
    shutil.rmtree(Path(desk.server.environment["HOME"], ".dsh/market/checkouts"))
    assert list(json.loads((study.project / "dsh.lock").read_text())["plugins"]) == ["style@shop"]

    cells = "%load_ext jupyter_dsh_market\n%dsh market", "%%dsh\nHello."
    open_in_study(desk, "colleague.ipynb", *cells)
    widget = MarketView(desk.run(0))
    widget.tab("Notebook").click()
    guard = widget.root.get_by_role("listitem", name="style@shop")
    expect(guard).to_contain_text("It is off, because its files have not been fetched.")
    widget.click("Fetch style")
    expect(guard).to_contain_text("are off until you trust it")
    widget.check_access()
    widget.click("Trust style")
    widget.answer("Trust")
    expect(guard).to_contain_text("1 hook")  # Its card also counts events.

    shared_model.script("Hello to you.")
    desk.run(1)
    expect(widget.root).to_contain_text("Turns1")
