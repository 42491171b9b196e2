import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.commands import Context, execute
from tests.support.model import KEY, call


def note(*words):
    return execute(["note", *words], Context()).data


def test_each_session_gets_a_note_once_and_hears_of_its_withdrawal(start, ask, model, project):
    first, second = start(), start()
    posted = note("post", "orders.csv is STALE")
    assert note("post", "orders.csv is STALE") == posted
    assert "STALE" in ask(first)
    assert "STALE" not in ask(first, "Again")
    note("withdraw", posted["id"])
    assert f'<note name="{posted["id"]}">\nRemoved.' in ask(first, "Once more")
    assert "STALE" not in ask(second)
    assert note() == []
    assert len((project / ".dsh/notes.jsonl").read_text().splitlines()) == 2


def test_a_note_that_is_posted_in_mid_turn_arrives_before_the_next_step(session, ask, model):
    session.frontend.answer = lambda form: note("post", "Use the NEW table") and None
    question = {"question": "Which?", "header": "Table", "options": [{"label": x} for x in "ab"]}
    ask(session, "Hello", call("AskUserQuestion", questions=[question]))
    before, after = (str(request["messages"]) for request in model.requests)
    assert "NEW table" not in before
    assert "NEW table" in after


def test_compaction_keeps_the_notes_in_force_and_the_prompts(session, ask, model):
    note("post", "KEPT note")
    gone = note("post", "WITHDRAWN note")
    ask(session, "Never drop  the 2019 rows")
    note("withdraw", gone["id"])
    for prompt in ("Count in EUR", "Go on"):
        ask(session, prompt)
        model.script("A summary.")
        session.compact()
    ask(session, "What next?")
    sent = model.sent()
    assert "KEPT note" in sent
    assert "WITHDRAWN" not in sent
    assert (
        sent.index("Never drop  the 2019 rows") < sent.index("Count in EUR") < sent.index("Go on")
    )
    assert sent.count("Count in EUR") == 1


@pytest.mark.parametrize(("choice", "texts"), [("deny", []), ("once", ["Use [redacted]"])])
def test_the_agent_posts_only_with_approval_and_no_secret(session, ask, choice, texts):
    session.frontend.decide = choice
    ask(session, "Hello", call("PostNote", text=f"Use {KEY}"))
    assert [request.tool for request in session.frontend.requests] == ["PostNote"]
    assert [each["text"] for each in note()] == texts


def test_a_file_saved_by_an_editor_is_read_and_a_damaged_line_is_named(project, session, ask):
    note("post", "first")
    path = project / ".dsh/notes.jsonl"
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().rstrip())
    note("post", "second")
    assert [each["text"] for each in note()] == ["first", "second"]
    with pytest.raises(DshError, match="at most 8,000 bytes"):
        note("post", "word " * 2000)
    path.write_bytes(path.read_bytes() + b"<<<<<<< HEAD\n")
    ask(session)
    assert "Line 4 of" in session.frontend.notices[0]
