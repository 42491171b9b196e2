"""Process trees that are hard to kill, and waiting for them to go."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBER = "sh -c 'echo $$ >> pids; exec sleep 120'"
STUBBORN_FAMILY = (
    f"trap '' TERM INT HUP; {_MEMBER} & ({_MEMBER} &); "
    f"(timeout 120 {_MEMBER} &); setsid {_MEMBER} & wait"
)
"""A child, an orphan, an orphan in a group of its own, and a child in a session of its own."""


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def family(folder):
    """The four members of STUBBORN_FAMILY, once it runs in `folder`."""
    pids = folder / "pids"
    until(lambda: pids.exists() and len(pids.read_text().split()) == 4)
    return [psutil.Process(int(pid)) for pid in pids.read_text().split()]


def until_gone(processes):
    def gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(gone, processes)))


def end_leftovers(scratch):
    """End the processes that outlived their tests, and return their command lines.

    Every test has a home under `scratch`, so the HOME of a process tells that a test started it.
    This process's own children are left alone, since they end with it.
    """
    ours = psutil.Process().children(recursive=True)
    strays = [
        process
        for process in psutil.process_iter(["environ", "cmdline"])
        if Path((process.info["environ"] or {}).get("HOME", "")).is_relative_to(scratch)
        and process not in ours
    ]
    _, running = psutil.wait_procs(strays, timeout=15)
    for process in running:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return [" ".join(process.info["cmdline"] or ()) for process in running]
