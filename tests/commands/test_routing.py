import json

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.commands import Bar, Context, Table, execute
from tests.support.loadouts import skill_files
from tests.support.model import call
from tests.support.repositories import write_tree

FORECAST = "Forecast seasonal demand"
CASES = [
    {"query": FORECAST, "should_trigger": True},
    {"query": "Review this contract", "should_trigger": False},
]


@pytest.fixture
def context(project):
    write_tree(project, skill_files(40, ".dsh/skills"))
    context = Context()
    yield context
    context.session.close()


def block(report, kind):
    return next(each for each in report.blocks if isinstance(each, kind))


def test_route_shows_what_would_be_offered_and_the_words_behind_it(context):
    report = execute(["route", "Forecasting", "seasonal", "demand"], context)
    assert [match["name"] for match in report.data] == ["forecast-demand"]
    assert "forecasting" in block(report, Table).rows[0][2]


def test_route_shows_the_near_misses_of_an_unrelated_prompt(context):
    report = execute(["route", "Why is my laptop so slow in humid weather?"], context)
    assert report.data == []
    assert "Nothing would be offered" in report.blocks[0].text
    assert block(report, Table).rows[0][0] == "tune-postgres"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".dsh/skills/forecast-demand/evals/triggers.json", CASES),
        ("a.jsonl", "\n".join(json.dumps({**each, "skill": "forecast-demand"}) for each in CASES)),
        (
            "a b.YML",
            f"\ufeffskill: forecast-demand\r\nshould-trigger: [{FORECAST}]\r\n"
            "should_not_trigger:\r\n  - Review this contract\r\n",
        ),
    ],
)
def test_a_file_of_prompts_passes_in_each_of_its_forms(project, context, name, content):
    write_tree(project, {name: content})
    report = execute(["route", "--check", name], context)
    assert [each["expected"] for each in report.data] == [True, False]
    assert not report.failed


def test_a_check_fails_on_a_miss_and_on_a_false_trigger(project, context):
    write_tree(project, {"a.json": CASES})
    report = execute(["route", "--check", "a.json", "--skill", "review-contract"], context)
    assert [each["passed"] for each in report.data] == [False, False]
    assert report.failed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[]", "holds no prompts"),
        ("a: [", "does not parse"),
        ("should_trigger: [x]", "which skill"),
        ("skill: x\nshould_trigger: [x]\nshould_never: [y]", "should_never"),
        ("skill: x\nshould_trigger:\n- Note: this", "not text"),
        ("- query: x\n  should_trigger: perhaps", "not true or false"),
        ("skill: forecast\nshould_trigger: [x]", "Did you mean forecast-demand"),
    ],
)
def test_a_faulty_file_is_named_and_never_passes(project, context, content, cause):
    write_tree(project, {"a.yaml": content})
    with pytest.raises(DshError, match=cause):
        execute(["route", "--check", "a.yaml"], context)


def test_context_shows_the_text_that_is_then_sent(project, model, context):
    write_tree(project, {"AGENTS.md": "Use métres."})
    report = execute(["context", "--text", FORECAST], context)
    assert model.requests == []
    model.script("Done.")
    context.session.ask(FORECAST)
    tools = [piece for piece in report.data["text"] if piece["origin"] == "tools"]
    texts = [piece["text"] for piece in report.data["text"] if piece not in tools]
    assert "".join(texts).replace("\n", "") == model.sent().replace("\n", "")
    assert [json.loads(piece["text"])["name"] for piece in tools] == model.tools()
    shares = dict(block(report, Bar).parts)
    assert {"system", "tools", "instructions", "skills", "shortlist", "prompts"} <= set(shares)
    assert 0.85 * model.sizes[0] < sum(shares.values()) < model.sizes[0]


def test_context_shows_one_origin_on_request(project, context):
    write_tree(project, {"AGENTS.md": "Use metres."})
    [piece] = execute(["context", "--origin", "instructions"], context).data["text"]
    assert "Use metres." in piece["text"]
    with pytest.raises(DshError, match="Did you mean instructions"):
        execute(["context", "--origin", "instruction"], context)


def test_context_tells_who_loaded_each_skill_from_what_happened(model, context):
    model.script(call("Skill", skill="chore-1"), call("Skill", skill="chore-x"), "Done.", "Done.")
    context.session.ask(FORECAST)
    context.session.ask("/chore-2")
    context.session.load_skill("chore-3")
    report = execute(["context", "Review this contract"], context)
    assert sorted(row for row in block(report, Table).rows if row[1:] != ("listed", "no")) == [
        ("chore-1", "listed", "by the model"),
        ("chore-2", "listed", "by you"),
        ("chore-3", "listed", "by you"),
        ("forecast-demand", "listed, shortlisted", "no"),
    ]
    assert len(report.data["skills"]) == 43
