from jupyter_dsh_market import Market
from tests.support.internals.commands import Context, TextRenderer, execute
from tests.support.repositories import commit, marketplace, skill


def say(line):
    return " ".join(TextRenderer().render(execute(line.split(), Context()).blocks).split())


def test_a_search_in_an_empty_store_leads_to_one_installed_skill(home):
    github = home / "github"
    rewrite = f'[url "{github.as_uri()}/"]\ninsteadOf = https://github.com/\n'
    (home / ".gitconfig").write_text(rewrite)
    files = {
        "skills/xlsx/SKILL.md": skill("xlsx", "Edits a spreadsheet."),
        "skills/pdf/SKILL.md": skill("pdf", "Reads PDFs."),
    }
    commit(github / "anthropics/skills.git", marketplace("office", {"documents": files}))

    assert "source add anthropics/skills`." in say("search excel spreadsheet")
    assert "all 2 with `jupyter dsh source directory spreadsheet dbt --add`" in say(
        "search spreadsheet dbt"
    )
    assert [source.id for source in Market().sources()] == ["starter"]

    added = say("source directory dbt spreadsheet --add")
    assert "dbt-labs/dbt-agent-skills was not added." in added
    assert "Added anthropics/skills as office" in added
    found = say("search excel spreadsheet")
    assert "xlsx documents@office Edits a spreadsheet." in found
    assert "install documents@office:xlsx" in found
    assert "source add" not in found
    assert say("install documents@office:xlsx").endswith(": 1 skill.")
    assert "xlsx documents@office installed" in say("search spreadsheet")
