"""Captures what child processes write to descriptors 1 and 2, which a kernel shows unmasked.

A child may outlive the call that started it, so its pipe is drained for as long as the kernel
lives: into a call's result while one runs, and otherwise to where the descriptor first led.
"""

from __future__ import annotations

import codecs
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from ...system.secrets import StreamFilter
from .transcript import Transcript

DESCRIPTORS = {"stdout": 1, "stderr": 2}
CAPACITY = 2**20
"""Compiled code that holds the GIL can write this many bytes before the pipe blocks it."""
CHUNK = 2**16
WAIT_SECONDS = 10
"""How many seconds to wait for the reader, which is stuck if nobody reads the kernel's output."""

_MARK = b"\xff" + os.urandom(8).hex().encode()
"""This is written to a pipe, to learn when everything before it has been read."""
_lock = threading.RLock()
_spare: list[dict[str, _Pipe]] = []
_active: list[ChildOutput] = []


def is_child_output_captured() -> bool:
    return bool(_active)


class ChildOutput:
    """Collects what children write during one call. Its pipes are reused by later calls."""

    def __init__(self) -> None:
        with _lock:
            self.pipes = _spare.pop() if _spare else {name: _Pipe(name) for name in DESCRIPTORS}
        self.text = {name: Transcript() for name in DESCRIPTORS}

    @contextmanager
    def redirecting(self) -> Iterator[None]:
        with ExitStack() as undo:
            undo.callback(self._leave)
            _catch_up(self.pipes)
            with _lock:
                _active.append(self)
            for name, number in DESCRIPTORS.items():
                undo.callback(os.close, original := os.dup(number))
                undo.callback(os.dup2, original, number)
                os.dup2(self.pipes[name].write_end, number)
            yield

    def finish(self) -> dict[str, str]:
        """Stop collecting, and return the masked text of each stream."""
        for pipes in (self.pipes, *_spare):
            _catch_up(pipes)
        self._leave()
        return {name: each.text() for name, each in self.text.items()}

    def _leave(self) -> None:
        with _lock:
            if self in _active:
                _active.remove(self)
                _spare.append(self.pipes)


class _Pipe:
    def __init__(self, stream: str) -> None:
        self._stream, self._original = stream, _original(stream)
        self._read_end, self.write_end = os.pipe()
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # the system may allow only the default size
                fcntl.fcntl(self.write_end, fcntl.F_SETPIPE_SZ, CAPACITY)
        self._marks: deque[threading.Event] = deque()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._secrets = StreamFilter()
        threading.Thread(target=self._drain, name=f"dsh-{stream}", daemon=True).start()

    def mark(self) -> threading.Event:
        self._marks.append(reached := threading.Event())
        try:
            os.write(self.write_end, _MARK)
        except KeyboardInterrupt:  # Otherwise each later mark would be taken for the one before.
            self._marks.clear()
            raise
        return reached

    def _drain(self) -> None:
        rest = b""
        while chunk := os.read(self._read_end, CHUNK):
            *marked, data = (rest + chunk).split(_MARK)
            for each in marked:
                self._deliver(each, final=True)
                if self._marks:
                    self._marks.popleft().set()
            at = data.rfind(_MARK[:1])
            rest = data[at:] if at >= 0 and _MARK.startswith(data[at:]) else b""
            self._deliver(data.removesuffix(rest), final=False)

    def _deliver(self, data: bytes, *, final: bool) -> None:
        try:
            text = self._secrets.feed(self._decoder.decode(data, final))
            text += self._secrets.flush() if final else ""
            with _lock:
                owners = [each for each in _active if each.pipes[self._stream] is self]
                if readers := owners or _active:
                    readers[-1].text[self._stream].write(self._stream, text)
                    return
            os.write(self._original, text.encode())
        except Exception:  # without its reader, every child would block
            logging.getLogger(__name__).exception("The output of a child process was lost")


def _catch_up(pipes: dict[str, _Pipe]) -> None:
    for reached in [pipe.mark() for pipe in pipes.values()]:
        reached.wait(WAIT_SECONDS)


@cache
def _original(stream: str) -> int:
    return os.dup(DESCRIPTORS[stream])
