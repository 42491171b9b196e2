"""Watching git or npm: progress is passed on, and a stall or a cancel ends the whole process."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from subprocess import Popen
from threading import Thread
from typing import IO

from ...system import orphan_watcher as guard
from ..store.jobs import Job

LAST_WORDS = 1
"""Seconds to wait for the rest of what a process wrote before it failed."""


@dataclass(frozen=True)
class Ended:
    status: int
    output: str
    errors: list[str]


def without_model_keys() -> dict[str, str]:
    """Overrides for a child. It keeps other tokens, which credential helpers and npm read."""
    return {name: "" for name in os.environ if name.endswith("_API_KEY")}


def watch(process: Popen[str], job: Job, patience: float, tell: Callable[[str], bool]) -> Ended:
    """Wait for `process`. `tell` gets each line of its stderr, and says if it was progress.

    Raises TimeoutError after `patience` seconds of silence.
    """
    output: list[str | None] = []
    lines: SimpleQueue[str | None] = SimpleQueue()
    reader = Thread(target=_pump, args=(process.stdout, output.append), daemon=True)
    reader.start()
    Thread(target=_pump, args=(process.stderr, lines.put), daemon=True).start()
    # The threads own the pipes: closing one that a grandchild holds open would block.
    process.stdout = process.stderr = None
    try:
        guard.watch(process.pid)
        said = (line for line in _lines(process, lines, job, patience) if line and not tell(line))
        errors = deque(said, maxlen=20)
        if process.wait():
            _kill(process)
    except BaseException:
        _kill(process)
        raise
    finally:
        guard.release(process.pid)
    reader.join(patience)
    return Ended(process.returncode, "".join(filter(None, output)), list(errors))


def _lines(
    process: Popen[str], lines: SimpleQueue[str | None], job: Job, patience: float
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
                if now - heard > patience:
                    raise TimeoutError from None
            elif status == 0 or now - max(alive, heard) > LAST_WORDS:
                return  # a shared SSH connection can outlive git, and keep the pipe open
            continue
        if line is None:
            return
        heard = time.monotonic()
        yield line.strip()


def _pump(stream: IO[str], put: Callable[[str | None], None]) -> None:
    """Ends with None."""
    with stream:
        for line in stream:
            put(line)
    put(None)


def _kill(process: Popen[str]) -> None:
    guard.kill_tree(process.pid)
    process.wait()
