import json

import pytest

from tests.agent.tools.test_files import PNG
from tests.support.internals.agent import Tool, check_arguments
from tests.support.internals.commands import fields
from tests.support.model import call
from tests.support.repositories import write_tree

PARAMETERS = {
    "Bash": "command description timeout run_in_background",
    "Read": "file_path offset limit",
    "Write": "file_path content",
    "Edit": "file_path old_string new_string replace_all",
    "Glob": "pattern path",
    "Grep": "pattern path glob output_mode -i multiline",
    "WebFetch": "url prompt",
    "NotebookEdit": "notebook_path new_source cell_id cell_type edit_mode",
    "TodoWrite": "todos",
    "AskUserQuestion": "questions",
}


def test_the_model_is_sent_claude_codes_names_and_parameters_in_little_space(agent, model):
    model.script(call("ToolSearch", query=f"select:{','.join(PARAMETERS)}"), "hi")
    agent.session.ask("hello")
    sent = [each for each in model.requests[1]["tools"] if each["function"]["name"] in PARAMETERS]
    found = {each["function"]["name"]: each["function"]["parameters"] for each in sent}
    for name, parameters in PARAMETERS.items():
        assert set(parameters.split()) <= set(found[name]["properties"])
    assert len(json.dumps(sent)) <= 5500


def test_invalid_arguments_are_named_and_nothing_is_asked_or_run(agent):
    agent.user.decide = "once"
    text = agent.call("Edit", file_path=["x" * 9000], old_string="a", replace_all="yes").text
    for fault in ("file_path: ", "'new_string' is a required", "replace_all: 'yes' is not of type"):
        assert fault in text
    assert len(text) < 1000
    assert not agent.user.requests


@pytest.mark.parametrize("faulty", [{"type": "text"}, {"$ref": "#/nowhere"}, {"pattern": "("}])
def test_a_servers_faulty_schema_does_not_disable_its_tool(faulty):
    assert check_arguments(Tool("t", "", {"properties": {"a": faulty}}, None), {"a": "x"}) == ""


def test_todos_come_back_as_a_checklist(agent):
    todos = [{"content": "Load", "status": "completed"}, {"content": "Plot", "status": "pending"}]
    assert agent.call("TodoWrite", todos=todos).text == "[x] Load\n[ ] Plot"


def test_the_user_picks_options_or_types_another_answer(agent):
    options = [{"label": "Bar", "description": "by month"}, {"label": "Line"}]
    questions = [
        {"question": "Which chart?", "options": options},
        {"question": "Which others?", "options": options, "multiSelect": True},
    ]
    assert "declined" in agent.call("AskUserQuestion", questions=questions).text
    typed = {"Which chart?": "bar", "Which others?": "line, pie"}
    agent.user.answer = lambda form: {f.name: f.parse(typed[f.title]) for f in fields(form)}
    answers = agent.call("AskUserQuestion", questions=questions).data["answers"]
    assert answers == {"Which chart?": "Bar", "Which others?": ["Line", "pie"]}


def test_a_prompt_attaches_the_files_images_and_folders_that_it_names(agent, model, project, home):
    write_tree(project, {"my notes.md": "NOTES", "data/a.csv": "ROWS", "data/b.csv": ""})
    write_tree(home, {"far.txt": "FAR"})
    (project / "plot.png").write_bytes(PNG)
    model.script("seen")
    agent.session.ask('See @"my notes.md", @data/a.csv, @data, @plot.png, @~/far.txt and @nobody.')
    for part in ("1\tNOTES", "1\tROWS", "a.csv\nb.csv", "1\tFAR"):
        assert part in model.sent()
    assert "data:image/png;base64" in json.dumps(model.requests[-1])
    assert "@data/" in agent.session.completions()
