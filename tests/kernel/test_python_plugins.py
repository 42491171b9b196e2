"""What a Python plugin puts out in a real kernel."""

import pytest

from tests.support.model import KEY, call
from tests.support.processes import until
from tests.support.repositories import write_tree

LOUD = """
import os, subprocess, sys, threading
from IPython.display import display

key, go_on = os.environ["DSH_API_KEY"], threading.Event()
print("imported", end=" ", flush=True)
print("Other output, like a turn's notice, must not cut that line.", file=sys.stderr, flush=True)
print(key)

def apply(ctx):
    print("applied", key)
    ctx.context(lambda prompt: print("provided", key))

    @ctx.hook("UserPromptSubmit")
    def plain(event):
        print("printed", key, file=sys.stderr)
        display(f"displayed {key}")
        subprocess.run(["echo", "echoed", key])

    @ctx.hook("Stop")
    async def awaited(event):
        print("awaited", key, end="")

    @ctx.hook("PostToolUse", "Glob")
    def slow(event):
        open("begun", "w").close()
        go_on.wait()
"""
STATE = "[id(sys.stdout), id(get_ipython().display_pub), os.fstat(1).st_ino]"


@pytest.fixture(autouse=True)
def loud(kernel, tmp_path):
    files = {
        "loud.py": LOUD,
        "loud-1.dist-info/METADATA": "Name: loud\nVersion: 1\n",
        "loud-1.dist-info/entry_points.txt": "[jupyter_dsh_market.plugins]\nloud = loud:apply",
    }
    site = str(write_tree(tmp_path / "site-packages", files))
    kernel.do(f"import os, sys; sys.path.append({site!r})")
    yield
    kernel.do(f"sys.path.remove({site!r}); del sys.modules['loud']")


def test_it_is_masked_and_leaves_the_kernel_as_it_was(kernel, model):
    before = kernel.value(STATE)
    model.script("Done.")
    run = kernel.do("%%dsh\nGo.", by="notebook")
    for word in ("imported", "applied", "provided", "printed", "displayed", "echoed", "awaited"):
        assert f"{word} [redacted]" in run.text
    assert KEY not in str(run.messages)
    assert "Done." in run.text
    assert kernel.value(STATE) == before


def test_a_hook_takes_no_output_from_code_that_runs_beside_it(kernel, model, project):
    code = "import loud; print('mine'); display('too')\n"
    code += "os.system('echo child'); loud.go_on.set()"
    looks, runs = call("Glob", pattern="*"), call("Python", code=code)

    def subagent(request):
        if "first task" in str(request["messages"]):
            return looks
        until((project / "begun").exists)  # The code must not start before the hook has.
        return runs

    both = [call("Agent", prompt="first task"), call("Agent", prompt="second task")]
    model.script(both, subagent, subagent, "Ended.", "Ended.", "Done.")
    kernel.do("%dsh allow Python")
    kernel.do("%%dsh\nGo.", by="notebook")
    assert "mine\n'too'\nchild" in [each for n in (3, 4) for each in model.results(n)]
