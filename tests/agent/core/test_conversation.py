import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.commands import Context, execute
from tests.support.model import call, fail, say
from tests.support.repositories import skill


def run(session, *words):
    context = Context()
    context.surface, context.session = "kernel", session
    return execute(list(words), context)


def test_running_a_cell_again_replaces_its_turn_and_keeps_the_later_ones(model, new_session):
    model.script("old answer", "second answer", "new answer", "third answer")
    session = new_session()
    session.ask("first", cell="a")
    session.ask("second prompt", cell="b")
    session.ask("first, edited", cell="a")
    assert "old answer" not in model.sent()
    assert "second prompt" not in model.sent()

    session.ask("third", cell="c")
    assert [turn.text for turn in session.turns] == ["new answer", "second answer", "third answer"]


def test_a_loaded_skill_survives_a_failed_turn_and_a_rerun(model, new_session, install):
    install("data", {"skills/tidy/SKILL.md": skill("tidy", "Tidies.", "Drop the empty rows.")})
    model.script(fail(400, "No"), "one", "two")
    session = new_session()
    session.load_skill("tidy")
    with pytest.raises(DshError):
        session.ask("go", cell="a")
    session.ask("go", cell="a")
    session.ask("go", cell="a")

    assert [model.sent(i).count("Drop the empty rows.") for i in range(3)] == [1, 1, 1]


def test_undo_and_reset_drop_turns_but_not_their_cost(model, new_session):
    model.script("answer one", "answer two", "answer three", "answer four")
    session = new_session()
    session.ask("one")
    session.ask("two")
    assert "remains" in run(session, "undo").blocks[1].text
    session.ask("three")
    assert [turn["text"] for turn in run(session, "history").data] == ["answer one", "answer three"]
    assert "answer two" not in model.sent()

    run(session, "reset")
    session.ask("four")
    assert "answer one" not in model.sent()
    assert run(session, "cost").data["requests"] == 4


def test_turns_before_a_recording_is_named_stay_out_of_it(model, new_session, project):
    model.script("a private answer", "one")
    session = new_session()
    session.ask("a private question")
    assert "leaves out 1 earlier turn" in run(session, "session", "work").blocks[-1].text
    session.ask("first")

    assert "private" not in model.sent() + (project / ".dsh/sessions/work.jsonl").read_text()
    assert "leaves out" not in run(session, "session", "work", "--replay").blocks[-1].text
    assert session.ask("first").replayed


def test_compact_keeps_instructions_and_a_summary(model, new_session, project):
    (project / "AGENTS.md").write_text("Always use metres.")
    model.script("a long answer", "the gist", "next")
    session = new_session()
    session.ask("explain")
    run(session, "compact", "keep", "numbers")
    assert "keep numbers" in model.sent()
    assert "a long answer" in model.sent()

    session.ask("go on")
    assert "a long answer" not in model.sent()
    assert (model.sent().count("the gist"), model.sent().count("Always use metres.")) == (1, 1)


def test_compaction_happens_by_itself_in_the_middle_of_a_turn(model, new_session):
    full = say("an early remark", call("Glob", pattern="*"), prompt_tokens=120_000)
    model.script(full, "the gist", "done")

    assert new_session().ask("the task").text == "done"
    assert "an early remark" not in model.sent()
    assert "the gist" in model.sent()
    assert model.sent().endswith("the task")


@pytest.mark.parametrize(
    "overflow",
    [
        fail(400, "This model's maximum context length is 8192 tokens."),
        fail(400, "request (5615 tokens) exceeds the available context size (4096 tokens)"),
        fail(400, "The number of tokens to keep is greater than the context length"),
        fail(500, "Context size has been exceeded."),
    ],
)
def test_an_overflow_is_compacted_and_tried_again(model, new_session, overflow):
    model.script("first answer", overflow, "the gist", "fits")
    session = new_session()
    session.ask("one")

    assert session.ask("two").text == "fits"
    assert "first answer" not in model.sent()


def test_compaction_keeps_the_attachment_of_the_prompt_in_hand(model, new_session, project):
    (project / "draft.txt").write_text("the attached words")
    model.script(say("one", prompt_tokens=120_000), "the gist", "two")
    session = new_session()
    session.ask("first")
    session.ask("proofread @draft.txt")

    assert "the gist" in model.sent()
    assert "the attached words" in model.sent()


def test_route_without_its_gate_ranks_even_an_unrelated_prompt(new_session, install):
    install("data", {"skills/tidy/SKILL.md": skill("tidy", "Tidies tables.")})
    session = new_session()

    assert session.route("hello mum") == []
    assert [match.name for match in session.route("hello mum", gate=False)] == ["data:tidy"]


def test_undo_drops_the_turn_that_ran_last_wherever_it_stands(model, new_session):
    model.script("old", "second", "new")
    session = new_session()
    for prompt, cell in (("first", "a"), ("second", "b"), ("first, edited", "a")):
        session.ask(prompt, cell=cell)
    assert session.undo().text == "new"
    assert [turn.text for turn in session.turns] == ["second"]
