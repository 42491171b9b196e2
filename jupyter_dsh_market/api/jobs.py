"""Runs slow operations in the background, where a client can follow or cancel them."""

import time
from collections.abc import Callable
from threading import Event, Lock, Thread
from typing import Any
from uuid import uuid4

from ..errors import NotFoundError
from ..system.secrets import redact
from .responses import Response, respond

Emit = Callable[[dict[str, Any]], None]

QUICK_JOB_SECONDS = 0.1
"""A job that ends within this time is returned finished, which saves a second request."""
SHUTDOWN_SECONDS = 5
"""At shutdown, each job has this long to stop after it is cancelled."""
PROGRESS_INTERVAL = 0.1
"""A job announces its progress at most once in this many seconds."""
FINISHED_JOBS_KEPT = 100
"""Clients can still fetch the answers of this many finished jobs."""


class RunningJob:
    """One operation that runs on a thread of its own."""

    def __init__(self, work: Callable[["RunningJob"], Any], emit: Emit) -> None:
        self.id = uuid4().hex
        self.label = ""
        self.fraction: float | None = None
        self.answer: Response | None = None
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
        self.answer = respond(lambda: work(self))
        self._announce()

    def _state(self) -> dict[str, Any]:
        return {"id": self.id, "label": redact(self.label), "fraction": self.fraction}

    def _announce(self) -> None:
        self._announced = time.monotonic()
        self._emit({"kind": "job", **self._state(), "finished": self.answer is not None})


class Jobs:
    """The running and recently finished jobs of one server or kernel."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._jobs: dict[str, RunningJob] = {}
        self._lock = Lock()

    def start(self, work: Callable[[RunningJob], Any]) -> RunningJob:
        job = RunningJob(work, self._emit)
        with self._lock:
            for old in [each for each in self._jobs.values() if each.answer][:-FINISHED_JOBS_KEPT]:
                del self._jobs[old.id]
            self._jobs[job.id] = job
            job.thread.start()
        job.thread.join(QUICK_JOB_SECONDS)
        return job

    def find(self, id: str) -> RunningJob:
        if job := self._jobs.get(id):
            return job
        raise NotFoundError("job", id, remedy="A job is lost when its server or kernel stops.")

    def cancel_all(self) -> None:
        """Cancel every job and wait for it, so that no git process outlives this one."""
        with self._lock:
            for job in self._jobs.values():
                job.cancel.set()
            for job in self._jobs.values():
                job.thread.join(SHUTDOWN_SECONDS)
