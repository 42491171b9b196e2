"""Ends child processes when their parent ends, however it ends.

Children lead sessions of their own, so a kernel interrupt does not reach them, and neither does
the SIGKILL of a restart. This file therefore also runs as one small watcher process. It reads
process ids from a pipe, and when the system closes that pipe it kills the trees still listed.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_PYTHON_NEEDS = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "SYSTEMROOT")

_lock = threading.Lock()
_watched: set[int] = set()
_watcher: subprocess.Popen[bytes] | None = None


def watch(leader: int) -> None:
    """Kill the tree of `leader` if we end before `release` is called."""
    with _lock:
        _watched.add(leader)
        _report()


def release(leader: int) -> None:
    with _lock:
        _watched.discard(leader)
        _report()


def has_members(leader: int) -> bool:
    """Whether anything is left of the process group that `leader` began."""
    if sys.platform == "win32":
        return False
    try:
        os.killpg(leader, 0)
    except OSError:
        return False
    return True


def kill_tree(leader: int) -> None:
    """Kill `leader`, the orphans of its session, and whatever descends from any of them."""
    import psutil

    members = {leader}
    if sys.platform != "win32":
        for pid in psutil.pids():  # `timeout` and job control start other groups in the session
            with suppress(OSError):
                if os.getsid(pid) == leader:
                    members.add(pid)
    doomed: dict[int, psutil.Process] = {}
    for pid in sorted(members):
        with suppress(psutil.Error):
            if pid not in doomed:
                doomed[pid] = psutil.Process(pid)
                doomed |= {child.pid: child for child in doomed[pid].children(recursive=True)}
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
    for process in doomed.values():
        with suppress(psutil.Error):
            process.kill()


def _report() -> None:
    global _watcher
    if _watcher is None or _watcher.poll() is not None:
        _watcher = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={name: os.environ[name] for name in _PYTHON_NEEDS if name in os.environ},
            bufsize=0,
            start_new_session=True,
        )
    assert _watcher.stdin
    _watcher.stdin.write(" ".join(map(str, _watched)).encode() + b"\n")


def _forget() -> None:
    """A fork, such as a multiprocessing worker, must not hold the pipe open for us."""
    global _lock, _watcher
    if _watcher and _watcher.stdin:
        _watcher.stdin.close()
    _lock, _watcher = threading.Lock(), None
    _watched.clear()


def _main() -> None:
    leaders: list[str] = []
    for line in sys.stdin:
        leaders = line.split()
    for leader in leaders:
        kill_tree(int(leader))


if __name__ == "__main__":
    _main()
elif sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget)
