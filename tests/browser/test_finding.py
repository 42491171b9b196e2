from pathlib import Path

from playwright.sync_api import expect

from tests.support.model import call
from tests.support.repositories import commit, marketplace, skill, write_tree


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
    expect(market.root).to_contain_text("Missing on the server: zz-sheets")
    expect(market.button("Install in the kernel: what xlsx needs")).to_be_visible()
    market.check_access()


def test_a_suggested_skill_is_installed_by_a_click_and_its_needs_are_the_kernels(
    desk, shared_model, tmp_path
):
    needs = "`pip install zz-sheets zz-cells`"
    files = {"skills/xlsx/SKILL.md": skill("xlsx", "Edits an Excel spreadsheet.", needs)}
    source = write_tree(tmp_path / "office", marketplace("office", {"documents": files}))
    desk.server.api("POST", "sources", {"url": str(source)})
    write_tree(
        tmp_path / "packages", {"zz_cells-1.dist-info/METADATA": "Name: zz-cells\nVersion: 1"}
    )
    only_in_kernel = f"import sys; sys.path.append({str(tmp_path / 'packages')!r})"
    sidebar = desk.open_sidebar()
    desk.open_notebook(
        "%load_ext jupyter_dsh_market", "%%dsh\nMake an Excel spreadsheet.", only_in_kernel
    )
    shared_model.script(call("Skill", skill="documents@office:xlsx"), "That skill would help.")
    desk.run(0)
    turn = desk.run(1)
    expect(turn).to_contain_text("That skill would help.")
    turn.get_by_role("button", name="Install", exact=True).click()
    expect(turn).to_contain_text("Installed documents@office:xlsx")
    sidebar.click("documents")
    expect(sidebar.root).to_contain_text("Missing in the kernel: zz-sheets, zz-cells")
    desk.run(2)
    expect(sidebar.root).not_to_contain_text("zz-cells")
    desk.command("notebook:clear-all-cell-outputs")  # A widget tells its kernel when it is removed.
    expect(turn).to_be_empty()
    desk.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
