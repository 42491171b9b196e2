from playwright.sync_api import expect

from tests.support.browser import MODULES, Tab, serve

DEMO = "import sys, jupyter_dsh_market.cli.main as cli; cli.main(['demo', *sys.argv[1:]])"


def test_the_demo_opens_a_tour_that_replays_with_no_key(browser, home, project, monkeypatch):
    (project / "start_demo.py").write_text(DEMO)
    monkeypatch.setitem(MODULES, "lab", "start_demo")
    with serve("lab") as server:
        tab = Tab(browser, server)
        with tab.page as page:
            tab.visit("").wait_for_kernel("tour.ipynb")
            page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

            saved = page.evaluate("jupyterapp.shell.currentWidget.model.toString()")
            assert "replayed · scripted" in saved
            expect(page.locator(".jp-Notebook")).to_contain_text("raw-data-guard")
    assert list(home.glob("jupyter-dsh-demo-*/.dsh/sessions/tour.jsonl"))
