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
"""Bytes that compiled code can write while it keeps the reader from running."""
CHUNK = 2**16
PATIENCE = 10
"""Seconds. The reader is stuck if nobody reads the kernel's own output."""

_MARK = b"\xff" + os.urandom(8).hex().encode()
"""Written behind what is in a pipe, to learn when all of that has been read."""
_lock = threading.RLock()
_spare: list[dict[str, _Pipe]] = []
_listeners: list[Listener] = []


def are_children_heard() -> bool:
    return bool(_listeners)


class Listener:
    """Listens during one call. Overlapping calls have their own pipes, which later calls reuse."""

    def __init__(self) -> None:
        with _lock:
            self.pipes = _spare.pop() if _spare else {name: _Pipe(name) for name in DESCRIPTORS}
        self.heard = {name: Transcript() for name in DESCRIPTORS}

    @contextmanager
    def redirecting(self) -> Iterator[None]:
        with ExitStack() as undo:
            undo.callback(self._leave)
            _catch_up(self.pipes)
            with _lock:
                _listeners.append(self)
            for name, number in DESCRIPTORS.items():
                undo.callback(os.close, original := os.dup(number))
                undo.callback(os.dup2, original, number)
                os.dup2(self.pipes[name].inlet, number)
            yield

    def finish(self) -> dict[str, str]:
        """All that was written until now, masked, by stream. It hears no more after this."""
        for pipes in (self.pipes, *_spare):
            _catch_up(pipes)
        self._leave()
        return {name: heard.text() for name, heard in self.heard.items()}

    def _leave(self) -> None:
        with _lock:
            if self in _listeners:
                _listeners.remove(self)
                _spare.append(self.pipes)


class _Pipe:
    def __init__(self, stream: str) -> None:
        self._stream, self._original = stream, _original(stream)
        self._outlet, self.inlet = os.pipe()
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # the system may allow only the default size
                fcntl.fcntl(self.inlet, fcntl.F_SETPIPE_SZ, CAPACITY)
        self._marks: deque[threading.Event] = deque()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._secrets = StreamFilter()
        threading.Thread(target=self._drain, name=f"dsh-{stream}", daemon=True).start()

    def mark(self) -> threading.Event:
        self._marks.append(reached := threading.Event())
        try:
            os.write(self.inlet, _MARK)
        except KeyboardInterrupt:  # or each later mark would answer for the one before it
            self._marks.clear()
            raise
        return reached

    def _drain(self) -> None:
        rest = b""
        while chunk := os.read(self._outlet, CHUNK):
            *marked, data = (rest + chunk).split(_MARK)
            for each in marked:
                self._hand_on(each, final=True)
                if self._marks:
                    self._marks.popleft().set()
            at = data.rfind(_MARK[:1])
            rest = data[at:] if at >= 0 and _MARK.startswith(data[at:]) else b""
            self._hand_on(data.removesuffix(rest), final=False)

    def _hand_on(self, data: bytes, *, final: bool) -> None:
        try:
            text = self._secrets.feed(self._decoder.decode(data, final))
            text += self._secrets.flush() if final else ""
            with _lock:
                owners = [each for each in _listeners if each.pipes[self._stream] is self]
                if listeners := owners or _listeners:
                    listeners[-1].heard[self._stream].write(self._stream, text)
                    return
            os.write(self._original, text.encode())
        except Exception:  # without its reader, every child would block
            logging.getLogger(__name__).exception("The output of a child process was lost")


def _catch_up(pipes: dict[str, _Pipe]) -> None:
    for reached in [pipe.mark() for pipe in pipes.values()]:
        reached.wait(PATIENCE)


@cache
def _original(stream: str) -> int:
    return os.dup(DESCRIPTORS[stream])
