"""What a transport knows about its connection, which the library's errors leave out."""

import asyncio
from dataclasses import dataclass, field

from ..process import LINE_LIMIT
from .tool_cache import Log

TOO_LARGE = f"sent a message larger than the limit of {LINE_LIMIT // 2**20} MiB"


@dataclass
class Wire:
    log: Log
    status: int = 0
    """Of the latest HTTP request, if that was refused."""
    ending: str = ""
    """How the connection broke, such as "exited with code 1"."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    """Also set when we mean to close it."""

    def end(self, ending: str) -> None:
        self.ending = self.ending or ending
        self.ended.set()
