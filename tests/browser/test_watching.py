"""The store is polled only while somebody can see the market."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import DEADLINE, Tab, serve
from tests.support.processes import until
from tests.support.view import MarketView

SHOW_WIDGET = "import activity_probe\n%load_ext jupyter_dsh_market\n%dsh market"
PRINT_FROM_A_THREAD = """import os, threading, time
def report():
    while not os.path.exists("go"): time.sleep(0.05)
    print("from a thread")
threading.Thread(target=report).start()
print("waiting")"""
REPORT_FROM_KERNEL = """async () => {
    const panel = [...jupyterapp.shell.widgets()].find(widget => widget.sessionContext);
    const { kernel } = panel.sessionContext.session;
    const user_expressions = { activity: 'activity_probe.activity()' };
    const reply = await kernel.requestExecute({ code: '', silent: true, user_expressions }).done;
    return reply.content.user_expressions.activity.data['text/plain'];
}"""
SET_PAGE_HIDDEN = """hidden => {
    Object.defineProperty(document, 'hidden', { value: hidden, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
}"""


def test_a_market_that_is_not_shown_reads_nothing_and_has_no_thread(browser, home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    probe = "--ServerApp.jpserver_extensions=activity_probe=True"
    with serve("lab", probe) as server, (lab := Tab(browser, server)).page as page:

        def in_server():
            return server.request("GET", "activity")[1]

        def in_kernel():
            return json.loads(page.evaluate(REPORT_FROM_KERNEL).replace("'", '"'))

        def assert_live(market, activity, plugin):
            """The view hears of a change that another process makes."""
            server.terminal("install", plugin)
            expect(market.switch(plugin)).to_be_checked()
            assert "dsh-watch" in activity()["threads"]
            assert activity()["reads"]

        def assert_idle(activity, *change):
            """Nothing runs, and even a change to the store causes no read."""
            until(lambda: not activity()["threads"], DEADLINE)
            before = activity()
            server.terminal(*change)
            assert activity() == before

        lab.visit()
        assert_idle(in_server, "list")
        assert in_server()["reads"] == 0

        sidebar = lab.open_sidebar()
        expect(sidebar.button("Install dataframes")).to_be_visible()
        assert_live(sidebar, in_server, "dataframes")
        lab.command("application:toggle-left-area")
        assert_idle(in_server, "disable", "dataframes")
        lab.open_sidebar()
        expect(sidebar.switch("dataframes")).not_to_be_checked()
        page.evaluate(SET_PAGE_HIDDEN, True)
        assert_idle(in_server, "enable", "dataframes")
        page.evaluate(SET_PAGE_HIDDEN, False)
        expect(sidebar.switch("dataframes")).to_be_checked()

        lab.open_notebook(SHOW_WIDGET, PRINT_FROM_A_THREAD)
        widget = MarketView(lab.run(0))
        expect(widget.button("Install analysis-review")).to_be_visible()
        assert_live(widget, in_kernel, "analysis-review")
        lab.command("launcher:create")
        assert_idle(in_kernel, "disable", "dataframes")
        lab.command("docmanager:open", path="analysis.ipynb")
        expect(widget.switch("dataframes")).not_to_be_checked()

        # The requests that a widget makes by itself take no output from another cell's thread.
        output = lab.run(1)
        expect(output).to_contain_text("waiting")
        widget.root.scroll_into_view_if_needed()
        server.terminal("enable", "dataframes")
        expect(widget.switch("dataframes")).to_be_checked()
        (server.folder / "go").touch()
        expect(output).to_contain_text("from a thread")

        lab.command("notebook:clear-all-cell-outputs")
        assert_idle(in_kernel, "disable", "dataframes")
        assert lab.errors == []
