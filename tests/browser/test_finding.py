from pathlib import Path

from playwright.sync_api import expect

from tests.support.repositories import commit, marketplace, skill


def test_a_search_in_an_empty_store_leads_to_marketplaces_and_then_to_one_skill(desk):
    github = Path(desk.server.environment["HOME"], "github")
    files = {
        "skills/xlsx/SKILL.md": skill("xlsx", "Edits a spreadsheet.", "`pip install zz-sheets`"),
        "skills/pdf/SKILL.md": skill("pdf", "Reads PDFs."),
    }
    commit(github / "anthropics/skills.git", marketplace("office", {"documents": files}))
    commit(github / "dbt-labs/dbt-agent-skills.git", marketplace("labs", {"dbt": {}}))
    market = desk.open_market()
    market.search.fill("spreadsheet dbt")
    expect(market.button("Add anthropics/skills")).to_be_visible()
    market.check_access()
    market.click("Add all 2")
    expect(market.cards).to_have_count(2)
    market.click("Install only the skill xlsx")
    expect(market.switch("documents")).to_be_checked()
    market.check_access()
    (plugin,) = desk.server.api("GET", "plugins?installed=true")
    assert plugin["components"]["skills"] == ["xlsx"]
    market.click("documents")
    expect(market.root).to_contain_text("Missing here: zz-sheets")
    expect(market.button("Install in the kernel: what xlsx needs")).to_be_visible()
    market.check_access()
