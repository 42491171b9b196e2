"""What a transport knows about its connection, which the library's errors leave out."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from ...errors import DshError
from ...system.files import replace_file
from ...system.processes import LINE_LIMIT
from ...system.secrets import redact_url
from .tool_cache import cache_path

LOG_BYTES = 64 * 1024
TOO_LARGE = f"sent a message larger than the limit of {LINE_LIMIT // 2**20} MiB"


class ServerLog:
    """The end of a server's stderr, with our own notes on what else went wrong."""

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
        """This run's text, or else that of the last run in any process."""
        with suppress(OSError, ValueError):
            return self.text() or self._path.read_text("utf-8")
        return ""

    def save(self) -> None:
        with suppress(DshError, OSError):  # a full store must not stop a server from working
            if self._data or self._path.exists():
                replace_file(self._path, self.text(), private=True, durable=False)


@dataclass
class TransportState:
    log: ServerLog
    status: int = 0
    """Of the latest HTTP request, if that was refused."""
    ending: str = ""
    """How the connection broke, such as "exited with code 1"."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    """Also set when we mean to close it."""

    def end(self, ending: str) -> None:
        self.ending = self.ending or ending
        self.ended.set()
