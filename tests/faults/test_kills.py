"""Kernels, servers and their children, killed in the middle of their work."""

import re
import sys

import psutil
import pytest

from jupyter_dsh_market import Market
from tests.support.browser import serve
from tests.support.frontend import Recorder
from tests.support.internals.agent import AgentSession
from tests.support.kernel import DEADLINE, start_kernel
from tests.support.mcp_stdio import NODE_PROGRAMS
from tests.support.model import call
from tests.support.processes import STUBBORN_FAMILY, family, until, until_gone
from tests.support.remotes import Server, Upstream, catalog, notes
from tests.support.repositories import commit

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals")

START = "%load_ext jupyter_dsh_market\n%dsh allow Bash Edit mcp__busy__sample\n%dsh session work"
HOLDS = "if grep -q 'hold on'; then trap '' TERM INT HUP; touch held; sleep 120; fi"
PYRIGHT = {
    "command": str(NODE_PROGRAMS / "pyright-langserver"),
    "args": ["--stdio"],
    "extensionToLanguage": {".py": "python"},
}


@pytest.mark.parametrize("ending", ["kill", "restart"])
def test_nothing_outlives_a_kernel_and_the_next_one_carries_on(
    install, plugin, model, project, home, ending
):
    install("busy", plugin("--stubborn", hook=HOLDS) | {".lsp.json": {"checker": PYRIGHT}})
    model.script(
        [
            call("Bash", command=STUBBORN_FAMILY, run_in_background=True),
            call("mcp__busy__sample__echo", words="hello"),
            call("Write", file_path="a.py", content="x = 1\n"),
        ],
        "All are running.",
        call("Bash", command="echo hold on"),
    )
    with start_kernel() as kernel:
        kernel.do(START)
        kernel.do("%%dsh\nStart everything.")
        process = psutil.Process(kernel.value("__import__('os').getpid()"))
        kernel.start("%%dsh\nWait in a hook.")
        until((project / "held").exists)
        children = [*family(project), *process.children(recursive=True)]
        living = (each.info for each in psutil.process_iter(["cmdline"]) if each in children)
        running = " ".join(word for each in living for word in each["cmdline"] or ())
        assert all(name in running for name in ("mcp_sample", "pyright", "hold on"))

        if ending == "kill":
            process.kill()
        kernel.manager.restart_kernel(now=ending == "kill")
        until_gone(children)

        kernel.client.wait_for_ready(timeout=DEADLINE)
        kernel.do(f"{START} --continue")
        model.script(call("mcp__busy__sample__echo", words="again"), "Back.")
        # A restart interrupts first, and an interrupted turn is kept if it ends before the kernel.
        kept = "[12]" if ending == "restart" else "1"
        assert re.search(f"Picked up {kept} earlier turn", kernel.do("%%dsh\nAre you there?").text)
        assert "All are running." in model.sent()
        assert model.results()[-1] == "again"


def test_a_server_killed_in_a_call_is_named_and_the_next_call_starts_another(
    install, plugin, sample, model
):
    def kill_when_called(event):
        if getattr(event, "step", None) and event.step.status == "running" and not killed:
            until(lambda: "tools/call sleep" in sample.events)
            killed.extend(sample.processes())
            killed[0].kill()

    install("busy", plugin())
    killed, frontend = [], Recorder("once")
    frontend.show = kill_when_called
    model.script(
        call("mcp__busy__sample__sleep", seconds=600),
        call("mcp__busy__sample__echo", words="again"),
        "Done.",
    )
    with AgentSession(frontend=frontend) as session:
        assert session.ask("Sleep.").status == "done"
    lost, answered = model.results()
    assert "busy:sample" in lost
    assert "signal" in lost
    assert answered == "again"
    assert sample.events.count("tools/call sleep") == 1


def test_a_jupyter_server_killed_in_an_install_leaves_no_git_and_no_half_install(tmp_path):
    commit(tmp_path / "remote", notes())
    with Server(tmp_path) as remote:
        entry = {"name": "notes", "source": {"source": "url", "url": f"{remote.url}/remote"}}
        upstream = Upstream(tmp_path / "tools", "tools", {})
        upstream.commit(catalog("tools", entry))
        Market().add_source(upstream.url)
        Market().install("dataframes")
        remote.stalls = True
        with serve("server") as server:
            server.api("POST", "installs?job=true", {"plugins": ["notes"]})
            assert remote.stalled.wait(DEADLINE)
            process = psutil.Process(server.pid)
            children = process.children(recursive=True)
            assert "git" in [child.name() for child in children]
            process.kill()
            until_gone(children)
        assert [origin.id for origin in Market().origins()] == ["dataframes@starter"]
        remote.stalls = False
        assert Market().install("notes")[0].installed
