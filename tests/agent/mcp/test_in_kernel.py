"""What has gone wrong for MCP clients in notebooks, in a real kernel."""

import os
import re
import signal
import subprocess
import sys

import httpx2
import pytest

from tests.support.kernel import start_kernel
from tests.support.mcp_remote import Remote
from tests.support.mcp_stdio import declare
from tests.support.model import call
from tests.support.processes import until, until_gone

LOAD = """%load_ext jupyter_dsh_market
from jupyter_dsh_market import current_session
mcp = current_session().mcp"""


@pytest.fixture
def kernel(model):
    with start_kernel() as running:
        running.do(LOAD)
        yield running


def test_servers_work_across_cells_whatever_the_kernel_has_done_to_itself(
    kernel, sample, other, model
):
    declare(a=sample(), b=other())
    kernel.do("import io, sys; sys.stderr = io.StringIO()")
    kernel.do("""import asyncio
def unsupported(*args, **kwargs): raise NotImplementedError
loop = asyncio.get_running_loop()
loop.subprocess_exec = loop.subprocess_shell = unsupported""")

    kernel.do("a = mcp['a']")
    kernel.do("b = mcp['b']")
    kernel.do("%dsh mcp remove a")
    until_gone(sample.processes())
    assert kernel.value("b.echo(words='plain')") == "plain"
    assert kernel.do("await asyncio.sleep(0); b.echo(words='awaited')").text == "'awaited'"
    assert kernel.complete("b.ec")["matches"] == ["echo"]
    assert kernel.complete('current_session().mcp["b"].ec')["matches"] == ["echo"]

    kernel.do("%dsh allow mcp__b")
    model.script(call("mcp__b__echo", words="from a turn"), "Done.")
    kernel.do("%%dsh\nEcho")
    assert model.results() == ["from a turn"]

    sleeping = kernel.start("b.sleep(seconds=600)")
    until(lambda: "tools/call sleep" in other.events)
    kernel.interrupt()
    assert "KeyboardInterrupt" in kernel.wait(sleeping).error
    until(lambda: "notifications/cancelled" in other.events)
    assert kernel.value("b.echo(words='alive')") == "alive"
    assert len(other.starts) == 1
    assert kernel.value("sys.stderr.getvalue()") == ""

    failed = kernel.run("b.crash()")
    assert "exited with code 3" in failed.error
    assert "out of cheese" in failed.error
    assert "Traceback" not in failed.error


@pytest.mark.skipif(sys.platform == "win32", reason="SIGKILL")
def test_a_server_that_ignores_its_stdin_dies_with_a_killed_kernel(kernel, sample):
    declare(db=sample("--stubborn"))
    kernel.do("mcp['db']")
    (server,) = sample.processes()
    os.kill(kernel.value("__import__('os').getpid()"), signal.SIGKILL)

    until_gone([server])


@pytest.mark.skipif(sys.platform == "win32", reason="SIGKILL")
def test_run_all_after_a_killed_kernel_repeats_no_call(kernel, sample, model):
    def run_all(kernel):
        kernel.do(f"{LOAD}\n%dsh session work\n%dsh allow mcp__db")
        kernel.do("%%dsh\nGreet")
        return kernel.start("%%dsh\nFile it")

    declare(db=sample())
    calls = [call("mcp__db__echo", words="ticket"), call("mcp__db__sleep", seconds=600)]
    model.script("Hello.", calls, calls, "Filed.")
    pid = kernel.value("__import__('os').getpid()")
    run_all(kernel)
    until(lambda: "tools/call sleep" in sample.events)
    os.kill(pid, signal.SIGKILL)

    with start_kernel() as restarted:
        run = run_all(restarted)
        until(lambda: len(model.requests) == 4 or sample.events.count("tools/call echo") > 1)
        assert sample.events.count("tools/call echo") == 1
        assert "Filed." in restarted.wait(run).text
    finished, cut_short = model.results()
    assert finished == "ticket"
    assert "may have had an effect" in cut_short


def test_a_cell_logs_in_and_answers_a_question(kernel):
    with Remote(oauth=True) as remote:
        declare(db={"url": f"{remote.url}/mcp"})
        login = kernel.start("%dsh mcp login db", by="notebook")
        kernel.wait(login, until=lambda run: "/authorize" in run.html)
        link = re.search(r'href="([^"]+)"', login.html)[1].replace("&amp;", "&")
        page = httpx2.get(link, follow_redirects=True)

        assert "You can close this tab" in page.text
        assert "connected" in kernel.wait(login).text
        greeted = kernel.do("mcp['db'].greet()", by="notebook", answers=["Ada"])
        assert "Who is there?" in greeted.text
        assert "Hello, Ada" in greeted.text


def test_terminal_ipython_calls_a_server(sample):
    declare(db=sample())
    code = f"{LOAD}\nprint(mcp['db'].echo(words='hi'))"
    command = [sys.executable, "-m", "IPython", "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert (done.stdout, done.stderr) == ("hi\n", "")


@pytest.mark.parametrize("line", ["%dsh mcp call db echo text=hi", "mcp['db'].echo(text='hi')"])
def test_a_server_that_cannot_start_fails_the_cell_without_a_traceback(kernel, line):
    declare(db={"command": sys.executable, "args": ["-I", "-S", "-c", "raise SystemExit(3)"]})
    cell = kernel.run(line)
    assert "exited with code 3" in cell.error
    assert "Traceback" not in cell.error + cell.text
