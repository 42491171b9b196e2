"""Makes the interrupt button stop blocking code in a cell that awaits."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from traceback import walk_stack
from types import FrameType
from typing import Any

from ...agent.tools.python_functions.user_code import EarlyInterruptError, is_interrupt
from ..request import on_main_thread

Handler = Callable[[int, FrameType | None], object]

_system = os.system


@dataclass
class _InterruptFlag:
    """A handler of SIGINT that notes the interrupt, and then calls the previous handler."""

    previous: Handler
    pressed: bool = False

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.pressed = True
        self.previous(number, frame)


@contextmanager
def noting_interrupts() -> Iterator[None]:
    """Note an interrupt of an awaited turn, so that `interruptible` starts no more code.

    The cancellation takes some rounds of the event loop to arrive, and blocking code would hold it
    up.
    """
    with _handling(_InterruptFlag):
        yield


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt in the calling function, whenever that is what is running.

    While a cell awaits, ipykernel turns SIGINT into a cancellation, which blocking code never
    sees. Raising it at any other moment would end the kernel's event loop.
    Code may absorb it, or turn it into an error of its own. It is then raised again at the end.
    """
    caller = sys._getframe(2)
    raised = False

    def handle(previous: Handler, number: int, frame: FrameType | None) -> None:
        nonlocal raised
        if any(each is caller for each, _ in walk_stack(frame)):
            raised = True
            raise KeyboardInterrupt
        previous(number, frame)

    with _handling(lambda previous: partial(handle, previous)) as previous, _watching_system():
        if isinstance(previous, _InterruptFlag) and previous.pressed:
            raise EarlyInterruptError
        try:
            yield
        except BaseException as error:
            if not raised or is_interrupt(error):
                raise
        if raised:
            raise KeyboardInterrupt


@contextmanager
def _watching_system() -> Iterator[None]:
    """Raise the SIGINT that ends a command of `os.system`, which the C library would ignore."""
    if sys.platform == "win32" or os.system is not _system:
        yield
        return

    def system(command: Any) -> int:
        status = _system(command)
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGINT and on_main_thread():
            signal.raise_signal(signal.SIGINT)
        return status

    os.system = system
    try:
        yield
    finally:
        if os.system is system:
            os.system = _system


@contextmanager
def _handling(wrap: Callable[[Handler], Handler]) -> Iterator[Handler | None]:
    """Wrap the handler of SIGINT, if this thread has one, and give the one that was wrapped."""
    previous = signal.getsignal(signal.SIGINT)
    if not on_main_thread() or not callable(previous):
        yield None
        return
    handler = wrap(previous)
    signal.signal(signal.SIGINT, handler)
    try:
        yield previous
    finally:
        if signal.getsignal(signal.SIGINT) is handler:
            signal.signal(signal.SIGINT, previous)


def read_line(prompt: str, hidden: bool) -> str:
    """Ask through the front end's own input box."""
    import getpass

    with interruptible():
        return getpass.getpass(prompt) if hidden else input(prompt)
