"""What the agent's code prints and displays: passed on with no secrets, and kept for the model."""

from __future__ import annotations

import os
import re
import sys
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack, redirect_stdout
from contextvars import ContextVar
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Protocol

from ...agent.types.tool import LOGGED, NO_OUTPUT, Result
from ...connectors.event_loop import THREAD_NAME
from ...display.text import printable
from ...system.secrets import redact, secret_values
from ..compat import is_ipykernel_thread
from ..request import on_main_thread
from .displays import Displays, publisher_type
from .failures import describe_error, diverted
from .limits import Allowance
from .redraws import Redraws
from .streams import redirected
from .subprocess_output import DESCRIPTORS, Listener
from .transcript import Transcript

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

LONGEST_LOG = 4000
MOST_FAILURES = 4

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

_layers: list[Capture] = []
"""Calls that await overlap and end in any order, but what they replace is put back in turn."""
_layering = threading.RLock()
_running: ContextVar[Capture | None] = ContextVar("capture", default=None)


class Destination(Protocol):
    """The cell in which the user sees what the agent's code prints and displays."""

    def write(self, stream: str, text: str) -> None: ...
    def display(self, data: Mapping[str, Any], **options: Any) -> None: ...


class Capture:
    def __init__(
        self, namespace: dict[str, Any], shell: InteractiveShell | None, output: Destination | None
    ) -> None:
        self._namespace = namespace
        self._shell = shell
        self._output = output
        self._hears_children = output is not None
        self._failures: list[str] = []
        self._ended = self._interrupted = False
        self._active = False
        self._streams = {"stdout": sys.stdout, "stderr": sys.stderr}
        self._process = os.getpid()
        self._writing = threading.RLock()
        self._text = Transcript()
        self._logged: deque[str] = deque(maxlen=LONGEST_LOG)
        self._children: Listener | None = None
        self._displays = Displays()
        self._redraws = Redraws()
        self._allowance = Allowance()
        self._secrets = (-1, [""])
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with _layering, ExitStack() as self._restore:
            self._take_over()
            self._restore = self._restore.pop_all()
            _layers.append(self)
        self._outer = _running.get()
        _running.set(self)

    def _is_running(self) -> bool:
        """The code's tasks inherit its context, and its threads do not."""
        return _running.get() is self or not (on_main_thread() or _on_service_thread())

    def _take_over(self) -> None:
        self._active = True
        self._restore.callback(setattr, self, "_active", False)
        self._restore.callback(self._show_ending)
        self._restore.enter_context(redirected(self))
        self._restore.enter_context(diverted(self._shell, self.fail, self._is_running))
        if self._hears_children:
            self._children = Listener()
            self._restore.enter_context(self._children.redirecting())
        if self._shell:
            self._publisher = self._shell.display_pub
            self._restore.callback(setattr, self._shell, "display_pub", self._publisher)
            self._shell.display_pub = publisher_type()(self.display, self._publisher)
            hooks = self._shell.hooks
            self._restore.callback(setattr, hooks, "show_in_pager", hooks.show_in_pager)
            hooks.show_in_pager = _print_page

    def __exit__(self, *_: object) -> None:
        try:
            self._collect_figures()
            if self._children:  # now, as a later layer may outlast this one
                for stream, text in self._children.finish().items():
                    self._take(stream, text)
        finally:
            _running.set(self._outer)
            with _layering, ExitStack() as closing:
                self._ended = True
                ended = list(takewhile(lambda each: each._ended, reversed(_layers)))
                for each in reversed(ended):
                    _layers.remove(each)
                    closing.push(each._restore)
        if self._interrupted:  # a nested cell, as in `%%capture`, lets no exception out
            raise KeyboardInterrupt

    def fail(self, error: BaseException) -> None:
        """Code goes on after an error that IPython caught, so there may be many. The last stays."""
        self._interrupted |= isinstance(error, KeyboardInterrupt)
        text = describe_error(error, self._namespace)
        if text not in self._failures:
            self._failures[MOST_FAILURES - 1 :] = [text]

    def show(self, value: object) -> None:
        if value is None:
            return
        if self._shell:
            from IPython.display import display

            display(value)
        else:
            print(repr(value))

    @property
    def failure(self) -> str:
        return "\n".join(self._failures)

    def result(self) -> Result:
        """A replay has to get the same text, so addresses and progress bars are left out.

        It does not compare what comes after `LOGGED`, which may well hold times.
        """
        failure = self.failure
        with self._writing:
            printed, logged = self._text.text().rstrip(), "".join(self._logged).rstrip()
        text = _ADDRESS.sub("", printable("\n".join(filter(None, (printed, failure)))))
        aside = printable("\n".join(filter(None, (logged, *self._displays.notes())))).rstrip()
        text = (text or NO_OUTPUT) + (aside and LOGGED + aside)
        return Result(text, self._displays.images(), bool(failure))

    def write(self, stream: str, text: str) -> None:
        self._hear(stream, text, logged=False)

    def log(self, stream: str, text: str) -> None:
        self._hear(stream, text, logged=True)

    def _hear(self, stream: str, text: str, *, logged: bool) -> None:
        """What the kernel says meanwhile, as of a widget's message, is no part of the result.

        Nor is what a forked worker prints, for which this call never ends.
        """
        if self._active and (_running.get() or self._is_running()) and os.getpid() == self._process:
            self._take(stream, self._mask(text), logged=logged)
        else:
            self._streams[stream].write(self._mask(text))

    def _take(self, stream: str, text: str, *, logged: bool = False) -> None:
        if not text:
            return
        with self._writing:
            if logged:
                self._logged.extend(text)
            else:
                self._text.write(stream, text)
            due = self._redraws.due(stream, text)
        self._show(due)

    def _show(self, due: list[tuple[str, str]]) -> None:
        for stream, text in due:
            with self._writing:
                shown = self._allowance.text(stream, text)
            self._pass_on(stream, shown)

    def _show_ending(self) -> None:
        self._show(self._redraws.release())
        self._pass_on("stdout", self._allowance.closing())

    def fileno(self, stream: str) -> int:
        """A kernel's own answer is the server's terminal, where a child would write unmasked."""
        if self._active and self._hears_children:
            return DESCRIPTORS[stream]
        return self._streams[stream].fileno()

    def _pass_on(self, stream: str, text: str) -> None:
        if not text:
            return
        if self._active and self._output:
            self._output.write(stream, text)
        else:
            self._streams[stream].write(text)

    def display(self, data: Mapping[str, Any], **options: Any) -> None:
        data = {
            kind: self._mask(value) if isinstance(value, str) else value
            for kind, value in data.items()
        }
        text = self._displays.add(data, options)
        with self._writing:
            self._text.write("stdout", text)
        shown = self._allowance.display(data, update=bool(options.get("update")))
        if shown is None:
            return
        if self._output:
            self._output.display(shown, **options)
        else:
            self._publish(dict(shown), **options)

    def _publish(self, data: dict[str, Any], **options: Any) -> None:
        """A terminal's publisher prints, and its text has been kept already."""
        with redirect_stdout(self._streams["stdout"]):
            self._publisher.publish(data, **options)

    def _mask(self, text: str) -> str:
        """Looking for secrets anew on every `print` would slow a loop tenfold."""
        if self._secrets[0] != len(os.environ):
            self._secrets = (len(os.environ), [*secret_values(), "://"])
        return redact(text) if any(value in text for value in self._secrets[1]) else text

    def _collect_figures(self) -> None:
        self._displays.collect_figures()


def _print_page(data: str | Mapping[str, str], **_: object) -> None:
    """What `name?` shows, which a kernel would send only when the cell ends."""
    print(_COLOUR.sub("", data if isinstance(data, str) else data["text/plain"]))


def _on_service_thread() -> bool:
    thread = threading.current_thread()
    return thread.name == THREAD_NAME or is_ipykernel_thread(thread)
