"""What the children of the agent's code write."""

from tests.support.model import call

START = """
import os, subprocess, time
script = "while read -r line; do eval \\"$line\\"; touch said; done"
child = subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, bufsize=0)

def tell(line):
    child.stdin.write(f"{line}\\n".encode())
    while not os.path.exists("said"):
        time.sleep(0.01)
    os.remove("said")
"""


def test_one_that_outlives_its_call_is_heard_by_later_calls_and_cells(kernel, project, python):
    (project / "stay").touch()
    python(START)
    run, results = python("tell('echo out $DSH_API_KEY; echo err >&2')", "1")
    assert results == ["out [redacted]\nerr", "1"]
    assert "out [redacted]" in run.text
    # The kernel passes a child's output on in its own time.
    run = kernel.start("tell('echo $DSH_API_KEY later >&2')\nwhile os.path.exists('stay'): pass")
    kernel.wait(run, lambda run: "later" in run.text)
    (project / "stay").unlink()
    assert kernel.wait(run).text == "[redacted] later"
    kernel.do("child.communicate()")


def test_a_forked_worker_is_not_held_to_the_limits_of_the_call_that_made_it(kernel, python):
    run, _ = python("import multiprocessing\npool = multiprocessing.get_context('fork').Pool(1)")
    kernel.start("pool.apply(print, ['.\\n' * 3000 + 'the end'], {'flush': True})")
    run.idle = False  # the kernel files it under the cell that forked
    kernel.wait(run, lambda run: "the end" in run.text)
    kernel.do("pool.terminate()")


def test_their_output_follows_what_was_printed_as_recordings_have_it(python):
    code = "import os\nprint('before')\nos.system('echo err >&2; echo out')\nprint('after')"
    assert python(code)[1] == ["before\nafter\nout\nerr"]


def test_a_flood_does_not_block_and_keeps_its_end(python):
    run, (result,) = python("import os\nos.system('seq 1000000; echo The end.');")
    assert result.startswith("1\n2\n")
    assert "1000000\nThe end." in result
    assert "1000000\nThe end." in run.text


def test_a_secret_or_a_letter_that_is_written_in_pieces_is_put_together(python):
    code = (
        "import os, time\n"
        "for byte in ('é ' + os.environ['DSH_API_KEY']).encode():\n"
        "    os.write(1, bytes([byte])); time.sleep(0.002)"
    )
    assert python(code)[1] == ["é [redacted]"]


def test_calls_that_overlap_each_hear_their_own(kernel, model):
    kernel.do("%dsh allow Python\nimport asyncio\nbegun, ended = asyncio.Event(), asyncio.Event()")
    early = (
        f"{START}\nbegun.set(); await ended.wait(); ended.clear()\n"
        "tell('echo early'); child.communicate(); begun.set()"
    )
    late = "import os; begun.clear(); os.system('echo late'); ended.set(); await begun.wait();"
    waits = call("Python", code="await begun.wait();")

    def subagent(request):
        said = str(request["messages"])
        if "first task" in said:
            return "Ended." if "ended.clear" in said else call("Python", code=early)
        if "echo late" in said:
            return "Ended."
        return call("Python", code=late) if "begun.wait" in said else waits

    both = [call("Agent", prompt="first task"), call("Agent", prompt="second task")]
    model.script(both, *[subagent] * 5, "Done.")
    kernel.do("%%dsh\nGo.", by="notebook")
    assert {"early", "late"} <= {each for n in range(1, 6) for each in model.results(n)}
