"""The interrupt button stops a turn, whatever the running code makes of it."""

import sys

import pexpect
import pytest

from tests.support.model import call

SET_UP = """
import time
from jupyter_dsh_market import current_session, tool
from jupyter_dsh_market.agent.tools.python_functions.registry import _registered

def wait(error=None):
    try:
        open("begun", "w").close()
        time.sleep(600)
    except KeyboardInterrupt:
        if error:
            raise error from None

@tool
def absorbs():
    wait()
"""
STEPS = {
    "shell": call("Python", code="!touch begun; sleep 600"),
    "system": call("Python", code="import os; os.system(': > begun; exec sleep 600')"),
    "absorbed": call("Python", code="wait()"),
    "converted": call("Python", code="wait(RuntimeError('Query interrupted'))"),
    "tool": call("absorbs"),
}
NEXT = call("Python", code="open('went on', 'w').close()")


def interrupt(kernel, model, project, cell, step):
    kernel.do(f"%dsh allow Python\n{SET_UP}")
    model.script(step, NEXT, "Went on.")
    run = kernel.start(cell, by="notebook")
    kernel.wait(run, lambda _: (project / "begun").exists())
    kernel.interrupt()
    kernel.wait(run)
    kernel.do("_registered.clear()")
    assert "(interrupted)" in run.text
    assert len(model.requests) == 1
    assert not (project / "went on").exists()


@pytest.mark.parametrize("cell", ["%%dsh\nGo.", "current_session().ask('Go.')"])
@pytest.mark.parametrize("step", STEPS)
def test_code_that_absorbs_an_interrupt_does_not_carry_the_turn_on(
    kernel, model, project, cell, step
):
    interrupt(kernel, model, project, cell, STEPS[step])


def test_nor_does_code_that_awaits(kernel, model, project):
    step = call("Python", code="import asyncio\nawait asyncio.sleep(0)\nwait()")
    interrupt(kernel, model, project, "%%dsh\nGo.", step)


def test_nor_does_a_shell_command_in_terminal_ipython(model, project):
    model.script(call("Python", code="!echo $((6 * 7))nd; sleep 600"), NEXT, "Went on.")
    arguments = ["-m", "IPython", "--simple-prompt", "--ext", "jupyter_dsh_market"]
    with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120) as terminal:
        for expected, typed in [("In [1]", "%dsh allow Python"), ("In [2]", "%%dsh\nGo.\n\n")]:
            terminal.expect_exact(expected)
            terminal.sendline(typed)
        terminal.expect_exact("42nd")
        terminal.sendintr()
        terminal.expect_exact("In [3]")
    assert len(model.requests) == 1
    assert not (project / "went on").exists()
