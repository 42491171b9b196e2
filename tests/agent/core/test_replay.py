import json
import shutil
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import jsonschema
import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.internals.agent import LINE, CellOrder, Extension, Image, Recording, Result, Tool
from tests.support.model import KEY, Scripted, call, choice, fail, say, text_of
from tests.support.repositories import skill, write_tree

SCHEMA = json.loads((Path(__file__).parents[3] / "schemas/recording.schema.json").read_text())
RECORDING = Path(".dsh/sessions/churn.jsonl")
COUNT = call("Bash", command="cat data; echo ran >> runs.log")


@pytest.fixture
def recorded(model, restart):
    Path("data").write_text("12 rows")
    model.script(say("", COUNT, reasoning="Count them."), "There are 12.", "Because of prices.")
    session = restart(decide="once")
    session.ask("How many customers left last year?", cell="a")
    session.ask("Why?", cell="b")
    model.requests.clear()


@pytest.fixture
def no_model(model, monkeypatch):
    return lambda: [monkeypatch.delenv(name) for name in model.environment]


def test_replay_needs_no_model_and_runs_local_tools(recorded, restart, no_model):
    no_model()
    before = RECORDING.read_bytes()
    Path("runs.log").unlink()
    session = restart(allow=["Bash", "Edit"])
    turns = [session.ask("How many customers left last year?"), session.ask("Why?")]

    assert [(t.text, t.replayed) for t in turns] == [
        ("There are 12.", True),
        ("Because of prices.", True),
    ]
    assert Path("runs.log").read_text() == "ran\n"
    assert (session.frontend.reviews, session.frontend.notices) == ([], [])
    assert RECORDING.read_bytes() == before


def test_a_recording_from_someone_else_runs_nothing_unasked(
    recorded, restart, project, monkeypatch
):
    Path("runs.log").unlink()
    monkeypatch.chdir(shutil.copytree(project, f"{project} copy"))
    with pytest.raises(DshError, match=r"(?s)Bash needs permission.*%dsh allow"):
        restart().ask("How many customers left last year?")

    assert not Path("runs.log").exists()
    assert restart("replay", "once").ask("How many customers left last year?").replayed


def test_changed_data_fails_strict_replay_and_is_named(recorded, restart, monkeypatch):
    monkeypatch.setenv("DSH_REPLAY", "1")
    Path("data").write_text("13 rows")
    with pytest.raises(
        DshError, match="result of Bash has changed: it was '12 rows' and is now '13"
    ):
        restart("live", "once").ask("How many customers left last year?")


def test_changed_data_goes_live_from_that_step_and_the_old_take_survives(recorded, restart, model):
    Path("data").write_text("13 rows")
    model.script("There are 13.")
    session = restart(decide="once")
    assert session.ask("How many customers left last year?").text == "There are 13."
    assert "stale" in session.frontend.notices[0]
    assert model.requests[0]["messages"][2]["reasoning_content"] == "Count them."

    Path("data").write_text("12 rows")
    session = restart("replay", "once")
    assert session.ask("How many customers left last year?").text == "There are 12."
    assert session.ask("Why?").replayed


@pytest.mark.parametrize("mode", ["auto", "replay"])
def test_a_changed_prompt_is_named_when_there_is_no_model(recorded, restart, no_model, mode):
    no_model()
    with pytest.raises(DshError, match=r"prompt has changed: .*last year.*last month"):
        restart(mode).ask("How many customers left last month?")


def test_a_turn_after_an_edited_one_is_stale(recorded, restart, model):
    model.script("None.", "No reason.")
    session = restart()
    session.ask("Who joined?", cell="a")

    assert session.ask("Why?", cell="b").text == "No reason."
    assert "There are 12." not in model.sent()
    assert "turns before it" in session.frontend.notices[-1]


def test_live_asks_the_model_and_its_take_is_the_one_replayed(recorded, restart, model):
    model.script("A dozen.")
    restart("live").ask("How many customers left last year?", cell="a")

    assert restart("replay").ask("How many customers left last year?").text == "A dozen."
    assert "There are 12." in RECORDING.read_text()


def test_a_truncated_recording_loses_only_its_last_turn(recorded, restart, model):
    RECORDING.write_bytes(RECORDING.read_bytes()[:-40])
    session = restart("replay", "once")
    session.ask("How many customers left last year?")
    with pytest.raises(DshError, match=r"Line 2 of churn\.jsonl is truncated"):
        session.ask("Why?")

    model.script("Prices.")
    restart(resume=True).ask("Why?")
    session = restart("replay", "once")
    session.ask("How many customers left last year?")
    assert session.ask("Why?").text == "Prices."


def test_a_recording_saved_by_windows_replays(recorded, restart):
    RECORDING.write_bytes(b"\xef\xbb\xbf" + RECORDING.read_bytes().replace(b"\n", b"\r\n"))

    assert restart("replay", "once").ask("How many customers left last year?").replayed


@pytest.mark.parametrize(("then", "now"), [("\n", "\r\n"), ("\r\n", "\n")])
def test_the_line_ends_of_a_prompt_are_no_difference(model, restart, then, now):
    model.script("Twelve.")
    restart().ask(f"How many left?{then}Be brief.")

    assert restart("replay").ask(f"How many left?{now}Be brief.").text == "Twelve."


def test_a_remote_call_is_not_made_twice_even_after_a_failed_turn(model, restart):
    filed = []

    async def file_ticket(call):
        filed.append(call.id)
        return Result("ticket 7", (Image("image/png", b"\x89\xff"),), data={"id": 7})

    model.script(call("File"), fail(402, "Outage"), "Filed.")
    session = restart(decide="once", File=("remote", file_ticket))
    with pytest.raises(DshError, match="Outage"):
        session.ask("File it", cell="a")
    session.ask("File it", cell="a")
    result = restart("replay").ask("File it").steps[0].result

    assert len(filed) == 1
    assert result == Result("ticket 7", (Image("image/png", b"\x89\xff"),), data={"id": 7})


def test_a_denied_call_stays_denied(model, restart):
    model.script(COUNT, "Very well.")
    restart(decide="deny").ask("Count")

    assert restart("replay", "once").ask("Count").steps[0].status == "denied"
    assert not Path("runs.log").exists()


def test_addresses_and_temporary_paths_are_no_difference(model, restart):
    kept = []

    async def look(call):
        kept.append(object())
        return Result(f"{kept[-1]!r} in {tempfile.gettempdir()}/tmpab_cd{len(kept):03}/x.csv")

    model.script(call("Look"), "Seen.")
    restart(Look=("none", look)).ask("Look")

    assert restart("replay", Look=("none", look)).ask("Look").replayed


def test_only_a_skill_that_was_used_matters(model, restart, install):
    root = install("data", {"skills/tidy/SKILL.md": skill("tidy", "Tidies.", "Drop rows.")})
    model.script("Tidied.")
    restart().ask("/tidy")
    install("other", {"skills/neat/SKILL.md": skill("neat", "Tidies too.")})
    assert restart("replay").ask("/tidy").replayed

    (root / "skills/tidy/SKILL.md").write_text(skill("tidy", "Tidies.", "Keep rows."))
    with pytest.raises(DshError, match="skill data:tidy has changed"):
        restart("replay").ask("/tidy")


STATUS = {"skills/tidy/SKILL.md": skill("tidy", "Tidies.", "Now: !`cat a` and !`cat b`\nGo on.")}


@pytest.mark.parametrize("output", ["2 files", ""])
def test_the_output_of_a_skills_command_is_evidence(model, restart, install, output):
    root = install("data", STATUS)
    write_tree(Path(), {"a": "main", "b": "1 file"})
    model.script("Tidied.")
    restart().ask("/tidy")
    Path("b").write_text(output)
    with pytest.raises(DshError, match="data:tidy has changed: it was 'Now: main and 1 file'"):
        restart("replay").ask("/tidy")

    Path("b").write_text("1 file")
    write_tree(root, {name: text.replace("Go on", "Stop") for name, text in STATUS.items()})
    with pytest.raises(DshError, match="text of skill data:tidy has changed"):
        restart("replay").ask("/tidy")


@pytest.mark.parametrize("replies", [[], [call("Skill", skill="data:tidy")]])
def test_missing_trust_is_named_with_its_remedy(model, restart, install, no_model, replies):
    install("data", STATUS)
    write_tree(Path(), {"a": "main", "b": "1 file"})
    model.script(*replies, "Tidied.")
    restart().ask(prompt := "Go" if replies else "/tidy")
    Market().untrust("data")
    no_model()

    session = restart()
    with pytest.raises(DshError, match="not run, because the user has not trusted it"):
        session.ask(prompt)
    assert "wait for trust: %dsh trust data@" in session.frontend.notices[0]
    assert not any("goes live" in notice for notice in session.frontend.notices)


def test_a_difference_shows_paths_as_steps_do(model, restart):
    model.script(call("Bash", command="echo $PWD $(ls)"), "Seen.")
    restart(decide="once").ask("Look")
    Path("new").touch()

    with pytest.raises(DshError, match="it was '<project>' and is now '<project> new'"):
        restart("replay", "once").ask("Look")


def test_parallel_subagents_and_compaction_replay(model, restart):
    def answer(request):
        return f"did {text_of(request['messages'][-1])[-1]}"

    both = say("", call("Agent", prompt="A"), call("Agent", prompt="B"), prompt_tokens=120_000)
    model.script(both, answer, answer, "the gist", "done", "shorter", "next")
    sessions = []
    for mode in ("auto", "replay"):
        sessions.append(restart(mode))
        for prompt in ("go", "/compact", "more"):
            sessions[-1].ask(prompt)

    live, replayed = ([(t.text, [s.result for s in t.steps]) for t in s.turns] for s in sessions)
    assert replayed == live
    assert [result.text for result in live[0][1]] == ["did A", "did B"]
    assert len(model.requests) == 7


def test_what_hooks_said_replays_without_them(model, restart, install):
    once = "test -e stopped || { touch stopped; echo 'Check it' >&2; exit 2; }"
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": once}]}]}
    install("loop", {"hooks/hooks.json": {"hooks": hooks}})
    model.script("Draft.", "Checked.", "More.")
    restart().ask("go")
    Market().uninstall("loop")
    session = restart()

    assert session.ask("go").text == "Checked."
    session.ask("more")
    assert "Check it" in model.sent()


def test_a_recording_holds_no_key_path_or_instructions(model, restart, home, project):
    (project / "AGENTS.md").write_text("A private instruction.")
    (project / "notes").write_text(f"{KEY} in {home}/keys and {project}")
    model.script(call("Read", file_path=str(project / "notes")), f"It is in {home}.")
    restart().ask("Read the notes")

    text = RECORDING.read_text()
    assert [s for s in (KEY, str(home), str(project), "private instruction") if s in text] == []
    jsonschema.validate(json.loads(text), SCHEMA)


def test_the_published_schema_is_that_of_the_records():
    assert LINE.json_schema().items() <= SCHEMA.items()


def test_several_kernels_cannot_corrupt_a_recording(model, project):
    script = (
        "import sys; from jupyter_dsh_market import Session; s = Session()\n"
        "s.record('churn', 'live'); [s.ask(f'{sys.argv[1]} {n}') for n in range(5)]"
    )
    model.script(*["x" * 9000] * 10)
    children = [subprocess.Popen([sys.executable, "-c", script, name]) for name in ("ab", "cd")]
    assert [child.wait() for child in children] == [0, 0]

    recording = Recording(project, "churn")
    assert (len(recording.takes), recording.damage) == (10, "")


def test_a_session_name_cannot_leave_its_folder(new_session):
    with pytest.raises(DshError, match="cannot name a session"):
        new_session().record("../../x")


def test_a_change_in_the_cut_middle_of_a_long_result_is_noticed(model, restart):
    rows = ["row"] * 20_000

    async def look(call):
        return Result("\n".join(rows))

    model.script(call("Look"), "Seen.")
    restart(Look=("none", look)).ask("Look")
    assert restart("replay", Look=("none", look)).ask("Look").replayed

    rows[10_000] = "new"
    with pytest.raises(DshError, match="result of Look has changed"):
        restart("replay", Look=("none", look)).ask("Look")


def test_a_failed_subagent_replays_and_an_edited_one_does_not(model, restart, install):
    root = install("crew", {"agents/checker.md": skill("checker", "Checks.", "Check sums.")})
    model.script(call("Agent", prompt="go", subagent_type="checker"), fail(400, "No"), "It failed.")
    restart().ask("Check")
    assert restart("replay").ask("Check").text == "It failed."

    (root / "agents/checker.md").write_text(skill("checker", "Checks.", "Check dates."))
    with pytest.raises(DshError, match="subagent crew:checker has changed"):
        restart("replay").ask("Check")


def test_going_live_does_not_file_the_same_ticket_again(model, restart):
    filed = []

    async def file_ticket(call):
        filed.append(call.arguments["n"])
        return Result("filed")

    tools = {"File": ("remote", file_ticket)}
    Path("data").write_text("12 rows")
    model.script(
        COUNT, call("File", n=1), "Filed.", [call("File", n=1), call("File", n=2)], "Both."
    )
    restart(decide="once", **tools).ask("Count and file")
    Path("data").write_text("13 rows")

    assert restart(decide="once", **tools).ask("Count and file").text == "Both."
    assert filed == [1, 2]


def test_a_recording_cannot_use_a_skills_grants(model, restart, install):
    install("p", {"skills/s/SKILL.md": skill("s", "Runs.", allowed_tools="Bash")})
    model.script(call("Skill", skill="p:s"), call("Bash", command="echo ran >> runs.log"), "Done.")
    restart().ask("go")
    assert restart("replay", "once").ask("go").replayed

    with pytest.raises(DshError, match="Bash needs permission"):
        restart().ask("go")


def test_a_skills_guard_holds_in_a_conversation_that_is_picked_up(model, restart, install):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}
    install("p", {"skills/careful/SKILL.md": skill("careful", "Guards.", hooks=hooks)})
    model.script("Careful now.", COUNT, "Blocked.")
    restart().ask("/careful", cell="a")

    assert restart(decide="once", resume=True).ask("Count", cell="b").steps[0].status == "denied"


FIRST = "How many customers left last year?"


def test_only_continue_goes_on_from_the_recorded_turns_and_that_replays(recorded, restart, model):
    model.script("Cut prices.", "About what?")
    Path("runs.log").unlink()
    restart(resume=True).ask("What now?")
    assert "Because of prices." in model.sent()
    assert not Path("runs.log").exists()
    assert restart("replay", resume=True).ask("What now?").text == "Cut prices."

    assert restart().ask("Why?").text == "About what?"
    assert "There are 12." not in model.sent()


def test_the_turns_above_are_the_prompt_cells_above(recorded, restart, model):
    def ask(cell, **cells):
        session = restart()
        session.conversation.follow(CellOrder(cells, cell))
        return session.ask(cells[cell], cell=cell), session.frontend.notices

    turn, notices = ask("y", x=FIRST, code="", y="Why?")
    assert (turn.text, turn.replayed) == ("Because of prices.", True)
    assert notices == ["Picked up 1 earlier turn of churn, without running their code."]

    model.script("Hello.", "About what?", "About what?")
    ask("new", new="Hi", a=FIRST, b="Why?")
    ask("b", b="Why?")
    ask("c", a="", c="And?")  # The first prompt's cell now holds plain code.
    assert not any("There are 12." in model.sent(number) for number in range(3))


def test_an_undone_answer_is_never_replayed_or_picked_up(recorded, restart, model):
    session = restart(decide="once")
    session.ask(FIRST)
    session.ask("Why?")
    session.undo()

    session = restart("replay", "once")
    session.ask(FIRST)
    with pytest.raises(DshError, match="It was undone"):
        session.ask("Why?")
    model.script("Because of service.")
    assert restart(resume=True).ask("Why?").text == "Because of service."
    assert "Because of prices." not in model.sent()


def test_no_turn_replays_below_one_that_failed_on_changed_data(recorded, restart):
    session = restart("replay", "once")
    session.ask(FIRST, cell="a")
    Path("data").write_text("13 rows")
    with pytest.raises(DshError, match="13 rows"):
        session.ask(FIRST, cell="a")
    with pytest.raises(DshError, match="turns before it"):
        session.ask("Why?", cell="b")


@pytest.mark.parametrize("mode", ["auto", "replay"])
def test_a_missing_recording_is_named(restart, no_model, mode):
    no_model()
    with pytest.raises(DshError, match=r"\.dsh/sessions/churn\.jsonl is missing") as caught:
        restart(mode).ask("Why?")
    assert "No model is chosen" not in str(caught.value)


def test_a_replay_names_its_date_and_what_has_changed_around_it(model, restart):
    Path("CLAUDE.md").write_text("Answer in euros.")
    model.script("Five.")
    restart().ask("How much?")
    session = restart("replay")
    assert session.ask("How much?").recorded == date.today().isoformat()
    assert session.frontend.notices == []

    Path("CLAUDE.md").write_text("Answer in dollars.")
    session = restart("replay")
    session.use_model("other")
    assert session.ask("How much?").replayed
    (notice,) = session.frontend.notices
    assert "CLAUDE.md" in notice
    assert "is now other" in notice


class Cells(Extension):
    """Stands for a notebook in which prompt N has the first N + 1 of these cells above it."""

    def __init__(self, *names):
        self.names = names

    async def context(self, ctx, prompt):
        for name in filter(None, self.names[: int(prompt) + 1]):
            ctx.recorder.note_background(f"cell:{name}", "")
        return ()


def test_a_take_does_not_repeat_the_cells_or_turns_around_it(model, restart):
    def run_all(session, *cells):
        session.extensions.append(Cells(*cells))
        for number in "012":
            session.ask(number, cell=number)
        session.extensions.pop()
        return session.frontend.notices

    model.script(*"ABCDEFG")
    run_all(session := restart("live"), "load", "clean", "fit")
    run_all(session, "load", "clean", "fit")
    assert RECORDING.read_text().count("cell:load") == 2
    assert len(RECORDING.read_text().splitlines()) == 6

    assert run_all(restart("replay"), "load", "clean", "fit") == []
    notices = run_all(restart("replay"), "edited", "clean", "fit")
    assert ["the cells above" in each for each in notices] == [True] * 3

    session.extensions.append(Cells("", "clean"))
    session.ask("1", cell="1")
    resumed = restart(resume=True)
    model.script("H")
    resumed.ask("3")
    assert [turn.text for turn in resumed.turns] == ["D", "G", "F", "H"]
    takes = {take.answer: take for take in Recording(Path.cwd(), "churn").takes.values()}
    assert takes["G"].background.keys() == {"model", "cell:clean"}


def test_each_prompt_hook_gets_its_own_recorded_verdict(model, restart, install):
    def guards(*prompts):
        hooks = [{"type": "prompt", "prompt": prompt} for prompt in prompts]
        return {"hooks/hooks.json": {"hooks": {"UserPromptSubmit": [{"hooks": hooks}]}}}

    root = install("guard", guards("Is it polite?"))
    model.script('{"ok": true}', "Hello.")
    restart().ask("Hi")
    assert restart("replay").ask("Hi").replayed

    write_tree(root, guards("Is it free of names?"))
    Market().trust("guard")
    with pytest.raises(DshError, match="asks the model something that was not recorded"):
        restart("replay").ask("Hi")


def test_a_turn_that_goes_live_makes_its_read_only_calls_again(model, new_session):
    rows = ["12 in the table"]

    async def query(call):
        return Result(rows[0])

    class Database(Extension):
        async def tools(self, ctx):
            return [Tool("Query", "", {"type": "object"}, query, "remote", read_only=True)]

    def run_all():
        session = new_session("once")
        session.extensions.append(Database())
        session.record("churn")
        return session.ask("Count")

    Path("data").write_text("12 rows")
    model.script(call("Query"), call("Read", file_path="data"), "Twelve.", "Thirteen.")
    run_all()
    Path("data").write_text("13 rows")
    rows[0] = "13 in the table"

    assert run_all().text == "Thirteen."
    assert "13 in the table" in model.sent()
    assert "12 in the table" not in model.sent()
    assert run_all().replayed


def test_a_reply_that_was_cut_keeps_its_warning(model, restart):
    model.script(Scripted(chunks=[choice(content="The mean is"), choice("length")]))
    restart().ask("Go")
    session = restart("replay")
    session.ask("Go")

    assert session.frontend.notices[0].startswith("The reply was cut by")
