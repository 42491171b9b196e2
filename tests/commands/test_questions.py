import pytest

from tests.support.internals.agent import Approval, ApprovalRequest, Form
from tests.support.internals.commands import Questions, TextRenderer

QUERY = ApprovalRequest(
    "1", "mcp__db__query", {"sql": "drop table t"}, "warehouse", ("mcp__db__query",)
)
SHELL = ApprovalRequest("2", "Bash", {"command": "ls | wc", "timeout": 5})


class Typist:
    def __init__(self, *answers):
        self.answers, self.seen, self.hidden = list(answers), "", []
        self.questions = Questions(self.show, self.read)

    def show(self, blocks):
        self.seen += TextRenderer().render(blocks) + "\n"

    def read(self, prompt, hidden):
        self.seen += prompt
        self.hidden.append(hidden)
        if not self.answers:
            raise EOFError
        return self.answers.pop(0)


@pytest.mark.parametrize(
    ("answers", "decision"),
    [
        (["Y"], Approval("once")),
        (["always"], Approval("always")),
        ([""], Approval("deny")),
        ([], Approval("deny")),
        (["yes, but only staging"], Approval("deny", "yes, but only staging")),
    ],
)
def test_only_a_plain_yes_allows(answers, decision):
    assert Typist(*answers).questions.review([QUERY]) == [decision]


def test_each_request_shows_its_tool_plugin_arguments_and_what_always_covers():
    typist = Typist("each", "a", "a")
    assert typist.questions.review([QUERY, SHELL]) == [Approval("always"), Approval("once")]
    for expected in ("mcp__db__query from warehouse", "drop table t", "ls | wc", '"timeout": 5'):
        assert expected in typist.seen
    assert typist.seen.count("[a]lways, for mcp__db__query") == typist.seen.count("[a]lways") == 1


def test_always_is_not_granted_to_several_calls_that_never_showed_what_it_covers():
    assert Typist("a").questions.review([QUERY, SHELL]) == [Approval("once")] * 2


def test_a_form_asks_again_until_each_answer_fits():
    properties = {
        "port": {"type": "integer", "minimum": 1},
        "region": {"enum": ["north", "south"]},
        "tags": {"type": "array", "items": {"examples": ["x", "y"]}},
        "debug": {"type": "boolean", "default": False},
        "token": {"writeOnly": True},
        "note": {},
    }
    form = Form("Set up", "", {"properties": properties, "required": ["port"]})
    typist = Typist("", "many", "0", "80", "west", "2", "1, other", "", "s3cret", "")
    answers = {"port": 80, "region": "south", "tags": ["x", "other"], "debug": False}
    assert typist.questions.ask(form) == answers | {"token": "s3cret"}
    assert typist.hidden[-2:] == [True, False]
    assert Typist("80").questions.ask(form) is None
