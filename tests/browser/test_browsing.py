from pathlib import Path

from playwright.sync_api import expect

from tests.support.repositories import commit, marketplace, skill, write_tree
from tests.support.shop import MANIFEST, OPTIONS, PLOT, hooks, open_shop

MARKUP = "<img src=x onerror='window.leaked=1'><script>window.leaked=1</script>"


def test_a_card_says_what_its_plugin_holds_and_costs(market):
    expect(market.names).to_have_text(["charts", "vault", "style"])
    for words in ("1.2.0", "Draws figures.", "1 skill · 1 command", "tokens", "claude shop"):
        expect(market.cards.first).to_contain_text(words)
    expect(market.cards.last.get_by_role("img", name="1 warning")).to_be_visible()
    market.check_access()


def test_search_chips_and_filters_narrow_the_list(desk, market):
    market.search.press_sequentially("histog")
    expect(market.names).to_have_text(["charts"])
    expect(market.cards).to_contain_text("Matches plot")
    market.root.get_by_label("Component").select_option("hooks")
    market.click("Clear filters")
    market.root.get_by_label("Component").select_option("hooks")
    expect(market.names).to_have_text(["vault"])
    market.root.get_by_label("Component").select_option("")
    market.root.get_by_label("Category").select_option("graphics")
    expect(market.names).to_have_text(["charts"])
    market.root.get_by_label("Category").select_option("")
    desk.server.terminal("source", "add", "starter")
    expect(market.button("dataframes")).to_be_visible()
    market.click("shop 3")
    expect(market.names).to_have_text(["charts", "vault", "style"])


def test_the_detail_page_previews_each_kind_of_component(desk, shop, market):
    rules = {
        ".cursor-plugin/plugin.json": {"name": "tidy"},
        "rules/names.mdc": "Name *every* axis.",
    }
    desk.server.api("POST", "sources", {"url": str(write_tree(shop.with_name("tidy"), rules))})
    shown = {
        "tidy": {"names": "Name every axis."},
        "charts": {"plot": "Use twenty bins.", "export": "Save it as a PNG."},
        "vault": {
            "clerk": "You file",
            "Stop": "echo closing",
            "ledger": "ledger-",
            "sql": "sql-lsp",
        },
    }
    for plugin, components in shown.items():
        market.click(plugin, *components)
        expect(market.root.locator(".dshm-preview")).to_contain_text(list(components.values()))
        market.check_access()
        market.click("Back")
    market.click("style")
    expect(market.root.get_by_role("region", name="style")).to_contain_text("missing")


def test_a_preview_that_cannot_be_drawn_breaks_nothing_else(desk, shop, market):
    commit(shop, {PLOT: skill("plot", "Deep.", ">" * 500)})
    desk.server.api("POST", "sources/shop/refresh")
    market.click("charts", "plot", "export")
    expect(market.root).to_contain_text("This preview could not be shown.")
    expect(market.root).to_contain_text("Save it as a PNG.")
    market.install("charts")


def test_a_plugin_whose_every_field_is_markup_shows_it_as_text(desk, market, tmp_path):
    image = f"{desk.server.url}leak.png"
    body = f"{MARKUP}\n\n![logo]({image}) [link](javascript:window.leaked=1) {MARKUP}"
    texts = ("description", "displayName", "version", "license", "category")
    manifest = dict.fromkeys(texts, MARKUP) | {
        "name": "markup",
        "author": {"name": MARKUP},
        "homepage": "javascript:window.leaked=1",
        "keywords": [MARKUP],
        "agents": f"./{MARKUP}",
        "userConfig": {"region": OPTIONS["region"] | {"title": MARKUP, "description": MARKUP}},
    }
    files = {
        MANIFEST: manifest,
        "skills/page/SKILL.md": skill("page", MARKUP, body),
        "hooks/hooks.json": hooks(MARKUP),
        ".mcp.json": {"mcpServers": {MARKUP: {"command": MARKUP}}},
    }
    desk.server.api("POST", "sources", {"url": open_shop(tmp_path / "m", {"markup": files}, "m")})

    def check(place):
        expect(place).to_contain_text(MARKUP)
        expect(market.root.locator("img, script, [href^=javascript]")).to_have_count(0)

    expect(market.names.last).to_have_text("markup")
    check(market.cards.last)
    market.click("markup", "Install markup")
    market.answer("Cancel")  # It asks for its required option.
    market.click("page")
    check(market.root.locator(".dshm-markdown"))
    expect(market.root.get_by_role("link", name="logo")).to_have_attribute("href", image)
    for button in ("Trust markup", "Settings of markup"):
        market.click(button)
        check(market.dialog)
        market.answer("Cancel")
    assert not desk.page.evaluate("window.leaked")


def test_a_long_list_is_virtual_and_works_by_keyboard_alone(desk, tmp_path):
    names = [f"plugin-{number:03}" for number in range(300)]
    write_tree(tmp_path, marketplace("long", {name: {} for name in names}))
    desk.server.api("DELETE", "sources/starter")
    desk.server.api("POST", "sources", {"url": str(tmp_path)})
    market = desk.open_market()
    expect(market.button(names[0])).to_be_visible()
    expect(market.search).to_be_focused()

    def press(key, focused):
        desk.page.keyboard.press(key)
        expect(focused).to_be_focused()
        expect(focused).to_be_in_viewport()

    press("ArrowDown", market.button(names[0]))
    press("End", market.button(names[-1]))
    assert market.cards.count() < 60
    press("ArrowLeft", market.button(names[-2]))
    press("Enter", market.root.get_by_role("region", name=names[-2]))
    press("Escape", market.button(names[-2]))
    press("Tab", market.button(f"Install {names[-2]}"))
    desk.page.keyboard.press("Enter")
    expect(market.switch(names[-2])).to_be_checked()
    press("Tab", market.button(f"Uninstall {names[-2]}"))
    market.tab("All").focus()
    press("ArrowRight", market.tab("Installed"))
    expect(market.names).to_have_text([names[-2]])


def test_the_sidebar_is_one_column_in_either_theme_and_widens_to_a_grid(desk, shop):
    def columns(view):
        expect(view.cards).to_have_count(3)
        return len({card.bounding_box()["x"] for card in view.cards.all()})

    desk.command("apputils:activate-command-palette")
    desk.page.get_by_placeholder("SEARCH", exact=True).fill("Show Installed Plugins")
    desk.page.get_by_role("menuitem", name="Show Installed Plugins").click()
    sidebar = desk.open_sidebar()
    expect(sidebar.root).to_contain_text("Nothing is installed yet.")
    sidebar.tab("All").click()
    assert columns(sidebar) == 1
    sidebar.click("Install vault")
    sidebar.answer("Cancel")  # It asks for its required option.
    for theme in ("JupyterLab Dark", "JupyterLab Light"):
        desk.command("apputils:change-theme", theme=theme)
        expect(desk.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(desk.page.locator("#jupyterlab-splash")).to_have_count(0)
        sidebar.check_access()
    sidebar.click("Open in a tab")
    expect(desk.page.locator("#dsh-market-tab")).to_be_visible()
    assert columns(desk.open_market()) == 3


def test_a_new_user_is_offered_the_starter_plugins_and_well_known_marketplaces(desk):
    open_shop(Path(desk.server.environment["HOME"], "github/duckdb/duckdb-skills.git"))
    market = desk.open_market()
    expect(market.button("Install dataframes")).to_be_visible()
    market.click("Add duckdb/duckdb-skills")
    expect(market.button("Install charts")).to_be_visible()
    market.tab("Sources").click()
    expect(market.button("Add wshobson/agents")).to_be_visible()
    expect(market.button("Add duckdb/duckdb-skills")).to_have_count(0)
