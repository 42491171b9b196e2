from tests.support.internals.agent import Tool


def test_the_gate_goes_by_what_a_tool_declares_and_not_by_its_name(agent):
    patch = Tool("Patch", "", {}, None, path_argument="target")
    view = Tool("View", "", {}, None, "read", path_argument="target")
    agent.rules(allow="Edit(src/**)", deny=["Edit(src/locked.py)", "Read(src/private.py)"])

    names = ["src/a.py", "src/locked.py", "src/private.py", "b.py", ".env"]
    assert [agent.behavior(patch, target=name) for name in names] == [
        *("allow", "deny", "deny", "ask", "ask")
    ]
    assert [agent.behavior(view, target=name) for name in names] == [
        *("allow", "allow", "deny", "allow", "ask")
    ]
