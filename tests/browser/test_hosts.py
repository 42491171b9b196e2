"""The same view in a cell, in Notebook 7, and in Chinese."""

from playwright.sync_api import expect

from tests.support.browser import Tab, serve, write_notebook
from tests.support.repositories import write_tree
from tests.support.shop import open_shop
from tests.support.view import MarketView

CELL = "%load_ext jupyter_dsh_market\n%dsh market"
NO_EXTENSION = {"ServerApp": {"jpserver_extensions": {"jupyter_dsh_market": False}}}


def do_the_main_jobs(market, url):
    market.tab("Sources").click()
    market.click("Add a source")
    market.dialog.get_by_label("Location").fill(url)
    market.page.keyboard.press("Enter")
    expect(market.root).to_contain_text("The source shop offers 3 plugins.")
    market.search.press_sequentially("add tables")
    expect(market.names).to_have_text(["vault"])
    market.search.press("ArrowDown")
    market.page.keyboard.press("Enter")
    market.click("Install vault")
    market.answer("Cancel")  # It asks for its required option.
    market.click("Trust vault")
    market.answer("Trust")
    market.click("clerk")
    expect(market.root).to_contain_text("You file tables.")
    expect(market.button("Withdraw trust")).to_be_visible()
    market.check_access()
    market.click("Back")
    market.search.clear()


def test_the_widget_needs_no_server_extension(browser, home, tmp_path):
    write_tree(home, {".jupyter/jupyter_server_config.json": NO_EXTENSION})
    with serve("lab") as server, (lab := Tab(browser, server)).page:
        lab.visit().open_notebook(CELL)
        market = MarketView(lab.run(0))
        do_the_main_jobs(market, open_shop(tmp_path))
        server.terminal("install", "charts")
        expect(market.switch("charts")).to_be_checked()
        market.click("charts", "Use in notebook: plot")
        expect(lab.cell(1)).to_contain_text("%dsh skill charts:plot")
        expect(lab.page.locator(".jp-Cell")).to_have_count(2)
        market.tab("Notebook").click()
        expect(market.root).to_contain_text("vault:ledger")
        lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        market.tab("Plugins").click()
        market.tab("Notebook").click()
        expect(lab.cell(0)).to_contain_text("run this cell again")
        expect(lab.cell(0)).not_to_contain_text("Cannot send")
        assert lab.errors == []
        expect(lab.open_sidebar().root).to_contain_text("The server extension is not running.")


def test_notebook_7_has_the_sidebar_and_the_widget(browser, project, tmp_path):
    write_notebook(project / "analysis.ipynb", CELL)
    with serve("notebook") as server, (notebook := Tab(browser, server)).page:
        notebook.visit("notebooks/analysis.ipynb").wait_for_kernel()
        widget = MarketView(notebook.run(0))
        sidebar = notebook.open_sidebar()
        do_the_main_jobs(sidebar, open_shop(tmp_path))
        widget.search.fill("charts")
        widget.install("charts")
        expect(sidebar.switch("charts")).to_be_checked()
        sidebar.tab("Notebook").click()
        expect(sidebar.root).to_contain_text("charts@shop")
        # Notebook 7.7 reports this one as it starts, with or without our extension.
        assert [error for error in notebook.errors if "(reading 'schema')" not in error] == []


def test_a_read_only_market_in_chinese_offers_no_changes(browser, home):
    settings = {"MarketSettings": {"read_only": True, "plugins": ["dataframes"]}}
    write_tree(home, {".jupyter/jupyter_dsh_config.json": settings})
    chinese = {"@jupyterlab/translation-extension/plugin.jupyterlab-settings": {"locale": "zh_CN"}}
    with serve("lab", settings=chinese) as server, (lab := Tab(browser, server)).page:
        market = lab.visit().open_market()
        expect(market.cards.first).to_contain_text("2 个技能")
        label = lab.page.evaluate("jupyterapp.commands.label('dsh:accept-edit')")
        assert label == "接受建议的修改"
        expect(market.root.get_by_role("switch", name="启用 dataframes")).to_be_disabled()
        expect(market.root.get_by_role("button", name="安装")).to_have_count(0)
        lab.open_notebook(CELL)
        expect(MarketView(lab.run(0)).cards.first).to_contain_text("2 个技能")
        lab.open_market()
        market.tab("来源").click()
        expect(market.root).to_contain_text("此市场由管理员管理。")
        expect(market.root.get_by_role("button")).to_have_text(["starter"])
        assert lab.errors == []
