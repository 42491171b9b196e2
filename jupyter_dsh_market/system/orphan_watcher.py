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
    """Have the tree of `leader` killed if this process ends before `release` is called."""
    with _lock:
        _watched.add(leader)
        _update_watcher()


def release(leader: int) -> None:
    with _lock:
        _watched.discard(leader)
        _update_watcher()


def has_members(leader: int) -> bool:
    """Return whether any process is left in the group that `leader` started."""
    if sys.platform == "win32":
        return False
    try:
        os.killpg(leader, 0)
    except OSError:
        return False
    return True


def kill_tree(leader: int) -> None:
    """Kill `leader`, the orphans of its session, and all of their descendants.

    Any of them may end meanwhile, so errors about a missing process are ignored.
    """
    import psutil

    members = {leader}
    if sys.platform != "win32":
        for pid in psutil.pids():  # `timeout` and job control start other groups in the session
            with suppress(OSError):
                if os.getsid(pid) == leader:
                    members.add(pid)
    targets: dict[int, psutil.Process] = {}
    for pid in sorted(members):
        with suppress(psutil.Error):
            if pid not in targets:
                targets[pid] = psutil.Process(pid)
                targets |= {child.pid: child for child in targets[pid].children(recursive=True)}
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
    for process in targets.values():
        with suppress(psutil.Error):
            process.kill()


def _update_watcher() -> None:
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


def _reset_after_fork() -> None:
    """Close the pipe in a fork, such as a multiprocessing worker, which would keep it open."""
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
    os.register_at_fork(after_in_child=_reset_after_fork)
