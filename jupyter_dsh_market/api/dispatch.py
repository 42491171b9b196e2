"""Answers requests, and announces changes to the store, for one server or one kernel."""

from contextlib import suppress
from threading import Event, Thread
from typing import Any

from ..errors import DshError
from ..market.api import Market
from .jobs import Emit, Jobs, RunningJob
from .operations import Operations
from .responses import Answer, attempt, refusal
from .spec import read_request

WATCH_INTERVAL = 0.5
"""Polled, because a store on NFS gives no notice of another machine's writes."""


class Router:
    """`emit` is called on other threads, with the events of `server/event.yaml`."""

    def __init__(self, market: Market, emit: Emit) -> None:
        self._market = market
        self._emit = emit
        self._jobs = Jobs(emit)
        self._closed = Event()
        seen = market.revision()
        Thread(target=self._watch, args=(seen,), name="dsh-watch", daemon=True).start()

    def answer(self, method: str, target: str, body: Any = None) -> Answer:
        """Blocks until the work is done, unless the request asks for a job."""
        try:
            name, arguments = read_request(method, target, body)
        except DshError as error:
            return refusal(error)

        def perform(job: RunningJob | None = None) -> Any:
            watched = (job.cancel, job.progress) if job else (self._closed, None)
            return getattr(Operations(self._market, self._jobs, *watched), name)(**arguments)

        if arguments.pop("job", False):
            return {"status": 202, "body": self._jobs.start(perform).to_json()}
        return attempt(perform)

    def close(self) -> None:
        """Stop watching, and cancel all work."""
        self._closed.set()
        self._jobs.cancel_all()

    def _watch(self, seen: str) -> None:
        while not self._closed.wait(WATCH_INTERVAL):
            with suppress(DshError, OSError):  # the next request meets it too, and reports it
                if (revision := self._market.revision()) != seen:
                    seen = revision
                    self._emit({"kind": "change"})
