"""Makes the interrupt button stop blocking code in a cell that awaits."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from traceback import walk_stack
from types import FrameType

from ..agent.tools.user_code import EarlyInterruptError
from .request import on_main_thread

Handler = Callable[[int, FrameType | None], object]


@dataclass
class _Witness:
    previous: Handler
    pressed: bool = False

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.pressed = True
        self.previous(number, frame)


@contextmanager
def noting_interrupts() -> Iterator[None]:
    """Around an awaited turn, whose cancellation takes some rounds of the event loop to arrive.

    Blocking code that began meanwhile would hold it up, so `interruptible` lets none begin.
    """
    with _handling(_Witness):
        yield


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt in the calling function, whenever that is what is running.

    While a cell awaits, ipykernel turns SIGINT into a cancellation, which blocking code never
    sees. Raising it at any other moment would end the kernel's event loop.
    """
    caller = sys._getframe(2)

    def handle(previous: Handler, number: int, frame: FrameType | None) -> None:
        if any(each is caller for each, _ in walk_stack(frame)):
            raise KeyboardInterrupt
        previous(number, frame)

    with _handling(lambda previous: partial(handle, previous)) as previous:
        if isinstance(previous, _Witness) and previous.pressed:
            raise EarlyInterruptError
        yield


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
