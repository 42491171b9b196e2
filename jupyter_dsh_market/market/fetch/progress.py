"""Waits for git or npm and reports its progress. A stall or a cancellation kills the process."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from subprocess import Popen
from threading import Thread
from typing import IO

from ...system import orphan_watcher
from ..store.jobs import Job

STDERR_WAIT = 1
"""Seconds to wait for the rest of what a process wrote before it failed."""


@dataclass(frozen=True)
class ProcessResult:
    status: int
    output: str
    errors: list[str]


def without_model_keys() -> dict[str, str]:
    """Return overrides that blank the API keys. Git and npm may need the other tokens."""
    return {name: "" for name in os.environ if name.endswith("_API_KEY")}


def wait_for_process(
    process: Popen[str], job: Job, timeout: float, is_progress: Callable[[str], bool]
) -> ProcessResult:
    """Wait for `process`, passing each line of its stderr to `is_progress`.

    Lines that are not progress are kept as errors. Raise TimeoutError after `timeout` seconds
    without output.
    """
    output: list[str | None] = []
    lines: SimpleQueue[str | None] = SimpleQueue()
    reader = Thread(target=_pump, args=(process.stdout, output.append), daemon=True)
    reader.start()
    Thread(target=_pump, args=(process.stderr, lines.put), daemon=True).start()
    # The threads own the pipes: closing one that a grandchild holds open would block.
    process.stdout = process.stderr = None
    try:
        orphan_watcher.watch(process.pid)
        said = (
            line for line in _lines(process, lines, job, timeout) if line and not is_progress(line)
        )
        errors = deque(said, maxlen=20)
        if process.wait():
            _kill(process)
    except BaseException:
        _kill(process)
        raise
    finally:
        orphan_watcher.release(process.pid)
    reader.join(timeout)
    return ProcessResult(process.returncode, "".join(filter(None, output)), list(errors))


def _lines(
    process: Popen[str], lines: SimpleQueue[str | None], job: Job, timeout: float
) -> Iterator[str]:
    heard = alive = time.monotonic()
    while True:
        job.check()
        try:
            line = lines.get(timeout=0.05)
        except Empty:
            now, status = time.monotonic(), process.poll()
            if status is None:
                alive = now
                if now - heard > timeout:
                    raise TimeoutError from None
            elif status == 0 or now - max(alive, heard) > STDERR_WAIT:
                return  # a shared SSH connection can outlive git, and keep the pipe open
            continue
        if line is None:
            return
        heard = time.monotonic()
        yield line.strip()


def _pump(stream: IO[str], put: Callable[[str | None], None]) -> None:
    """Pass each line of `stream` to `put`, followed by None."""
    with stream:
        for line in stream:
            put(line)
    put(None)


def _kill(process: Popen[str]) -> None:
    orphan_watcher.kill_tree(process.pid)
    process.wait()
