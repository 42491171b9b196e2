"""What is kept on disk about a server, so that it need not start until it is called."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from ...config import store_root
from ...errors import DshError
from ...system.cache import load_cache, save_cache
from ...system.files import replace_file
from ...system.secrets import redact_url
from ...version import __version__

Json = dict[str, Any]

LOG_BYTES = 64 * 1024


@dataclass(frozen=True)
class Listing:
    """What a server offers, in the protocol's own JSON."""

    tools: list[Json] = field(default_factory=list)
    prompts: list[Json] = field(default_factory=list)
    resources: list[Json] = field(default_factory=list)
    templates: list[Json] = field(default_factory=list)
    has_resources: bool = False
    instructions: str = ""
    protocol: str = ""


@dataclass(frozen=True)
class Memo:
    listing: Listing | None = None
    obstacle: Literal["", "login", "slow"] = ""
    """Why there is no listing, where trying again would cost the next kernel's first turn."""


def load_memo(key: str) -> Memo:
    """A memo is a cache: one that is missing or damaged is empty."""
    if data := load_cache(_path(key, ".memo"), __version__):
        return Memo(data["listing"] and Listing(**data["listing"]), data["obstacle"])
    return Memo()


def save_memo(key: str, memo: Memo) -> None:
    save_cache(_path(key, ".memo"), __version__, asdict(memo), private=True)


class Log:
    """The end of a server's stderr, with our own notes on what else went wrong."""

    def __init__(self, key: str) -> None:
        self._path = _path(key, ".log")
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


def _path(key: str, suffix: str) -> Path:
    return store_root() / "mcp" / "cache" / f"{key}{suffix}"
