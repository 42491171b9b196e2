import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.commands import Context, execute
from tests.support.model import KEY, call
from tests.support.repositories import write_tree

CHURN = "---\ndescription: How churn is defined\n---\nNo order for NINETY days."
SAVE = call("Memory", action="save", name="Fiscal year", text="The fiscal year starts in APRIL.")


def memory(*words, context=None):
    return execute(["memory", *words], context or Context()).data


def states():
    return [(each["name"], each["state"], each["body"]) for each in memory()]


def test_the_index_is_sent_and_a_body_only_when_recalled(project, session, ask):
    write_tree(project, {".dsh/memory/churn.md": CHURN, ".dsh/memory/b.md": "# Colours\nUse TEAL."})
    sent = ask(session)
    assert "- b: Colours\n- churn: How churn is defined" in sent
    assert "NINETY" not in sent
    added = ask(session, "What was our churn last quarter?")
    assert "NINETY" in added
    assert "TEAL" not in added


def test_the_tool_reads_and_searches(project, session, ask, model):
    write_tree(project, {".dsh/memory/churn.md": CHURN})
    calls = [
        call("Memory", action="search", text="orders"),
        call("Memory", action="read", name="churn"),
        call("Memory", action="read", name="../../chrn"),
    ]
    ask(session, "Hello", *calls)
    found, read, missing = model.results()
    assert (found, read) == ("- churn: How churn is defined", "No order for NINETY days.")
    assert "There is no memory" in missing


def test_a_draft_is_not_recalled_until_it_is_approved(start, ask):
    writer = start()
    ask(writer, "Remember it", SAVE)
    assert "jupyter dsh memory approve fiscal-year" in writer.frontend.notices[0]
    looks = [
        call("Memory", action="read", name="fiscal-year"),
        call("Memory", action="search", text="fiscal"),
    ]
    assert "APRIL" not in ask(start(), "When does the fiscal year start?", *looks)
    memory("approve", "fiscal-year")
    assert "APRIL" in ask(start(), "When does the fiscal year start?")


def test_a_draft_leaves_the_memory_that_it_would_replace_alone(session, ask):
    memory("add", "fiscal-year", "January")
    ask(session, "Remember it", SAVE)
    assert [each["state"] for each in memory("show", "fiscal-year")] == ["draft", "active"]
    memory("edit", "fiscal-year", "May")
    assert states() == [("fiscal-year", "draft", "May"), ("fiscal-year", "active", "January")]
    memory("reject", "fiscal-year")
    assert states() == [("fiscal-year", "active", "January")]


def test_a_draft_stays_in_its_folder_and_holds_no_key(project, session, ask):
    ask(session, "Hello", call("Memory", action="save", name="../../AGENTS", text=f"Use {KEY}"))
    [path] = project.rglob("*.md")
    assert path == project / ".dsh/memory/drafts/agents.md"
    assert KEY not in path.read_text()


def test_a_recalled_memory_is_corrected_when_edited_and_withdrawn_when_forgotten(session, ask):
    memory("add", "churn", "Ninety days.", "--description", "How churn is defined")
    ask(session, "How is churn defined?")
    assert memory("edit", "churn", "Sixty", "days.")[0]["description"] == "How churn is defined"
    assert "Sixty days." in ask(session)
    memory("forget", "churn")
    assert '<memory name="churn">\nRemoved.' in ask(session, "How is churn defined?")


def test_forgetting_and_editing_can_both_be_taken_back():
    memory("add", "units", "Metres.")
    memory("forget", "units")
    assert states() == [("units", "forgotten", "Metres.")]
    memory("restore", "units")
    memory("edit", "units", "Feet.")
    memory("restore", "units")
    assert states() == [("units", "active", "Metres."), ("units", "forgotten", "Feet.")]


def test_editing_without_text_asks_for_it():
    class Typist(Context):
        def ask(self, form):
            return {"text": form.schema["properties"]["text"]["default"] + " Always."}

    memory("add", "units", "Metres.")
    with pytest.raises(DshError, match=r"units\.md"):
        memory("edit", "units")
    assert memory("edit", "units", context=Typist())[0]["body"] == "Metres. Always."


def test_one_wrong_name_changes_nothing():
    memory("add", "units", "Metres.")
    with pytest.raises(DshError, match="Did you mean units"):
        memory("forget", "units", "unit")
    assert states() == [("units", "active", "Metres.")]


def test_many_memories_keep_to_the_budget(project, start, ask):
    write_tree(project, {f".dsh/memory/m{n}.md": f"Fact about topic{n}." for n in range(300)})
    session = start(memory_budget=1000)
    sent = ask(session, "Tell me of topic99")
    assert len(sent[sent.index("<memory") :]) < 1100
    assert "more." in sent
    assert '<memory name="m99">' in sent


def test_links_lead_neither_reading_nor_writing_out_of_the_project(project, home, session, ask):
    write_tree(home, {"notes/a.md": "PRIVATE"})
    folder = write_tree(project / ".dsh/memory", {})
    (folder / "a.md").symlink_to(home / "notes/a.md")
    (folder / "drafts").symlink_to(home / "notes")
    sent = ask(session, "Hello", call("Memory", action="read", name="a"), SAVE)
    assert "PRIVATE" not in sent
    assert "reached through a link" in sent
    assert [path.name for path in (home / "notes").iterdir()] == ["a.md"]


def test_editing_keeps_the_rest_of_the_frontmatter(project):
    others = "type: project # ours\nowners:\n  - ann"
    file = project / ".dsh/memory/fy.md"
    write_tree(file.parent, {file.name: f"---\ndescription: >\n  The year\n{others}\n---\nOld"})
    memory("edit", "fy", "New")
    assert file.read_text() == f"---\ndescription: >\n  The year\n{others}\n---\nNew\n"
    memory("edit", "fy", "--description", "Fiscal")
    assert file.read_text() == f'---\ndescription: "Fiscal"\n{others}\n---\nNew\n'


def test_a_new_conversation_goes_on_from_a_handoff(start, ask, model):
    first, prompt = start(), "Find churn.\n\n  Keep  *every* 2019 row. " + "Really. " * 1500
    with pytest.raises(DshError, match="no conversation"):
        first.handoff()
    ask(first, prompt)
    ask(first, "Now by region")
    model.script("## Goal\nCHURN by region")
    saved = first.handoff()
    assert "Now by region" in model.sent()
    requests = len(model.requests)
    assert first.handoff() == saved
    assert len(model.requests) == requests
    sent = ask(start(), "Go on from @memory:handoff.")
    assert "CHURN by region" in sent
    assert f"{prompt.strip()}\n\n---\n\nNow by region" in sent


def test_check_names_duplicates_missing_files_and_long_memories(project):
    files = {"data/my orders.csv": "", ".dsh/memory/a.md": "Use `data/my orders.csv` and df.shape."}
    write_tree(project, files)
    assert memory("check") == []
    memory("add", "b", "use `data/my orders.csv`, and df.shape")
    memory("add", "c", "See old.parquet, [the plot](out/x.png) and https://example.com/y.csv.")
    memory("add", "d", "long " * 2000)
    found = [(each["memory"], each["kind"], each["message"]) for each in memory("check")]
    assert found[:3] == [
        ("b", "duplicate", "It says the same as a."),
        ("c", "missing file", "It names old.parquet, which does not exist."),
        ("c", "missing file", "It names out/x.png, which does not exist."),
    ]
    assert [each[:2] for each in found[3:]] == [("d", "over budget")]
