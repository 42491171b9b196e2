"""How large a request is, and that each one begins with the one before it."""

from itertools import pairwise

from jupyter_dsh_market import Market
from tests.support import routing
from tests.support.internals.commands import Context, execute
from tests.support.loadouts import server_files, skill_files
from tests.support.model import call
from tests.support.repositories import skill, write_tree


def test_the_first_request_with_no_plugin_is_at_most_4500_bytes(session, ask, model):
    ask(session)
    assert model.sizes[0] <= 4_500


def test_the_first_request_with_25_real_plugins_is_at_most_9_kb(test_data, session, ask, model):
    market = Market()
    market.add_source(str(test_data / "corpus" / "wshobson+agents"))
    local = [plugin for plugin in market.plugins() if plugin.components]
    market.install(*[plugin.id for plugin in local if plugin.source != "starter"][:25])
    assert "<shortlist>" in ask(session, "Design a GraphQL API schema with pagination")
    assert model.sizes[0] <= 9_000
    assert "tdd-green" in model.sent()
    assert "graphql-architect" not in model.sent()
    ask(session, "Ask an expert", call("ToolSearch", query="select:Agent"))
    assert "backend-development:graphql-architect" in model.sent()


def test_the_first_request_with_1534_skills_and_300_tools_is_at_most_16_kb(
    test_data, tmp_path, install, session, ask, model
):
    routing.install_skills(test_data, tmp_path)
    install("store", server_files(300))
    sent = ask(session, "Refund the paid invoice of a customer, and write a cold email about it")
    assert "1534 skills" in sent
    assert "300 MCP tools" in sent
    assert "<shortlist>" in sent
    assert model.sizes[0] <= 16_000


def test_each_request_begins_with_the_one_before_whatever_changes(
    project, home, install, session, ask, model
):
    ask(session)
    install("office", skill_files())
    write_tree(project, {"AGENTS.md": "Use metres.", ".dsh/memory/units.md": "Sales are in euros."})
    ask(session, "Forecast seasonal demand", call("Skill", skill="forecast-demand"))
    install("chores", skill_files(150))
    write_tree(project, {"AGENTS.md": "Use feet.", ".claude/skills/a/SKILL.md": skill("a", "A.")})
    write_tree(home, {".claude/CLAUDE.md": "Be brief."})
    execute(["bridge", "on"], Context())
    ask(session, "Are sales in euros?", call("ToolSearch", query="contract"))
    Market().uninstall("office", "chores")
    write_tree(project, {"AGENTS.md": None, ".dsh/memory/units.md": None})
    execute(["bridge", "off"], Context())
    ask(session, "Anything else?", call("Memory", action="save", name="x", text="A fact."))

    assert len(model.requests) == 7
    for earlier, later in pairwise(model.requests):
        assert later["tools"] == earlier["tools"]
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]


def test_what_is_unchanged_is_not_sent_again(project, install, session, ask):
    install("office", skill_files())
    write_tree(project, {"AGENTS.md": "Use metres.", ".dsh/memory/units.md": "Sales are in euros."})
    ask(session)
    assert ask(session, "Thanks").split() == ["Done.", "Thanks"]
