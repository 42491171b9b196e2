"""Passes each request to the operation that serves it."""

from os.path import normpath
from pathlib import Path
from threading import Event
from typing import Any

from ..errors import DshError, ForbiddenError
from ..market.api import Market
from .jobs import Emit, Jobs, RunningJob
from .operations import Operations
from .responses import Response, error_response, respond
from .spec import read_request
from .watcher import StoreWatcher


class Dispatcher:
    """Serves the API for one server or one kernel.

    `emit` receives the events that `server/event.yaml` describes. It is called on other threads.
    A request may name a folder under `root`, and is then about that folder's project.
    """

    def __init__(self, market: Market, emit: Emit, root: Path = Path()) -> None:
        self._root = root
        self._market = market
        self._jobs = Jobs(emit)
        self._watcher = StoreWatcher(market, lambda: emit({"kind": "change"}))
        self._closed = Event()

    def dispatch(self, method: str, target: str, body: Any = None) -> Response:
        """Serve a request. This blocks until the work is done, unless it asks for a job."""
        try:
            name, arguments = read_request(method, target, body)
            market = self._market_in(arguments.pop("folder", ""))
        except DshError as error:
            return error_response(error)

        def perform(job: RunningJob | None = None) -> Any:
            cancel, progress = (job.cancel, job.progress) if job else (self._closed, None)
            operations = Operations(market, self._jobs, self._watcher, cancel, progress)
            return getattr(operations, name)(**arguments)

        if arguments.pop("job", False):
            return {"status": 202, "body": self._jobs.start(perform).to_json()}
        return respond(perform)

    @property
    def is_watched(self) -> bool:
        """Whether a view of this market is visible somewhere."""
        return self._watcher.has_clients

    def close(self) -> None:
        """Stop watching the store, and cancel all work."""
        self._closed.set()
        self._watcher.close()
        self._jobs.cancel_all()

    def _market_in(self, folder: str) -> Market:
        if not folder:
            return self._market
        path = Path(normpath(folder))
        if path.anchor or ".." in path.parts:
            raise ForbiddenError(f"The folder {folder!r} is outside the server's root folder.")
        return Market(self._root.absolute() / path, self._market.config)
