import asyncio
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.connectors import (
    process,
    process_environment,
    run_process,
    shell_command,
    spawn,
    submit,
    wait_for,
)
from tests.support.internals.formats import Components
from tests.support.internals.market import Loadout, Origin
from tests.support.processes import STUBBORN_FAMILY, family, until_gone


def bash(line, **options):
    options = {"cwd": Path.cwd(), "env": os.environ, "timeout": 30} | options
    return run_process(shell_command(line), **options)


def test_a_process_gets_its_input_and_gives_its_status_and_streams():
    finished = wait_for(bash("cat; printf 'bad \\xff' >&2; exit 3", stdin="é".encode() * 100_000))
    assert finished == process.ProcessResult(3, "é" * 100_000, "bad \ufffd")


def test_merged_streams_keep_their_order():
    assert wait_for(bash("echo a; echo b >&2; echo c", merge=True)).stdout == "a\nb\nc\n"


def test_input_that_is_never_read_is_no_failure():
    assert wait_for(bash("echo hi", stdin=b"x" * 2**22)).stdout == "hi\n"


def test_a_flood_keeps_its_start_and_its_end():
    text = wait_for(bash("echo first; head -c 30000000 /dev/zero; echo last")).stdout
    assert (text[:5], text[-5:]) == ("first", "last\n")
    assert "bytes left out" in text
    assert len(text) < 2 * process.OUTPUT_LIMIT + 100


def test_a_timeout_keeps_the_output_so_far():
    finished = wait_for(bash("echo begun; sleep 600", timeout=4))
    assert (finished.stdout, finished.timed_out) == ("begun\n", True)


def test_cancelling_kills_every_descendant(project):
    running = submit(bash(STUBBORN_FAMILY))
    members = family(project)
    running.cancel()
    until_gone(members)


def test_a_daemon_left_behind_does_not_hold_up_the_result():
    finished = wait_for(bash("sleep 600 & echo $!"))
    assert not finished.timed_out
    psutil.Process(int(finished.stdout)).kill()


def test_leaving_a_server_kills_one_that_ignores_the_end_of_its_input(project):
    async def talk():
        argv = shell_command(f"read line; echo $line; {STUBBORN_FAMILY}")
        async with spawn(argv, cwd=project, env=os.environ, stderr=subprocess.DEVNULL) as server:
            server.stdin.write(b"ping\n")
            return await server.stdout.readline(), await asyncio.to_thread(family, project)

    reply, members = wait_for(talk())
    assert reply == b"ping\n"
    until_gone(members)


@pytest.mark.parametrize("line", [STUBBORN_FAMILY, f"({STUBBORN_FAMILY}) >/dev/null 2>&1 &"])
def test_children_end_when_their_parent_is_killed_even_if_it_has_forked(project, line):
    script = f"""
import os, queue
from jupyter_dsh_market.connectors.event_loop import submit
from jupyter_dsh_market.system import processes as process
argv = process.shell_command({line!r})
started = queue.Queue()
submit(process.run_process(argv, cwd=".", env=os.environ, timeout=None, on_start=started.put))
started.get()
input()
if os.fork():
    print("forked", flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        members = family(project)
        parent.stdin.write(b"\n")
        assert parent.stdout.readline() == b"forked\n"
        parent.kill()
        until_gone(members)


def test_a_missing_program_or_folder_is_named(project):
    with pytest.raises(DshError, match="no-such-program could not start"):
        wait_for(run_process(["no-such-program"], cwd=project, env=os.environ, timeout=5))
    with pytest.raises(DshError, match=r"no folder .*gone"):
        wait_for(bash("true", cwd=project / "gone"))


def test_python3_is_the_kernels_python_where_there_is_none_of_that_name(project, monkeypatch):
    (project / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(project / "python"))
    running = run_process(["python3", "-c", "print(1)"], cwd=project, env={"PATH": ""}, timeout=30)
    assert wait_for(running).stdout == "1\n"


def test_missing_bash_is_reported(monkeypatch, project):
    monkeypatch.setenv("PATH", str(project))
    with pytest.raises(DshError, match="bash is not on PATH"):
        shell_command("true")


def test_path_has_the_interpreter_first_and_only_trusted_plugins_last(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    origins = tuple(
        Origin(name, "plugin", project / name, Components(programs=("x",)), trusted=trusted)
        for name, trusted in [("trusted", True), ("stranger", False)]
    )
    environment = process_environment(Loadout(project, origins=origins))
    folders = os.get_exec_path(environment)
    assert folders[0] == str(Path(sys.executable).parent)
    assert folders[-1] == str(project / "trusted" / "bin")
    assert "stranger" not in environment["PATH"]
    assert "OPENAI_API_KEY" not in environment
