"""The view does what it shows, keeps what the user typed, and explains what goes wrong."""

import re
import shutil

from playwright.sync_api import expect

from tests.support.remotes import catalog
from tests.support.repositories import commit, git, marketplace, skill, write_tree
from tests.support.shop import MANIFEST, PLOT


def test_a_double_click_acts_once_and_a_disabled_component_is_not_counted(desk, market):
    box = market.button("Install charts").bounding_box()
    place = box["x"] + box["width"] - 10, box["y"] + box["height"] / 2
    desk.page.mouse.click(*place)
    expect(market.switch("charts")).to_be_checked()
    desk.page.mouse.down(click_count=2)  # The switch is now under the pointer.
    desk.page.mouse.up(click_count=2)
    expect(market.root).to_contain_text("Installed charts for you")
    assert desk.server.api("GET", "plugins/charts")["enabled"]

    card = market.cards.first
    expect(card).to_contain_text("1 skill · 1 command12 tokens")
    market.click("charts")
    market.switch("plot").click()
    expect(market.root).to_contain_text("Disabled plot for you")
    market.click("Back")
    expect(card).to_contain_text("1 command · 1 disabled6 tokens")


def test_an_update_is_the_one_shown_and_its_page_follows_a_rename(desk, shop, market):
    first = git(shop, "rev-parse", "HEAD")
    market.install("charts")
    commit(shop, {PLOT: skill("plot", "Second.")})
    desk.server.api("POST", "sources/shop/refresh")
    market.click("charts", "Update charts")
    expect(market.dialog).to_contain_text("Second.")

    entry = {"name": "figures", "source": "./plugins/charts"}
    long_text = skill("plot", "Third.", "A line.\n" * 200)
    commit(shop, catalog("shop", entry, renames={"charts": "figures"}) | {PLOT: long_text})
    desk.server.api("POST", "sources/shop/refresh")
    market.click("Update")
    alert = market.dialog.get_by_role("alert")
    expect(alert).to_contain_text("has changed since it was shown")
    expect(market.dialog).to_contain_text("It is now named figures@shop.")
    expect(alert).to_be_in_viewport()
    assert desk.server.api("GET", "plugins/charts")["commit"] == first
    market.answer("Update")
    expect(market.button("Uninstall figures")).to_be_visible()

    market.click(f"Roll back to {first[:8]}")
    market.answer("Roll back")
    expect(market.button("Update charts")).to_be_visible()
    expect(market.root.get_by_role("button", name="Roll back")).to_have_count(0)

    desk.server.api("DELETE", "sources/shop")
    expect(market.root.get_by_role("alert")).to_have_text(
        re.compile("no source named 'shop'[^`]*$")
    )
    expect(market.root.get_by_role("button", name="nstall")).to_have_count(0)


def test_options_are_asked_for_kept_exactly_and_can_be_cleared(desk, tmp_path):
    options = {
        "account": {"type": "number", "title": "Account", "required": True},
        "keys": {"type": "string", "title": "Keys", "sensitive": True, "multiple": True},
    }
    text = skill("pay", "Pay.", "Tom &amp; Jerry, `&lt;`. !`date`", allowed_tools="Read")
    files = {
        MANIFEST: {"name": "bank", "userConfig": options},
        "skills/pay/SKILL.md": text,
        "bin/teller": "#!/bin/sh\n",
    }
    folder = write_tree(tmp_path / "live", marketplace("live", {"bank": files}))
    desk.server.api("POST", "sources", {"url": str(folder)})
    market = desk.open_market()
    market.click("Install bank")
    market.answer("Cancel")
    expect(market.root).to_contain_text("Needs a value for account")

    market.click("Settings of bank")
    account = market.dialog.get_by_label("Account")
    account.fill("12345678901234567891")
    market.click("Add a value")
    for number, secret in enumerate(["first-secret-1", "second-secret-2"]):
        market.dialog.locator("[type=password]").nth(number).fill(secret)
    market.check_access()
    market.answer("Save")
    saved = desk.server.terminal("configure", "bank")
    assert (saved["values"], saved["stored"]) == ({"account": 12345678901234567891}, ["keys"])

    market.click("Settings of bank")
    expect(account).to_have_value("12345678901234567891")
    account.clear()
    market.click("Save")
    expect(market.dialog.locator("input:invalid")).to_have_count(1)
    account.fill("7")
    market.dialog.get_by_label("Clear the saved Keys").check()
    market.answer("Save")
    saved = desk.server.api("GET", "installs/bank/options")
    assert (saved["values"], saved["stored"]) == ({"account": 7}, [])

    market.click("bank", "pay")
    for words in ("Tom & Jerry, &lt;.", "runs date", "may use Read without asking", "adds teller"):
        expect(market.root).to_contain_text(words)
    market.click("Trust bank")
    expect(market.dialog).to_contain_text("This folder is read live.")
    market.answer("Cancel")
    market.click("Back")
    shutil.rmtree(folder)
    market.search.fill("bank")
    expect(market.cards.first).to_contain_text("Its files cannot be read")


def test_messages_name_their_cause_and_go_when_it_does(desk, shop, market, tmp_path):
    commit(tmp_path / "solo", {"SKILL.md": skill("solo", "Alone.")})
    entry = {"name": "solo", "source": {"source": "url", "url": (tmp_path / "solo").as_uri()}}
    commit(tmp_path / "far", catalog("far", entry))
    git(tmp_path, "clone", "--bare", "far", "far.git")
    market.click("Add a source")
    market.dialog.get_by_label("Location").fill("  ")
    market.click("Add")
    expect(market.dialog.get_by_role("alert")).to_contain_text("Type a git URL")
    market.dialog.get_by_label("Location").fill(str(tmp_path / "far.git"))
    market.answer("Add")
    market.root.get_by_label("Component").select_option("skills")
    expect(market.root).to_contain_text("1 more plugin may match.")

    desk.server.api("POST", "installs", {"plugins": ["solo"]})
    commit(tmp_path / "solo", {"SKILL.md": skill("solo", "Newer.")})
    shop.rename(tmp_path / "away")
    market.tab("Sources").click()
    market.click("Refresh all")
    alerts = market.root.get_by_role("alert")
    expect(alerts).to_contain_text("shop was not refreshed.")
    expect(market.root).to_contain_text("Refreshed 1 source. 1 plugin has an update.")
    (tmp_path / "away").rename(shop)
    market.click("Refresh shop")
    expect(market.root).to_contain_text("Refreshed 1 source. No update was found.")
    expect(alerts).to_have_count(0)

    # The view may notice the outage by itself, and take the button away before it is clicked.
    refresh = market.button("Refresh shop").element_handle()
    desk.page.route("**/dsh/api/**", lambda route: route.abort("connectionrefused"))
    try:
        refresh.evaluate("button => button.click()")
        expect(market.button("Try again")).to_be_visible()
        expect(alerts.last).to_contain_text("Jupyter cannot be reached.Check that its server")
    finally:
        desk.page.unroute("**/dsh/api/**")
    market.click("Try again")
    expect(alerts).to_have_count(0)
    desk.errors[:] = [error for error in desk.errors if "ERR_CONNECTION_REFUSED" not in error]
