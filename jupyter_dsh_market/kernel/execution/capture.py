"""Captures what the agent's code prints and displays, for the cell and the model, and masks it."""

from __future__ import annotations

import os
import re
import sys
import threading
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, redirect_stdout
from contextvars import ContextVar
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Protocol

from ...agent.types.tool import HINT, LOGGED, NO_OUTPUT, Result
from ...connectors.event_loop import THREAD_NAME
from ...display.text import printable
from ...system.secrets import StreamFilter, redact, redact_json, secret_values
from ..compat import is_ipykernel_thread
from ..request import on_main_thread
from .displays import Displays, publisher_type
from .failures import catching_shell_errors, describe_error
from .figures import has_file_backend, keeping_backend
from .limits import MOST_CHARACTERS, OutputBudget
from .redraws import Redraws
from .streams import redirected
from .subprocess_output import DESCRIPTORS, ChildOutput
from .transcript import Transcript

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

LONGEST_LOG = 4000
MOST_FAILURES = 4

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

_layers: list[Capture] = []
"""The captures in force. Calls that await can end in any order, but are undone last one first."""
_layers_lock = threading.RLock()
_running: ContextVar[Capture | None] = ContextVar("capture", default=None)


class Destination(Protocol):
    """The cell in which the user sees what the agent's code prints and displays."""

    def write(self, stream: str, text: str) -> None: ...
    def display(self, data: Mapping[str, Any], **options: Any) -> None: ...


class Capture:
    """Takes over the process's output in a `with` block, and builds the call's result from it.

    The cell gets text and displays as they come, masked and within a budget. The model gets them
    from `result`.
    """

    def __init__(
        self, namespace: dict[str, Any], shell: InteractiveShell | None, output: Destination | None
    ) -> None:
        self._namespace = namespace
        self._shell = shell
        self._output = output
        self._captures_children = output is not None
        self._failures: list[str] = []
        self.error_name = ""
        """The class of the last error that the code raised."""
        self._hint = ""
        self.hint_for: Callable[[BaseException], str] = lambda error: ""
        """Says what the model needs for its next try after an error."""
        self._ended = self._interrupted = False
        self._active = False
        self._streams = {"stdout": sys.stdout, "stderr": sys.stderr}
        self._process = os.getpid()
        self._writing = threading.RLock()
        self._text = Transcript()
        self._logged: deque[str] = deque(maxlen=LONGEST_LOG)
        self._children: ChildOutput | None = None
        self._displays = Displays()
        self._redraws = Redraws()
        self._budget = OutputBudget()
        self._filters = {name: StreamFilter(whole_words=True) for name in self._streams}
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with _layers_lock, ExitStack() as self._restore:
            self._take_over()
            self._restore = self._restore.pop_all()
            _layers.append(self)
        self._outer = _running.get()
        _running.set(self)

    def _is_running(self) -> bool:
        """Whether the caller is the captured code.

        The code's tasks inherit its context, but its threads do not.
        """
        return _running.get() is self or not (on_main_thread() or _on_service_thread())

    def _take_over(self) -> None:
        self._active = True
        self._restore.callback(setattr, self, "_active", False)
        self._restore.callback(self._show_ending)
        if self._output:
            self._restore.enter_context(keeping_backend())
        self._restore.enter_context(redirected(self))
        self._restore.enter_context(catching_shell_errors(self._shell, self.fail, self._is_running))
        if self._captures_children:
            self._children = ChildOutput()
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
            if self._children:  # This cannot wait, as a later capture may outlast this one.
                for stream, text in self._children.finish().items():
                    self._take(stream, text)
        finally:
            _running.set(self._outer)
            with _layers_lock, ExitStack() as closing:
                self._ended = True
                ended = list(takewhile(lambda each: each._ended, reversed(_layers)))
                for each in reversed(ended):
                    _layers.remove(each)
                    closing.push(each._restore)
        if self._interrupted:  # a nested cell, as in `%%capture`, lets no exception out
            raise KeyboardInterrupt

    def fail(self, error: BaseException) -> None:
        """Note an error. Code goes on after one that IPython caught, so there may be several."""
        self._interrupted |= isinstance(error, KeyboardInterrupt)
        self.error_name = type(error).__name__
        text = describe_error(error, self._namespace)
        self._hint = self.hint_for(error)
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
        """Return what the model reads, without addresses and progress bars, which vary by run."""
        failure = self.failure + (self._hint and HINT + self._hint)
        with self._writing:
            printed, logged = self._text.text().rstrip(), "".join(self._logged).rstrip()
        text = _ADDRESS.sub("", printable("\n".join(filter(None, (printed, failure)))))
        extra = printable("\n".join(filter(None, (logged, *self._displays.notes())))).rstrip()
        text = (text or NO_OUTPUT) + (extra and LOGGED + extra)
        return Result(text, self._displays.images(), bool(failure), hashes=self._displays.hashes())

    def write(self, stream: str, text: str) -> None:
        self._receive(stream, text)

    def log(self, stream: str, text: str, message: str) -> None:
        self._receive(stream, text, logged=message)

    def _receive(self, stream: str, text: str, *, logged: str = "") -> None:
        """Capture text from the agent's code, and pass any other text straight on.

        A widget's callback is other code. So is a forked worker, because this call never ends in
        that process.
        """
        if self._active and (_running.get() or self._is_running()) and os.getpid() == self._process:
            self._take(stream, text, logged=logged)
        else:
            self._streams[stream].write(redact(text))

    def _take(self, stream: str, text: str, *, logged: str = "") -> None:
        if not text:
            return
        with self._writing:
            if logged:
                self._logged.extend(logged)
            else:
                self._text.write(stream, text)
            due = self._redraws.due(stream, text)
        self._show(due)

    def _show(self, due: list[tuple[str, str]]) -> None:
        for stream, text in due:
            with self._writing:
                shown = self._with_room(stream, text)
            self._pass_on(stream, shown)

    def _with_room(self, stream: str, text: str) -> str:
        """Return the masked text that has room. The rest is masked at the end, which is faster."""
        shown = ""
        while text and not self._budget.is_full:
            end = text.find("\n", MOST_CHARACTERS) + 1 or len(text)
            shown += self._budget.text(stream, self._filters[stream].feed(text[:end]))
            text = text[end:]
            if self._budget.is_full:
                self._budget.text(stream, self._filters[stream].flush())
        if "\n" in text.strip():  # It may show a table, which a loop could replace before the end.
            secret_values()
        if text:
            self._budget.text(stream, text)
        return shown

    def _show_held_text(self) -> None:
        for stream, secrets in self._filters.items():
            with self._writing:
                shown = self._budget.text(stream, secrets.flush())
            self._pass_on(stream, shown)

    def _show_ending(self) -> None:
        self._show(self._redraws.release())
        self._show_held_text()
        self._pass_on("stdout", redact(self._budget.closing()))

    def fileno(self, stream: str) -> int:
        """Return the descriptor for a child to write to.

        The kernel's streams would give the server's terminal, where nothing is masked.
        """
        if self._active and self._captures_children:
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
        self._show_held_text()
        data = {kind: _masked(kind, value) for kind, value in data.items()}
        if options.get("metadata"):
            options["metadata"] = redact_json(options["metadata"])
        text = self._displays.add(data, options)
        with self._writing:
            self._text.write("stdout", text)
        shown = self._budget.display(data, update=bool(options.get("update")))
        if shown is None:
            return
        if self._output:
            self._output.display(shown, **options)
        else:
            self._publish(dict(shown), **options)

    def _publish(self, data: dict[str, Any], **options: Any) -> None:
        """Publish a display without capturing what a terminal's publisher prints for it."""
        with redirect_stdout(self._streams["stdout"]):
            self._publisher.publish(data, **options)

    def _collect_figures(self) -> None:
        """Collect the figures that are still open, and show those that the backend does not."""
        is_unseen = self._output and has_file_backend()
        self._displays.collect_figures(self._show_figure if is_unseen else None)

    def _show_figure(self, png: bytes) -> None:
        self.display({"image/png": b64encode(png).decode(), "text/plain": "<Figure>"})


def _masked(kind: str, value: Any) -> Any:
    """Mask a display's data, unless it is base64, which a mask would only corrupt."""
    is_binary = kind == "application/pdf" or (kind.startswith("image/") and "svg" not in kind)
    return value if is_binary else redact_json(value)


def _print_page(data: str | Mapping[str, str], **_: object) -> None:
    """Print what `name?` shows, which a kernel would send only when the cell ends."""
    print(_COLOUR.sub("", data if isinstance(data, str) else data["text/plain"]))


def _on_service_thread() -> bool:
    thread = threading.current_thread()
    return thread.name == THREAD_NAME or is_ipykernel_thread(thread)
