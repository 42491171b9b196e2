from playwright.sync_api import expect

from tests.support.repositories import commit, git, skill
from tests.support.shop import PLOT, hooks, open_shop, silent_repository, until_hung_up


def test_install_switch_and_uninstall_reach_the_store(desk, shop, market):
    market.install("charts")
    market.switch("charts").click()
    expect(market.switch("charts")).not_to_be_checked()
    assert not desk.server.api("GET", "plugins/charts")["enabled"]
    market.click("charts")
    expect(market.root).to_contain_text(git(shop, "rev-parse", "--short=8", "HEAD"))
    market.switch("plot").click()
    expect(market.switch("plot")).not_to_be_checked()
    previews = desk.server.api("GET", "plugins/charts")["previews"]
    assert {each["name"]: each["enabled"] for each in previews} == {"plot": False, "export": True}
    market.click("Uninstall charts")
    expect(market.dialog).to_contain_text("erases the saved options, secrets and trust")
    market.answer("Uninstall")
    expect(market.button("Install charts")).to_be_visible()
    assert desk.server.api("GET", "plugins?installed=true") == []


def test_trust_is_asked_with_each_command_and_can_be_withdrawn(desk, market):
    market.click("Install vault")
    market.answer("Cancel")  # It asks for its required option.
    market.click("Trust vault")
    for command in ("echo closing", "ledger-server", "sql-lsp"):
        expect(market.dialog).to_contain_text(command)
    market.check_access()
    market.answer("Cancel")
    assert not desk.server.api("GET", "plugins/vault")["trusted"]
    market.click("Trust vault")
    market.answer("Trust")
    assert desk.server.api("GET", "plugins/vault")["trusted"]
    market.click("vault", "Withdraw trust")
    expect(market.button("Trust vault")).to_be_visible()


def test_settings_are_saved_and_a_secret_left_blank_is_kept(desk, market):
    market.click("Install vault")
    market.dialog.get_by_label("Region").fill("east")
    market.dialog.get_by_label("Password").fill("swordfish-1234")
    market.dialog.get_by_label("Verbose").check()
    market.check_access()
    market.answer("Save")
    market.click("Settings of vault")
    expect(market.dialog.get_by_label("Region")).to_have_value("east")
    expect(market.dialog.get_by_label("Password", exact=True)).to_have_value("")
    market.dialog.get_by_label("Retries").fill("5")
    market.answer("Save")
    form = desk.server.api("GET", "installs/vault/options")
    assert form["values"] == {"region": "east", "retries": 5, "verbose": True}
    assert form["stored"] == ["password"]


def test_an_update_shows_its_diff_and_can_be_rolled_back(desk, shop, market):
    old = git(shop, "rev-parse", "HEAD")
    desk.server.api("POST", "installs", {"plugins": ["charts", "vault"], "trust": True})
    new = commit(shop, {"plugins/vault/hooks/hooks.json": hooks("echo changed")})
    market.tab("Sources").click()
    market.click("Refresh all")
    expect(market.root).to_contain_text(new[:8])
    market.tab("Plugins").click()
    market.tab("Updates").click()
    expect(market.names).to_have_text(["vault"])
    market.click("Update vault")
    expect(market.dialog.locator("pre [data-change=added]")).to_contain_text("echo changed")
    expect(market.dialog.locator("pre [data-change=removed]")).to_contain_text("echo closing")
    market.check_access()
    market.answer("Trust and update")
    expect(market.root).to_contain_text("No updates.")
    updated = desk.server.api("GET", "plugins/vault")
    assert (updated["commit"], updated["trusted"]) == (new, True)
    market.tab("All").click()
    market.click("vault", f"Roll back to {old[:8]}")
    market.answer("Roll back")
    assert desk.server.api("GET", "plugins/vault")["commit"] == old


def test_a_source_is_added_edited_and_removed(desk, tmp_path):
    url = open_shop(tmp_path)
    market = desk.open_market()
    market.tab("Sources").click()
    market.click("Add a source")
    market.dialog.get_by_label("Location").fill(f"{url}-mistyped")
    desk.page.keyboard.press("Enter")
    expect(market.dialog.get_by_role("alert")).to_contain_text("mistyped")
    market.dialog.get_by_label("Location").fill(url)
    market.answer("Add")
    expect(market.names).to_have_text(["charts", "vault", "style"])
    market.install("charts")

    git(tmp_path, "switch", "--create", "next")
    head = commit(tmp_path, {PLOT: skill("plot", "Newer.")})
    market.tab("Sources").click()
    market.click("Edit shop")
    market.dialog.get_by_label("Branch").fill("next")
    market.answer("Save")
    expect(market.root).to_contain_text(f"next · {head[:8]}")
    market.check_access()

    market.click("Remove shop")
    expect(market.dialog).to_contain_text("This uninstalls your own charts.")
    market.answer("Remove")
    expect(market.button("shop")).to_have_count(0)
    assert desk.server.api("GET", "plugins?installed=true") == []


def test_a_slow_install_leaves_other_cards_free_and_can_be_cancelled(desk, market, tmp_path):
    with silent_repository() as (url, _):
        entries = [{"name": "slow", "source": {"source": "url", "url": url}}]
        catalog = {"name": "far", "owner": {"name": "test"}, "plugins": entries}
        commit(tmp_path / "far", {".claude-plugin/marketplace.json": catalog})
        desk.server.api("POST", "sources", {"url": (tmp_path / "far").as_uri()})
        market.click("Install slow")
        expect(market.cards.last.get_by_role("progressbar")).to_be_visible()
        market.install("charts")
        market.check_access()
        market.click("Cancel")
        expect(market.button("Install slow")).to_be_visible()
        expect(market.root.get_by_role("alert")).to_have_count(0)
    market.click("Install slow")
    expect(market.root.get_by_role("alert")).to_contain_text("slow.git")
    market.click("Dismiss")
    expect(market.root.get_by_role("alert")).to_have_count(0)


def test_adding_a_source_shows_progress_and_cancel_ends_git(market):
    with silent_repository() as (url, listener):
        market.click("Add a source")
        market.dialog.get_by_label("Location").fill(url)
        market.click("Add")
        with listener.accept()[0] as connection:
            expect(market.dialog.get_by_role("progressbar")).to_be_visible()
            market.answer("Cancel")
            until_hung_up(connection)
    expect(market.root.get_by_role("alert")).to_have_count(0)
