"""Scratch homes, and the taking of samples."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.kernel import DEADLINE, start_kernel

DATA = os.environ.get("DSH_TEST_DATA") and Path(os.environ["DSH_TEST_DATA"]).resolve()
SCRIPTS = Path(sys.executable).parent
LOAD = "%load_ext jupyter_dsh_market"


@dataclass(frozen=True)
class Figure:
    """`theirs` is None where what it stands `beside` is not installed."""

    work: str
    ours: float
    beside: str = ""
    theirs: float | None = None
    unit: str = "ms"
    ratio: float | None = None
    """The target, as the most that ours may be of theirs."""
    limit: float | None = None
    """The target, as the most that ours may be in `unit`."""


@dataclass
class Bench:
    scratch: Path
    sources: list
    skipped: list = field(default_factory=list)

    def home(self, name):
        """A user's home, which is also their project."""
        folder = self.scratch / f"home-{name}"
        folder.mkdir(exist_ok=True)
        return folder

    def has(self, needed, otherwise):
        if not needed and otherwise not in self.skipped:
            self.skipped.append(otherwise)
        return bool(needed)


@contextmanager
def open_bench(sources):
    with TemporaryDirectory() as scratch:
        try:
            yield Bench(Path(scratch).resolve(), sources)
        finally:
            with ThreadPoolExecutor(32) as pool:  # deleting waits on the disk, file by file
                pool.map(shutil.rmtree, Path(scratch).iterdir())


def variables(home, **more):
    """All that a timed process is given. Python may write its bytecode."""
    plain = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
    return plain | {"HOME": str(home), **more}


def interleave(rounds, **contenders):
    """The median of each contender's samples. They take turns, and a different one goes first.

    A contender is a function of the round's number, or None if it is absent.
    """
    names = [name for name, contender in contenders.items() if contender]
    samples = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(contenders[name](number))
    return dict.fromkeys(contenders) | {name: _median(own) for name, own in samples.items()}


def _median(samples):
    if isinstance(samples[0], tuple | list):
        return [median(column) for column in zip(*samples, strict=True)]
    return median(samples)


def timed(action, *arguments, expect=""):
    """The milliseconds that `action` takes. The text that it gives must hold `expect`."""
    started = time.perf_counter()
    text = action(*arguments)
    elapsed = (time.perf_counter() - started) * 1000
    assert expect in text, f"{arguments} did not give {expect!r}: {text[-2000:]}"
    return elapsed


def output(home, *command, check=True, **more):
    """What a new process prints."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    ended = subprocess.run(command, cwd=home, env=variables(home, **more), text=True, **streams)
    assert not (check and ended.returncode), f"{command}: {ended.stdout[-2000:]}"
    return ended.stdout


def terminal(home, *words, **more):
    return output(home, SCRIPTS / "jupyter-dsh", *words, **more)


class Notebook:
    """A real kernel. A cell lasts from its request until its outputs and its reply are here."""

    def __init__(self, kernel, deadline=DEADLINE):
        self.deadline = deadline
        self.client = kernel.client

    def run(self, code):
        outputs = []
        reply = self.client.execute_interactive(
            code, allow_stdin=False, timeout=self.deadline, output_hook=outputs.append
        )
        assert reply["content"]["status"] == "ok", reply["content"]
        contents = [message["content"] for message in outputs]
        return "".join(c.get("text") or c.get("data", {}).get("text/plain", "") for c in contents)

    def value(self, expression):
        return json.loads(self.run(f"print(__import__('json').dumps({expression}))"))

    def repeat(self, statement, times):
        """The mean milliseconds of a statement that is too quick to be timed from outside."""
        self.run(
            "from time import perf_counter as _clock; _began = _clock()\n"
            f"for _ in range({times}): {statement}\n_spent = _clock() - _began"
        )
        return self.value("_spent") * 1000 / times


@contextmanager
def notebook(home, *cells, python=sys.executable, **more):
    with start_kernel(environment=variables(home, **more), folder=home, python=python) as kernel:
        opened = Notebook(kernel)
        for cell in ("pass", *cells):
            opened.run(cell)
        yield opened
