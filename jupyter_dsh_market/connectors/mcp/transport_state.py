"""Holds what a transport knows about its connection, which the library's errors leave out."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field

from ...errors import DshError
from ...system.files import replace_file
from ...system.processes import LINE_LIMIT
from ...system.secrets import redact_url
from .tool_cache import cache_path

LOG_BYTES = 64 * 1024
TOO_LARGE = f"sent a message larger than the limit of {LINE_LIMIT // 2**20} MiB"

log = logging.getLogger(__name__)


class ServerLog:
    """Keeps the end of a server's stderr, with our own notes on what else went wrong."""

    def __init__(self, key: str) -> None:
        self._path = cache_path(key, ".log")
        self._data = bytearray()
        self._is_cut = False

    def write(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > LOG_BYTES:
            del self._data[:-LOG_BYTES]
            self._is_cut = True

    def note(self, text: str) -> None:
        self.write(f"{text}\n".encode(errors="replace"))

    def clear(self) -> None:
        self._data.clear()
        self._is_cut = False

    def text(self) -> str:
        text = self._data.decode(errors="replace")
        # The cut may have fallen inside a secret, whose other half would not be recognised.
        return redact_url(text)[4096 if self._is_cut else 0 :].strip()

    def tail(self, lines: int = 10) -> str:
        return "\n".join(self.text().splitlines()[-lines:])[-2000:]

    def latest(self) -> str:
        """Return the log of this run, or else that of the last run in any process."""
        with suppress(OSError, ValueError):  # a server that never ran has no log
            return self.text() or self._path.read_text("utf-8")
        return ""

    def save(self) -> None:
        try:
            if self._data or self._path.exists():
                replace_file(self._path, self.text(), private=True, durable=False)
        except (DshError, OSError) as error:  # a full store must not stop a server from working
            log.warning("The log of an MCP server was not saved: %s", error)


@dataclass
class TransportState:
    """The log, HTTP status and end of one connection, for use in error messages."""

    log: ServerLog
    status: int = 0
    """The status of the latest HTTP request if it was refused, and otherwise 0."""
    ending: str = ""
    """How the connection broke, such as "exited with code 1"."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    """This is set when the connection breaks, and also when we decide to close it."""

    def end(self, ending: str) -> None:
        self.ending = self.ending or ending
        self.ended.set()
