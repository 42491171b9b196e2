from tests.support.loadouts import server_files, skill_files
from tests.support.model import call
from tests.support.repositories import skill, write_tree

REFUND = "mcp__store__shop__refundInvoice"


def mcp_tools(model, index=-1):
    return [name for name in model.tools(index) if name.startswith("mcp__")]


def test_a_few_tools_are_described_at_once(install, session, ask, model):
    install("store", server_files(5))
    assert "ToolSearch" not in ask(session).partition("<environment>")[2]
    assert len(mcp_tools(model)) == 5


def test_many_tools_wait_for_a_search_and_then_stay(install, session, ask, model):
    install("store", server_files(300))
    sent = ask(session, "Hello", call("ToolSearch", query="refund an invoice"))
    assert "300 MCP tools" in sent
    assert mcp_tools(model, 0) == []
    assert model.tools(1) == [*model.tools(0), REFUND]
    ask(session, "Again", call("ToolSearch", query="select:action_7,action_12"))
    assert model.tools(3)[:-2] == model.tools(1)
    assert [name.rpartition("__")[2] for name in model.tools(3)[-2:]] == ["action_7", "action_12"]
    session.reset()
    ask(session)
    assert mcp_tools(model) == []


def test_a_tool_that_is_left_out_is_hinted_at_and_can_be_called(install, session, ask, model):
    install("store", server_files(300))
    ask(session, "Refund invoice 12 to the customer", call(REFUND, invoice="12"))
    assert REFUND in model.sent(0)
    assert model.results() == ["ran refundInvoice"]
    assert mcp_tools(model) == []


def test_searching_for_skills_loads_no_tool(install, session, ask, model):
    install("store", server_files(300) | skill_files())
    ask(session, "Hello", call("ToolSearch", query="customer contract refund", kind="skills"))
    assert "store:review-contract" in model.results()[0]
    assert mcp_tools(model) == []


def test_a_request_never_has_more_tools_than_providers_accept(install, session, ask, model):
    install("store", server_files(300))
    groups = (",".join(f"action_{n}" for n in range(at, at + 20)) for at in range(0, 200, 20))
    ask(session, "Hello", [call("ToolSearch", query=f"select:{names}") for names in groups])
    assert len(model.tools()) == 128
    assert model.tools()[-1].endswith("action_199")


def test_a_search_that_finds_nothing_says_so(session, ask, model):
    ask(session, "Hello", call("ToolSearch", query="zebra"))
    assert model.results() == ["Nothing matches. Try other words."]


def test_most_built_in_tools_are_only_named_until_they_are_searched_for(session, ask, model):
    ask(session, "Hello", call("ToolSearch", query="fetch a URL", max_results=1))
    assert not {"WebFetch", "Grep", "Agent"} & set(model.tools(0))
    assert "Grep, WebFetch" in str(model.requests[0]["tools"])
    assert model.tools(1) == [*model.tools(0), "WebFetch"]


def test_a_skill_loads_the_tools_that_it_names(project, install, session, ask, model):
    install("store", server_files(300))
    body = f"Write a plan. AskUserQuestion settles it. Then use Grep, the Task tool and {REFUND}."
    write_tree(project, {".agents/skills/plan/SKILL.md": skill("plan", "Plans.") + body})
    ask(session, "Hello", call("Skill", skill="plan"))
    assert model.tools(1) == [*model.tools(0), "AskUserQuestion", "Grep", "Agent", REFUND]
