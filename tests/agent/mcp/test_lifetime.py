"""When servers start and stop, and what becomes of those that misbehave."""

import subprocess
import sys

import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.internals.agent import StepChanged
from tests.support.mcp_stdio import declare
from tests.support.model import call
from tests.support.processes import until, until_gone

BROKEN = {"command": sys.executable, "args": ["-I", "-S", "-c", "import missing_pkg"]}


def state(session, name):
    return session.mcp.pool.entries[name].state


def test_a_cached_server_starts_only_when_it_is_called(new_session, sample, model):
    declare(sample=sample())
    model.script("Hello.", "Hello.", call("mcp__sample__echo", words="hi"), "Done.")
    new_session().ask("Hello")
    later = new_session()
    later.ask("Hello")

    assert "mcp__sample__grow" in model.tools(1)  # from the last page of its list
    assert "Echo before you crash." in model.sent(1)
    assert len(sample.starts) == 1
    assert later.ask("Echo").steps[0].result.text == "hi"
    assert len(sample.starts) == 2
    assert model.sent().count("Echo before you crash.") == 1
    assert "Disregard" not in model.sent()


def test_a_turn_with_only_cached_servers_does_not_import_the_library(session, sample, model):
    declare(sample=sample())
    session.mcp["sample"]
    model.script("Hello.")
    code = "import sys, jupyter_dsh_market as d; d.Session().ask('Hi'); print('mcp' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    assert done.stdout.split()[-1] == "False"
    assert "mcp__sample__echo" in model.tools()


def test_servers_start_in_parallel(session, sample, other, dsh):
    declare(first=sample("--hold"), second=other("--hold"))
    session.mcp.pool.settings.discovery_wait = 0
    dsh("mcp")

    until(lambda: sample.starts and other.starts)
    assert [row["state"] for row in dsh("mcp", "--no-start").data] == ["starting", "starting"]


def test_a_slow_server_is_waited_for_once_and_joins_later(new_session, sample, model):
    declare(slow=sample("--hold"))
    model.script("One.", "Two.", "Three.")
    first = new_session(discovery_wait=0.1)
    first.ask("One")
    patient = new_session(discovery_wait=600)
    patient.ask("Two")

    assert "still starting: slow" in first.frontend.notices[0]
    assert "mcp__slow__echo" not in model.tools()
    sample.release()
    until(lambda: state(patient, "slow") == "connected")
    patient.ask("Three")
    assert "mcp__slow__echo" in model.tools()


def test_a_server_that_exits_is_reported_once_and_the_others_work(session, sample, model, project):
    counted = {"command": "sh", "args": ["-c", "echo >> starts; exit 1"]}
    declare(broken=BROKEN, absent={"command": "no-such-program"}, counted=counted, sample=sample())
    model.script(call("mcp__sample__echo", words="hi"), "Done.", "Again.")

    assert session.ask("Echo").steps[0].result.text == "hi"
    session.ask("Again")
    broken, absent, _ = session.frontend.notices
    assert "broken exited with code 1" in broken
    assert "No module named 'missing_pkg'" in broken
    assert "no-such-program could not start" in absent
    assert (project / "starts").read_text() == "\n"


def test_a_server_that_never_answers_is_given_up_and_killed(session, sample):
    declare(mute=sample("--hold", startup_timeout_sec=0.5))

    with pytest.raises(DshError, match=r"mute did not answer within 0\.5 s of starting"):
        session.mcp["mute"]
    until_gone(sample.processes())


def test_a_call_that_kills_its_server_is_not_repeated(session, sample):
    declare(sample=sample())
    server = session.mcp["sample"]

    with pytest.raises(DshError, match=r"(?s)exited with code 3.*out of cheese.*not repeated"):
        server.crash()
    assert server.echo(words="back") == "back"
    assert sample.events.count("tools/call crash") == 1


def test_a_server_that_dies_but_leaves_its_pipes_to_a_child_is_noticed(session, sample):
    own = sample()
    line = 'sleep 600 & exec "$@"'
    declare(sample={"command": "sh", "args": ["-c", line, "sh", own["command"], *own["args"]]})

    with pytest.raises(DshError, match="exited with code 3"):
        session.mcp["sample"].crash()


def test_the_pause_between_failed_starts_grows_until_a_restart(session, dsh, project):
    declare(counted={"command": "sh", "args": ["-c", "echo >> starts; exit 1"]})
    for _ in range(4):
        with pytest.raises(DshError, match="exited with code 1"):
            session.mcp["counted"]

    with pytest.raises(DshError, match="not tried again for"):
        session.mcp["counted"]
    assert len((project / "starts").read_text()) == 4
    assert dsh("mcp", "restart", "counted").failed
    assert len((project / "starts").read_text()) == 5


def test_a_slow_call_is_cancelled_and_its_server_kept(session, sample):
    declare(sample=sample(tool_timeout_sec=1))
    server = session.mcp["sample"]

    with pytest.raises(DshError, match="did not answer within 1 s"):
        server.sleep(seconds=600)
    assert server.echo(words="alive") == "alive"
    assert "notifications/cancelled" in sample.events
    assert len(sample.starts) == 1


def test_a_server_that_hangs_is_replaced(session, sample):
    declare(sample=sample(tool_timeout_sec=0.5))
    server = session.mcp["sample"]
    frozen = sample.processes()

    with pytest.raises(DshError, match="did not answer"):
        server.freeze()
    assert server.echo(words="alive") == "alive"
    until_gone(frozen)


def test_an_interrupt_cancels_the_call_at_the_server(session, sample, model):
    def interrupt(event):
        if isinstance(event, StepChanged) and event.step.status == "running":
            until(lambda: "tools/call sleep" in sample.events)
            raise KeyboardInterrupt

    declare(sample=sample())
    model.script(call("mcp__sample__sleep", seconds=600))
    session.frontend.show = interrupt

    with pytest.raises(KeyboardInterrupt):
        session.ask("Sleep")
    until(lambda: "notifications/cancelled" in sample.events)
    assert session.mcp["sample"].echo(words="alive") == "alive"


def test_junk_on_stdout_goes_to_the_log(session, sample, dsh, capfd):
    declare(sample=sample("--junk"))

    assert session.mcp["sample"].echo(words="hi") == "hi"
    assert "[not an MCP message] Listening" in dsh("mcp", "logs", "sample").data["log"]
    assert capfd.readouterr() == ("", "")


def test_endless_junk_holds_up_no_other_server(session, sample, dsh):
    declare(babbler={"command": "yes"}, sample=sample())
    session.mcp.pool.settings.discovery_wait = 0
    until(lambda: "[not an MCP message] y" in dsh("mcp").data[0]["log"])

    assert [session.mcp["sample"].echo(words="hi") for _ in range(100)] == ["hi"] * 100
    assert state(session, "babbler") == "starting"


def test_a_flood_of_stderr_blocks_nothing_and_is_not_kept(session, sample, dsh):
    declare(sample=sample("--flood"))

    assert session.mcp["sample"].sleep(seconds=0.3) == "awake"
    assert 1000 < len(dsh("mcp", "logs", "sample").data["log"]) <= 64 * 1024


def test_fifty_megabytes_go_to_a_file_and_more_than_the_limit_is_refused(session, sample, model):
    declare(sample=sample())
    model.script(
        call("mcp__sample__big", megabytes=50),
        call("mcp__sample__big", megabytes=70),
        call("mcp__sample__echo", words="alive"),
        "Done.",
    )
    saved, refused, after = (step.result for step in session.ask("Fetch it all").steps)

    assert "Read all of it in" in saved.text
    assert "larger than the limit of 64 MiB" in refused.text
    assert after.text == "alive"


def test_a_change_to_the_list_reaches_the_model_and_the_cache(new_session, sample, model):
    declare(sample=sample())
    session = new_session()
    server = session.mcp["sample"]
    server.grow()
    until(lambda: "grown" in dir(server))
    model.script("Hello.")
    session.ask("Hello")

    assert "mcp__sample__grown" in model.tools()
    assert "grown" in dir(new_session().mcp["sample"])


def test_an_idle_server_stops_but_not_during_a_call(new_session, sample):
    declare(sample=sample())
    session = new_session(idle_timeout=0.3)

    assert session.mcp["sample"].sleep(seconds=0.6) == "awake"
    until_gone(sample.processes())
    assert state(session, "sample") == "idle"
    assert session.mcp["sample"].echo(words="back") == "back"


def test_a_server_stops_when_its_plugin_is_disabled_elsewhere(session, sample, install):
    install("data", {".mcp.json": {"db": sample("--stubborn")}})
    server = session.mcp["data:db"]
    Market().disable("data")

    until_gone(sample.processes())
    with pytest.raises(DshError, match="no MCP server named"):
        server.echo(words="hi")


def test_a_call_allowed_after_its_server_was_disabled_does_not_start_it(
    session, sample, install, model
):
    def disable_then_allow(request):
        Market().disable("data")
        until_gone(sample.processes())
        return "once"

    install("data", {".mcp.json": {"db": sample()}})
    session.frontend.decide = disable_then_allow
    model.script(call("mcp__data__db__echo", words="hi"), "Done.")

    assert "has been disabled" in session.ask("Echo").steps[0].result.text
    assert len(sample.starts) == 1


def test_closing_the_session_stops_its_servers(session, sample):
    declare(sample=sample("--stubborn"))
    session.mcp["sample"]
    session.close()

    assert sample.processes() == []


@pytest.mark.parametrize("withdraw", ["disable", "untrust"])
def test_a_function_that_is_held_stops_at_once_with_its_plugin(session, sample, install, withdraw):
    install("data", {".mcp.json": {"db": sample()}})
    echo = session.mcp["data:db"].echo
    echo(words="before")
    getattr(Market(), withdraw)("data")

    with pytest.raises(DshError, match=r"no MCP server named|waits for trust"):
        echo(words="after")
    assert sample.events.count("tools/call echo") == 1


def test_trust_withdrawn_during_a_turn_starts_no_cached_server(new_session, sample, install, model):
    def untrust_then_allow(request):
        Market().untrust("data")
        return "once"

    install("data", {".mcp.json": {"db": sample()}})
    with new_session() as earlier:
        earlier.mcp["data:db"]
    session = new_session()
    session.frontend.decide = untrust_then_allow
    model.script(call("mcp__data__db__echo", words="hi"), "Done.")

    assert "has been disabled" in session.ask("Echo").steps[0].result.text
    assert len(sample.starts) == 1
