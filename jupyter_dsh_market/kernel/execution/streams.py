"""Redirects `sys.stdout` and `sys.stderr`, also for log handlers that refer to them."""

import logging
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, Protocol, TextIO

_recent_tees: deque[object] = deque(maxlen=32)
"""Keeps a replaced stream alive, since another thread may still be printing to it.

In Python 3.11, `print` holds no reference to `sys.stdout`, and would crash the kernel.
"""


class Sink(Protocol):
    def write(self, stream: str, text: str) -> None: ...
    def log(self, stream: str, text: str, message: str) -> None: ...
    def fileno(self, stream: str) -> int: ...


@contextmanager
def redirected(sink: Sink) -> Iterator[None]:
    with ExitStack() as undo:
        for name, redirect in (("stdout", redirect_stdout), ("stderr", redirect_stderr)):
            tee: Any = _Tee(sink, name, stream := getattr(sys, name))
            _recent_tees.append(tee)
            undo.enter_context(redirect(tee))
            for handler in _log_handlers(stream):
                undo.enter_context(_logging_to(handler, _LogTee(sink, name, stream)))
        yield


class _Tee:
    """Stands in for a stream. A logger may keep it after the call, and it then writes through."""

    def __init__(self, sink: Sink, name: str, stream: TextIO) -> None:
        self._sink, self._name, self._stream = sink, name, stream

    def write(self, text: str) -> int:
        self._sink.write(self._name, text)
        return len(text)

    def fileno(self) -> int:
        return self._sink.fileno(self._name)

    def writelines(self, lines: list[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _LogTee(_Tee):
    """Also gives each record's message without the handler's format, which may hold the time."""

    def __init__(self, sink: Sink, name: str, stream: TextIO) -> None:
        super().__init__(sink, name, stream)
        self._emitting = threading.local()

    def filter(self, record: logging.LogRecord) -> bool:
        self._emitting.record = record
        return True

    def write(self, text: str) -> int:
        message = text
        if record := vars(self._emitting).pop("record", None):
            lines = (f"{record.levelname}:{record.name}:{record.getMessage()}", record.exc_text)
            message = "".join(f"{line}\n" for line in lines if line)
        self._sink.log(self._name, text, message)
        return len(text)


@contextmanager
def _logging_to(handler: Any, tee: _LogTee) -> Iterator[None]:
    before, handler.stream = handler.stream, tee
    handler.addFilter(tee)
    try:
        yield
    finally:
        handler.removeFilter(tee)
        if handler.stream is tee:  # otherwise the code has given it another
            handler.stream = before


def _log_handlers(stream: object) -> list[Any]:
    loggers = (logging.root, *logging.root.manager.loggerDict.copy().values())
    handlers = {handler for logger in loggers for handler in getattr(logger, "handlers", ())}
    return [
        each
        for each in handlers
        if not isinstance(held := vars(each).get("stream"), _LogTee)
        and _unwrapped(held) is _unwrapped(stream)
    ]


def _unwrapped(stream: object) -> object:
    return _unwrapped(stream._stream) if isinstance(stream, _Tee) else stream
