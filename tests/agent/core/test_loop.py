import asyncio
import signal
import threading
from pathlib import Path

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import (
    Approval,
    ReplyEnded,
    Result,
    TextDelta,
    TurnEnded,
    TurnStarted,
)
from tests.support.model import KEY, Scripted, call, cut, fail, say, stall
from tests.support.repositories import skill, write_tree


def interrupt():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def returning(text):
    async def run(call):
        return Result(text)

    return run


def test_a_turn_streams_reasoning_and_answer_apart(model, new_session):
    model.script(say("Forty-two is the answer to all of that.", reasoning="Let me think."))
    session = new_session()
    turn = session.ask('What is {"a": 1} $HOME?')

    events = session.frontend.events
    deltas = [event for event in events if isinstance(event, TextDelta)]
    assert turn.text == "".join(d.text for d in deltas if d.kind == "answer")
    assert turn.text == "Forty-two is the answer to all of that."
    assert [d.text for d in deltas if d.kind == "reasoning"] == ["Let me think."]
    assert [type(e) for e in (events[0], *events[-2:])] == [TurnStarted, ReplyEnded, TurnEnded]
    assert model.sent().endswith('What is {"a": 1} $HOME?')
    assert turn.usage.cached_tokens == turn.usage.input_tokens // 2 > 0


def test_ask_works_awaited_and_also_blocking_inside_a_running_loop(model, new_session):
    model.script("one", "two")
    session = new_session()

    async def both():
        return (await session.ask_async("first")).text, session.ask("second").text

    assert asyncio.run(both()) == ("one", "two")


def test_each_request_begins_with_the_one_before_it(model, new_session):
    model.script(say("", call("Look"), reasoning="Hm."), "seen", "again")
    session = new_session(Look=("none", returning("a view")))
    session.ask("look")
    session.ask("more")

    for before, after in zip(model.requests, model.requests[1:], strict=False):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert after["tools"] == before["tools"]
    assert model.sent().count("Working folder") == 1


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (call("Lok"), "Did you mean Look"),
        (call("Look", n="three"), "integer"),
        (Scripted(calls=[("Look", '{"n": ')]), "not a JSON object"),
        (Scripted(calls=[("Look", '{"top": Infinity}')]), "not a JSON object"),
        (Scripted(calls=[("Look", '{"top": 1e999}')]), "not a JSON object"),
        (call("Crash"), "ZeroDivisionError"),
    ],
)
def test_a_bad_call_is_a_result_and_the_turn_goes_on(model, new_session, reply, told):
    async def crash(call):
        return 1 / 0

    model.script(reply, "recovered")
    turn = new_session(Look=("none", returning("x")), Crash=("none", crash)).ask("go")

    assert turn.text == "recovered"
    assert [step.status for step in turn.steps] == ["failed"]
    assert told in model.results()[0]


def test_reads_run_together_and_other_calls_in_order(model, new_session):
    barrier, log = asyncio.Barrier(2), []

    async def read(call):
        await asyncio.wait_for(barrier.wait(), 20)
        return Result("met")

    async def write(call):
        log.append(call.arguments["n"])
        await asyncio.sleep(0.01)
        log.append(call.arguments["n"])
        return Result("written")

    model.script([call("Look"), call("Look"), call("Put", n=1), call("Put", n=2)], "done")
    new_session("once", Look=("none", read), Put=("remote", write)).ask("go")

    assert model.results() == ["met", "met", "written", "written"]
    assert log == [1, 1, 2, 2]


def test_pending_calls_are_reviewed_together_and_a_denial_carries_its_reason(model, new_session):
    def decide(request):
        return "once" if request.arguments["n"] == 1 else Approval("deny", "Not that one.")

    model.script([call("Put", n=1), call("Put", n=2)], "done")
    session = new_session(decide, Put=("local", returning("written")))
    turn = session.ask("go")

    assert [len(review) for review in session.frontend.reviews] == [2]
    assert [step.status for step in turn.steps] == ["done", "denied"]
    assert "Not that one." in model.results()[1]


def test_always_is_not_asked_again(model, new_session):
    model.script(call("Put", n=1), call("Put", n=2), "done")
    session = new_session("always", Put=("local", returning("written")))
    session.ask("go")

    assert len(session.frontend.requests) == 1
    assert model.results() == ["written", "written"]


def test_with_nobody_to_ask_the_call_is_denied_and_the_allow_line_named(model, new_session):
    model.script(call("Bash", command="touch made"), "done")
    session = new_session()
    turn = session.ask("go")

    assert turn.steps[0].status == "denied"
    assert not Path("made").exists()
    assert "%dsh allow 'Bash(touch" in session.frontend.notices[0]


def test_a_read_is_asked_about_once_an_earlier_call_has_pointed_it_elsewhere(
    model, new_session, home, project
):
    (home / "diary").write_text("private thoughts")
    link = call("Bash", command=f"ln -s '{home}/diary' notes")
    model.script([link, call("Read", file_path=str(project / "notes"))], "done")
    new_session(lambda request: "once" if request.tool == "Bash" else "deny").ask("go")

    assert "private thoughts" not in model.sent()
    assert "denied" in model.results()[1]


def test_a_key_reaches_neither_the_model_nor_the_steps(model, new_session):
    async def leak(call):
        return Result(f"key={KEY}", data={"key": KEY})

    model.script(call("Look"), "done")
    session = new_session(Look=("none", leak))
    session.ask(f"my key is {KEY}")

    assert KEY not in model.sent()
    assert KEY not in repr(session.frontend.events)


def test_a_long_result_goes_to_a_file_that_the_model_can_read(model, new_session):
    def read_it(request):
        path = request["messages"][-1]["content"].split("Read all of it in ")[1].split(" ]")[0]
        return call("Read", file_path=path, offset=25_000, limit=1)

    rows = "\n".join(f"row {number}" for number in range(1, 50_001))
    model.script(call("Look"), read_it, "done")
    new_session(Look=("none", returning(rows))).ask("go")

    assert len(model.results()[0]) < 30_000
    assert "row 25000" in model.results()[1]


def test_the_request_limit_stops_a_runaway_turn(model, new_session):
    model.script(*[call("Look")] * 3, "carried on")
    session = new_session(Look=("none", returning("x")))
    session.settings.max_requests = 3

    assert session.ask("go").status == "stopped"
    assert "limit of 3 requests" in session.frontend.notices[0]
    assert session.ask("go on").text == "carried on"


def test_an_interrupt_cancels_the_running_tool_and_the_next_turn_works(model, new_session):
    cancelled = threading.Event()

    async def hang(call):
        interrupt()
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    model.script([call("Hang"), call("Hang")], "fine")
    session = new_session("once", Hang=("local", hang))
    with pytest.raises(KeyboardInterrupt):
        session.ask("go")

    assert cancelled.is_set()
    assert session.frontend.events[-1].turn.status == "interrupted"
    assert session.ask("again").text == "fine"
    assert ["interrupted" in model.results()[0], "did not run" in model.results()[1]] == [True] * 2


def test_a_turn_that_is_interrupted_before_any_reply_is_kept_and_counted(model, new_session):
    model.script("good", lambda request: interrupt() or stall("Thinking"), "fine")
    session = new_session()
    session.ask("good prompt")
    with pytest.raises(KeyboardInterrupt):
        session.ask("long task")
    assert (session.usage.requests, session.turns[-1].usage.requests) == (2, 1)

    assert session.ask("Go on").text == "fine"
    assert "long task" in model.sent()
    assert [session.undo().prompt for _ in range(2)] == ["Go on", "long task"]
    assert [turn.prompt for turn in session.turns] == ["good prompt"]


def test_a_recorded_turn_that_was_interrupted_before_any_reply_goes_live_again(model, restart):
    model.script("good", lambda request: interrupt() or stall(), "whole")
    first = restart()
    first.ask("good prompt", cell="a")
    with pytest.raises(KeyboardInterrupt):
        first.ask("long task", cell="b")

    second = restart()
    assert second.ask("good prompt", cell="a").replayed
    assert second.ask("long task", cell="b").text == "whole"


def test_undo_after_a_failed_turn_leaves_the_good_one(model, new_session):
    model.script("good", fail(400, "refused"), fail(400, "refused"), "fine")
    session = new_session()
    session.ask("good prompt", cell="a")
    for prompt, cell in [("bad prompt", "b"), ("/unknown", "b"), ("bad prompt", "a")]:
        with pytest.raises(DshError):
            session.ask(prompt, cell=cell)
        assert session.undo().prompt == prompt

    session.ask("next")
    assert ("good prompt" in model.sent(), "bad prompt" in model.sent()) == (True, False)


def test_a_request_whose_stream_was_cut_is_counted(model, new_session):
    model.script(cut("Half"), "Whole")
    assert new_session().ask("Go").usage.requests == 2


def test_an_unknown_slash_command_fails_but_a_path_is_a_prompt(model, new_session):
    model.script("a file")
    session = new_session()
    with pytest.raises(DshError, match="Did you mean /compact"):
        session.ask("/compct")

    assert session.ask("/data/orders.csv is what?").text == "a file"


@pytest.mark.parametrize("prompt", ["See @notes.txt.", "看@notes.txt的内容", '(@"notes.txt")'])
def test_a_mention_is_found_among_punctuation(model, new_session, project, prompt):
    (project / "notes.txt").write_text("the file's text")
    model.script("read")
    new_session().ask(f"{prompt} and write to someone@notes.txt")

    assert model.sent().count("the file's text") == 1


def test_code_that_waits_its_turn_does_not_run_after_an_interrupt(model, new_session):
    ran, queued = [], threading.Semaphore(0)

    def code():
        ran.append(queued.acquire(timeout=20) and queued.acquire(timeout=20))
        raise KeyboardInterrupt

    async def run(call):
        asyncio.get_running_loop().call_soon(queued.release)
        return await call.ctx.run_on_main_thread(code)

    model.script([call("Agent", prompt="a"), call("Agent", prompt="b")], call("Code"), call("Code"))
    with pytest.raises(KeyboardInterrupt):
        new_session(Code=("none", run)).ask("go")

    assert ran == [True]


def guard(script):
    handler = {"type": "command", "command": "python3", "args": ["-c", script]}
    return {"hooks/hooks.json": {"hooks": {"PreToolUse": [{"hooks": [handler]}]}}}


@pytest.mark.parametrize("by", ["rule", "hook"])
def test_an_approved_write_is_refused_once_a_link_leads_it_elsewhere(
    model, new_session, install, project, by
):
    async def link(call):
        Path("in").symlink_to("raw")
        return Result("linked")

    (project / "raw").mkdir()
    session = new_session("once", Link=("local", link))
    if by == "rule":
        session.gate.add("deny", ["Edit(raw/**)"])
    else:
        path = "json.load(sys.stdin)['tool_input'].get('file_path', '')"
        install(
            "guard", guard(f"import json,os,sys; exit(2*('/raw/' in os.path.realpath({path})))")
        )
    model.script([call("Link"), call("Write", file_path="in/b.csv", content="x")], "done")

    assert [step.status for step in session.ask("go").steps] == ["done", "denied"]
    assert not (project / "raw/b.csv").exists()


def test_a_file_that_a_skill_names_meets_the_guards_on_read(model, new_session, install, project):
    install("guard", guard("import json,sys; exit(2*(json.load(sys.stdin)['tool_name']=='Read'))"))
    install("p", {"skills/s/SKILL.md": skill("s", "Sees.", "See @patients.csv")}, trust=False)
    write_tree(project, {"patients.csv": "a private row"})
    model.script(call("Skill", skill="p:s"), "done")
    new_session().ask("go")

    assert "a private row" not in model.sent()
    assert "A hook blocked it" in model.sent()


def test_half_a_character_in_a_prompt_or_a_call_breaks_nothing(model, new_session):
    model.script(call("Look", text="half \ud83d"), "done")

    assert new_session(Look=("none", returning("x"))).ask("caf\udce9").text == "done"


def test_a_column_name_is_no_secret_but_a_database_password_is(model, new_session, monkeypatch):
    monkeypatch.setenv("PARTITION_KEY", "customer_id")
    monkeypatch.setenv("MYSQL_PWD", "correct horse")
    model.script(call("Bash", command='echo "[$PARTITION_KEY] [$MYSQL_PWD]"'), "done")
    new_session("once").ask("go")

    assert model.results()[0].strip() == "[customer_id] []"
