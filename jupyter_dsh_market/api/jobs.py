"""Long work that its caller does not wait for."""

import time
from collections.abc import Callable
from threading import Event, Lock, Thread
from typing import Any
from uuid import uuid4

from ..errors import NotFoundError
from ..system.secrets import redact
from .responses import Answer, attempt

Emit = Callable[[dict[str, Any]], None]

GRACE = 0.1
"""Work that ends within this many seconds needs no second request."""
LAST_WAIT = 5
PROGRESS_INTERVAL = 0.1
KEPT = 100
"""How many finished jobs can still be asked for their answer."""


class RunningJob:
    def __init__(self, work: Callable[["RunningJob"], Any], emit: Emit) -> None:
        self.id = uuid4().hex
        self.label = ""
        self.fraction: float | None = None
        self.answer: Answer | None = None
        self.cancel = Event()
        self.thread = Thread(target=self._run, args=(work,), name="dsh-job", daemon=True)
        self._emit = emit
        self._announced = 0.0

    def progress(self, label: str, fraction: float | None = None) -> None:
        self.label, self.fraction = label, fraction
        if time.monotonic() - self._announced >= PROGRESS_INTERVAL:
            self._announce()

    def to_json(self) -> dict[str, Any]:
        return {**self._state(), "answer": self.answer}

    def _run(self, work: Callable[["RunningJob"], Any]) -> None:
        self.answer = attempt(lambda: work(self))
        self._announce()

    def _state(self) -> dict[str, Any]:
        return {"id": self.id, "label": redact(self.label), "fraction": self.fraction}

    def _announce(self) -> None:
        self._announced = time.monotonic()
        self._emit({"kind": "job", **self._state(), "finished": self.answer is not None})


class Jobs:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._jobs: dict[str, RunningJob] = {}
        self._lock = Lock()

    def start(self, work: Callable[[RunningJob], Any]) -> RunningJob:
        job = RunningJob(work, self._emit)
        with self._lock:
            for old in [each for each in self._jobs.values() if each.answer][:-KEPT]:
                del self._jobs[old.id]
            self._jobs[job.id] = job
            job.thread.start()
        job.thread.join(GRACE)
        return job

    def find(self, id: str) -> RunningJob:
        if job := self._jobs.get(id):
            return job
        raise NotFoundError("job", id, remedy="Jobs do not outlive their server or kernel.")

    def cancel_all(self) -> None:
        """Waits for them, because a git that is not ended first would outlive this process."""
        with self._lock:
            for job in self._jobs.values():
                job.cancel.set()
            for job in self._jobs.values():
                job.thread.join(LAST_WAIT)
