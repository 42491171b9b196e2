import json

import pytest

from jupyter_dsh_market import Session
from tests.support.internals.commands import Context, execute
from tests.support.model import call
from tests.support.repositories import skill

CASES = json.dumps({"evals": [{"id": 1, "prompt": "Typical rent?", "assertions": ["It is 745."]}]})


@pytest.mark.parametrize(
    ("prompt", "opening"),
    [("/save-skill rents", []), ("Save this as a skill.", [call("SaveSkill")])],
)
def test_the_agent_is_told_where_a_skill_goes_and_what_to_fix(project, model, prompt, opening):
    folder = project / ".dsh/skills/rents"

    def write(name, content):
        return call("Write", file_path=str(folder / name), content=content)

    model.script(
        "It is 745.",
        *opening,
        [write("scripts/rents.py", "def typical(:"), write("SKILL.md", skill("rents", "Rents"))],
        [write("scripts/rents.py", "def typical(): ..."), write("evals/evals.json", CASES)],
        "Saved.",
    )
    with Session() as session:
        files = ("scripts/rents.py", "SKILL.md", "evals/evals.json")
        session.gate.add("allow", [f"Edit(/.dsh/skills/rents/{name})" for name in files])
        session.ask("What is the typical rent?")
        session.ask(prompt)
        assert "/rents" in session.completions()

    assert "SaveSkill" not in model.tools(0)
    assert "SaveSkill" in json.dumps(model.requests[0]["tools"])
    assert f"{folder.parent}/NAME/" in model.sent(-3)
    assert "Write" in model.tools(-3)
    assert "scripts/rents.py: invalid syntax" in model.sent(-2)
    assert "has no test case" in model.sent(-2)
    assert "rents is valid" not in model.sent(-2)
    assert "rents is valid" in model.sent(-1)
    assert execute(["eval", "rents", "--dry-run"], Context()).data["cases"] == ["1"]
