"""A `@tool` in a real kernel."""

import pytest

from tests.support.model import KEY, call

TOOLS = """
import asyncio, os, subprocess, sys, time
from jupyter_dsh_market import tool
from jupyter_dsh_market.agent.tools.python_functions.registry import _registered
key, first_ended = os.environ["DSH_API_KEY"], asyncio.Event()

class Broken:
    def _repr_html_(self):
        raise ValueError(key)

@tool
def loud():
    print("printed", key)
    display(f"displayed {key}", Broken())
    subprocess.run(["echo", "echoed", key])
    return "returned"

@tool
async def first():
    await asyncio.sleep(0.05)
    print("first", key)
    first_ended.set()

@tool
async def second():
    await first_ended.wait()
    print("second", key)

@tool
def blocks():
    os.kill(os.getpid(), 2)
    time.sleep(0.1)
    os.mkdir("went on")

@tool
def leaves():
    exit()

@tool
async def cancels():
    task = asyncio.ensure_future(asyncio.sleep(9))
    task.cancel()
    await task
"""
STATE = "[id(sys.stdout), id(get_ipython().display_pub), os.fstat(1).st_ino]"


@pytest.fixture(autouse=True)
def tools(kernel):
    kernel.do(TOOLS)
    yield
    kernel.do("_registered.clear()")


def test_what_it_puts_out_is_masked_in_the_cell_and_is_not_its_result(kernel, model):
    model.script(call("loud"), "Done.")
    run = kernel.do("%%dsh\nGo.", by="notebook")
    for word in ("printed", "displayed", "echoed", "ValueError:"):
        assert f"{word} [redacted]" in run.text
    assert KEY not in str(run.messages)
    assert model.results() == ["returned"]


def test_calls_that_overlap_are_masked_and_leave_the_kernel_as_it_was(kernel, model):
    before = kernel.value(STATE)
    model.script([call("first"), call("second")], "Done.")
    run = kernel.do("%%dsh\nGo.", by="notebook")
    assert "first [redacted]" in run.text
    assert "second [redacted]" in run.text
    assert kernel.value(STATE) == before


def test_an_exit_or_a_cancelled_task_is_a_result(kernel, model):
    model.script(call("leaves"), call("cancels"), "Done.")
    run = kernel.do("%%dsh\nGo.", by="notebook")
    left, cancelled = model.results()
    assert "called exit" in left
    assert "CancelledError" in cancelled
    assert not run.reply["payload"]


def test_an_interrupt_stops_one_that_blocks(kernel, model, project):
    model.script(call("blocks"))
    assert kernel.run("%%dsh\nGo.", by="notebook").error == "Interrupted."
    assert not (project / "went on").exists()
