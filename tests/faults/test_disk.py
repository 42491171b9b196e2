"""Turns in a real kernel whose store, project and temporary folder cannot be written."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.kernel import start_kernel
from tests.support.model import call
from tests.support.repositories import marketplace, write_tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses mounts and modes")

FILL = "!cat /dev/zero > filler 2> /dev/null"
CHATTY = "until [ -e {0} ]; do sleep 0.05; done; seq 100000"


def mounting(disk):
    """A small disk that only the kernel sees."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=2m none {shlex.quote(str(disk))}"
    if not shutil.which("unshare") or subprocess.run([*private, mount]).returncode:
        pytest.skip("a small file system cannot be mounted here")
    return [*private, f'{mount} && exec "$0" "$@"']


def obeying_modes(_):
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root ignores modes")
    return ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


FAULTS = {
    "No space left": (mounting, FILL, "!rm filler"),
    "Permission denied": (obeying_modes, "!chmod -R a-w .", "!chmod -R u+w ."),
}


class Disk:
    def __init__(self, kernel, cause):
        self.kernel, self.cause = kernel, cause

    def fail(self):
        self.kernel.do(FAULTS[self.cause][1])

    def mend(self):
        self.kernel.do(FAULTS[self.cause][2])


@pytest.fixture(params=FAULTS)
def disk(request, model, plugin, tmp_path):
    root = write_tree(tmp_path / "disk", {})
    source = write_tree(tmp_path / "source", marketplace("tools", {"busy": plugin()}))
    launch = shlex.join([*FAULTS[request.param][0](root), sys.executable])
    write_tree(tmp_path, {"python": f'#!/bin/sh\nexec {launch} "$@"\n'})
    environment = os.environ | {"DSH_HOME": str(root / ".dsh"), "TMPDIR": str(root)}
    with start_kernel(environment=environment, python=str(tmp_path / "python")) as kernel:
        kernel.do(f"%load_ext jupyter_dsh_market\n%cd {root}")
        kernel.do(f"%dsh source add {source}\n%dsh install busy --trust")
        kernel.do("%dsh allow Bash Edit Python mcp__busy__sample")
        yield Disk(kernel, request.param)


def turn(disk, model, prompt, *calls):
    model.script(*([list(calls)] if calls else []), "Done.")
    return disk.kernel.run(f"%%dsh\n{prompt}")


def test_a_turn_goes_on_guards_still_guard_and_no_file_is_harmed(disk, model, tmp_path):
    disk.kernel.do("!echo precious > notes.txt; rm -r .dsh/market/index")
    disk.kernel.do("%dsh memory add churn Sixty days\n%dsh memory edit churn Ninety days")
    disk.kernel.do("!mkdir .dsh/memory/drafts; echo April > .dsh/memory/drafts/year.md")
    memories = disk.kernel.do("%dsh memory --json").text
    disk.fail()
    run = turn(
        disk,
        model,
        "Work.",
        call("Bash", command="echo forbidden"),
        call("Python", code="import os; print(6 * 7)"),
        call("mcp__busy__sample__big", megabytes=1),
        call("Read", file_path="notes.txt"),
        call("Write", file_path="notes.txt", content="new"),
    )
    assert run.ok, run.error
    guarded, computed, long, _, written = model.results()
    assert "Not that." in guarded
    assert computed == "42"
    assert disk.cause in long
    assert disk.cause in written or "read-only" in written
    assert disk.kernel.value("open('notes.txt').read()") == "precious\n"
    assert disk.cause in disk.kernel.run("%dsh deny WebFetch --save").error
    for name in ("churn", "year"):
        assert disk.cause in disk.kernel.run(f"%dsh memory edit {name} Changed").error
    assert disk.kernel.do("%dsh memory --json").text == memories

    disk.mend()
    job = CHATTY.format(shlex.quote(str(tmp_path / "go")))
    turn(disk, model, "Start a job.", call("Bash", command=job, run_in_background=True))
    disk.fail()
    (tmp_path / "go").touch()
    wait = "while kill -0 $(printenv | sed -n 's/^JOB_.*=//p'); do sleep 0.05; done; sleep 0.3"
    run = turn(disk, model, "Wait for it.", call("Bash", command=wait))
    assert run.ok, run.error
    assert "Traceback" not in run.text
    assert "ended with status 0" in model.sent()
    disk.mend()


def test_a_recording_catches_up_and_replays_where_nothing_can_be_written(disk, model):
    kernel = disk.kernel
    kernel.do("%dsh session work")
    assert turn(disk, model, "First.", call("Python", code="first = 1")).ok
    disk.fail()
    second = "Second. " + "A prompt that takes several blocks of the disk. " * 300
    run = turn(disk, model, second, call("Python", code="second = 2"))
    assert "Done." in run.text
    assert disk.cause in run.error
    assert "Traceback" not in run.error

    disk.mend()
    assert turn(disk, model, "Third.").ok
    assert (
        kernel.value("[line[:1] + line[-2:] for line in open('.dsh/sessions/work.jsonl')]")
        == ["{}\n"] * 3
    )

    kernel.do("!rm -r .dsh/market/approvals\ndel first, second")
    disk.fail()
    kernel.do("%dsh session work --replay")
    for prompt in ("First.", second, "Third."):
        kernel.do(f"%%dsh\n{prompt}")
    assert kernel.value("[first, second]") == [1, 2]
    disk.mend()
