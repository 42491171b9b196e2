"""What running a recorded notebook again must not do twice, wrongly or unasked."""

import asyncio
import signal
import threading
from pathlib import Path

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import Approval, Result
from tests.support.model import KEY, call, fail

FILE = call("File", n=1)


@pytest.fixture
def filed():
    return []


@pytest.fixture
def desk(restart, filed):
    """A restarted session with a remote tool that files tickets, and one that is interrupted."""

    async def file(call):
        filed.append(call.arguments["n"])
        return Result(f"ticket {len(filed)}")

    async def hang(call):
        filed.append("hung")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        await asyncio.Event().wait()

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda mode="auto", **options: restart(
        mode, "once", **options, File=("remote", file), Hang=("remote", hang)
    )
    signal.signal(signal.SIGINT, handler)


def run_all(session, *prompts, ids=True):
    return [session.ask(text, cell=str(n) * ids) for n, text in enumerate(prompts)][-1]


@pytest.mark.parametrize("ids", [True, False])
def test_a_change_in_an_earlier_turn_files_no_second_ticket(model, desk, filed, ids):
    model.script("One.", FILE, "Filed.", "Two.", FILE, "Filed again.")
    run_all(desk(), "Count", "File it", ids=ids)
    turn = run_all(desk(), "Add them up", "File it", ids=ids)

    assert (turn.text, turn.steps[0].result.text, filed) == ("Filed again.", "ticket 1", [1])


def test_an_interrupted_turn_makes_no_call_again_before_the_model_is_told(model, desk, filed):
    model.script(FILE, call("Hang"), FILE, call("Hang"), "Filed.")
    with pytest.raises(KeyboardInterrupt):
        desk().ask("File it", cell="a")

    assert desk().ask("File it", cell="a").text == "Filed."
    assert filed == [1, "hung"]
    assert "may have had an effect" in model.sent()


def test_a_failed_take_and_an_undone_one_count_too(model, desk, filed):
    model.script("One.", FILE, fail(400, "Down"), "Two.", FILE, "Filed.", FILE, "Filed.")
    with pytest.raises(DshError, match="Down"):
        run_all(desk(), "Count", "File it")
    session = desk()
    run_all(session, "Add them up", "File it")
    session.undo()

    assert not session.ask("File it", cell="1").replayed
    assert filed == [1]


@pytest.mark.parametrize("ids", [True, False])
def test_another_turn_a_second_call_and_live_do_file_again(model, desk, filed, ids):
    model.script(FILE, "Filed.", FILE, "Filed.")
    run_all(desk(), "File it", "File it", ids=ids)
    assert len(filed) == 2

    model.script(FILE, "Filed.")
    run_all(desk("live"), "File it", ids=ids)
    assert len(filed) == 3

    model.script("Hello.", FILE, FILE, "Filed twice.")
    session = desk()
    session.reset()
    run_all(session, "Greet", "File it", ids=ids)
    assert len(filed) == 4


def killed(model, session, *replies):
    """Leaves the recording as it stood while the model was asked what follows `replies`."""
    recording, kept = Path(".dsh/sessions/churn.jsonl"), []
    model.script(*replies, lambda request: kept.append(recording.read_bytes()) or "Lost.")
    session.ask("File it", cell="b")
    recording.write_bytes(kept[0])


def test_killed_turns_count_each_call_once_and_are_no_part_of_the_conversation(model, desk, filed):
    model.script("One.")
    desk().ask("Count", cell="a")
    killed(model, desk(resume=True), FILE)
    killed(model, desk(resume=True), FILE, FILE)
    assert len(filed) == 2

    model.script(FILE, FILE, FILE, "Filed.")
    session = desk(resume=True)
    turn = session.ask("File it", cell="b")
    assert [step.result.text for step in turn.steps] == ["ticket 1", "ticket 2", "ticket 3"]
    assert [each.prompt for each in session.turns] == ["Count", "File it"]
    assert not any("stale" in notice for notice in session.frontend.notices)


def test_a_call_that_failed_before_the_kill_is_made_again(model, restart):
    results = iter([Result("Busy", is_error=True), Result("ticket 1")])

    async def file(call):
        return next(results)

    killed(model, restart(decide="once", File=("remote", file)), FILE)
    model.script(FILE, "Filed.")
    turn = restart(decide="once", File=("remote", file)).ask("File it", cell="b")
    assert turn.steps[0].result.text == "ticket 1"


def test_a_remote_call_with_a_secret_is_recognised_and_replays(model, desk, filed):
    secret = call("File", n=1, token=KEY)
    model.script("One.", secret, "Filed.", "Two.", secret, "Filed.")
    run_all(desk(), "Count", "File it")
    run_all(desk(), "Add them up", "File it")

    assert run_all(desk("replay"), "Add them up", "File it").replayed
    assert filed == [1]


@pytest.mark.parametrize("secret", [KEY, "postgresql://ann:hunter2@db"])
def test_a_call_that_was_masked_is_stale_and_never_runs(model, restart, secret):
    model.script(call("Bash", command=f"echo {secret} > url"), "Saved.", "It is there.")
    restart(decide="once").ask("Save it")

    with pytest.raises(DshError, match="password in its Bash call is masked"):
        restart("replay", "once").ask("Save it")
    assert restart(decide="once").ask("Save it").text == "It is there."
    assert Path("url").read_text() == f"{secret}\n"
    assert secret not in Path(".dsh/sessions/churn.jsonl").read_text()


def test_a_prompt_and_a_call_with_placeholders_are_left_as_they_are(model, restart):
    text = 'f"postgresql://{user}:{pw}@{host}", http://db:5432,ann@example.org, ftp://a:$PW@b'
    model.script(call("Write", file_path="db.py", content=text), "Written.")
    restart(decide="once").ask(f"Write {text} with {KEY}")

    assert f"Write {text} with [redacted]" in model.sent(0)
    assert restart("replay").ask(f"Write {text} with {KEY}").replayed
    assert Path("db.py").read_text() == text


def test_a_turn_that_the_user_left_ends_at_once_and_is_not_replayed(model, new_session):
    def leave(request):
        left.frontend.abandoned = True
        return Approval("deny")

    model.script(call("Bash", command="true"), "Asked anew.")
    left = new_session(leave)
    left.record("left")
    assert (left.ask("Go.").status, len(model.requests)) == ("interrupted", 1)

    again = new_session()
    again.record("left")
    assert again.ask("Go.").text == "Asked anew."
