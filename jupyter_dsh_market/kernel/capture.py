"""What the agent's code prints and displays: passed on with no secrets, and kept for the model."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import threading
from base64 import b64decode
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from contextvars import ContextVar
from functools import cache
from itertools import takewhile
from typing import IO, TYPE_CHECKING, Any

from ..agent.tools.base import LOGGED, Image, Result
from ..commands.plain import printable
from ..connectors.loop import THREAD_NAME
from ..files import scratch_file
from ..redaction import redact, secret_values
from .allowance import Allowance
from .failures import describe_error, diverted
from .request import on_main_thread
from .streams import redirected

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .page import Page

LONGEST_KEPT = 1_000_000
LONGEST_LOG = 4000
MOST_IMAGES = 8
MOST_FAILURES = 4

_DESCRIPTORS = {"stderr": 2, "stdout": 1}
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_OVERWRITTEN = re.compile(r"(?m)^.*\r(?!\n|\Z)")
_BARE_OBJECT = re.compile(r"(?:<[\w.]+(?: object)?(?: at 0x[0-9a-fA-F]+)?>)?")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

_layers: list[Capture] = []
"""Calls that await overlap and end in any order, but what they replace is put back in turn."""
_layering = threading.RLock()
_running: ContextVar[Capture | None] = ContextVar("capture", default=None)


class Capture:
    def __init__(
        self, namespace: dict[str, Any], shell: InteractiveShell | None, page: Page | None
    ) -> None:
        self._namespace = namespace
        self._shell = shell
        self._page = page
        self._hears_children = page is not None
        self._failures: list[str] = []
        self._ended = self._interrupted = False
        self._active = False
        self._streams = {"stdout": sys.stdout, "stderr": sys.stderr}
        self._text = io.StringIO()
        self._logged: deque[str] = deque(maxlen=LONGEST_LOG)
        self._children: dict[str, IO[bytes]] = {}
        self._images: list[Image] = []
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
        self._restore.callback(lambda: self._pass_on("stdout", self._allowance.closing()))
        self._old_figures = _open_figures()
        self._restore.enter_context(redirected(self))
        self._restore.enter_context(diverted(self._shell, self.fail, self._is_running))
        if self._hears_children:
            for stream, number in _DESCRIPTORS.items():
                self._restore.enter_context(self._descriptor(number, stream))
        if self._shell:
            self._publisher = self._shell.display_pub
            self._restore.callback(setattr, self._shell, "display_pub", self._publisher)
            self._shell.display_pub = _publisher_type()(self)
            hooks = self._shell.hooks
            self._restore.callback(setattr, hooks, "show_in_pager", hooks.show_in_pager)
            hooks.show_in_pager = _print_page

    def __exit__(self, *_: object) -> None:
        try:
            self._collect_figures()
            for stream in reversed(self._children):  # now, as a later layer may outlast this one
                self._read_children(stream)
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
        """Addresses and progress bars are left out: a replay has to get the same text."""
        failure = self.failure
        printed = _OVERWRITTEN.sub("", self._text.getvalue()).rstrip()
        text = _ADDRESS.sub("", printable("\n".join(filter(None, (printed, failure)))))
        logged = printable("".join(self._logged)).rstrip()
        text = (text or "(no output)") + (logged and LOGGED + logged)
        return Result(text, tuple(self._images[:MOST_IMAGES]), bool(failure))

    def write(self, stream: str, text: str) -> None:
        self._hear(stream, text, self._keep)

    def log(self, stream: str, text: str) -> None:
        self._hear(stream, text, self._logged.extend)

    def _hear(self, stream: str, text: str, keep: Callable[[str], None]) -> None:
        """What the kernel says meanwhile, as of a widget's message, is no part of the result."""
        if self._active and (_running.get() or self._is_running()):
            self._take(stream, text, keep)
        else:
            self._streams[stream].write(self._mask(text))

    def _take(self, stream: str, text: str, keep: Callable[[str], None]) -> None:
        keep(text := self._mask(text))
        self._pass_on(stream, self._allowance.text(text))

    def fileno(self, stream: str) -> int:
        """A kernel's own answer is the server's terminal, where a child would write unmasked."""
        if self._active and self._hears_children:
            return _DESCRIPTORS[stream]
        return self._streams[stream].fileno()

    def _pass_on(self, stream: str, text: str) -> None:
        if not text:
            return
        if self._active and self._page:
            self._page.write(stream, text)
        else:
            self._streams[stream].write(text)

    def display(self, data: Mapping[str, Any], **options: Any) -> None:
        data = {
            kind: self._mask(value) if isinstance(value, str) else value
            for kind, value in data.items()
        }
        kind = next((each for each in ("image/png", "image/jpeg") if each in data), None)
        if kind:
            image = data[kind]
            self._images.append(Image(kind, b64decode(image) if isinstance(image, str) else image))
        if not options.get("update"):
            self._keep(f"{_as_text(data)}\n")
        shown = self._allowance.display(data, update=bool(options.get("update")))
        if shown is None:
            return
        if self._page:
            self._page.display(shown, **options)
        else:
            self._publish(dict(shown), **options)

    def _publish(self, data: dict[str, Any], **options: Any) -> None:
        """A terminal's publisher prints, and its text has been kept already."""
        with redirect_stdout(self._streams["stdout"]):
            self._publisher.publish(data, **options)

    @contextmanager
    def _descriptor(self, number: int, stream: str) -> Iterator[None]:
        """What child processes write, which a kernel would put in the cell unmasked."""
        with scratch_file() as file:
            original = os.dup(number)
            os.dup2(file.fileno(), number)
            self._children[stream] = file
            try:
                yield
            finally:
                os.dup2(original, number)
                os.close(original)
                self._read_children(stream)

    def _read_children(self, stream: str) -> None:
        file = self._children[stream]
        file.seek(0)
        if written := file.read(LONGEST_KEPT):
            file.truncate(file.seek(0))
            self._take(stream, written.decode(errors="replace"), self._keep)

    def _keep(self, text: str) -> None:
        room = LONGEST_KEPT - self._text.tell()
        if room > 0:
            self._text.write(text if len(text) < room else f"{text[:room]}\n[the rest was cut]")

    def _mask(self, text: str) -> str:
        """Looking for secrets anew on every `print` would slow a loop tenfold."""
        if self._secrets[0] != len(os.environ):
            self._secrets = (len(os.environ), [*secret_values(), "://"])
        return redact(text) if any(value in text for value in self._secrets[1]) else text

    def _collect_figures(self) -> None:
        """A notebook shows figures when a cell ends. Elsewhere only the model gets to see them."""
        if inline := sys.modules.get("matplotlib_inline.backend_inline"):
            inline.flush_figures()
        for number in sorted(_open_figures() - self._old_figures):
            png = io.BytesIO()
            sys.modules["matplotlib.pyplot"].figure(number).savefig(png, format="png")
            self._images.append(Image("image/png", png.getvalue()))


def _as_text(data: Mapping[str, Any]) -> str:
    """A styled table, like much else, has no plain text but the name of its class."""
    plain = str(data.get("text/markdown") or data.get("text/plain", ""))
    rich = ""
    if _BARE_OBJECT.fullmatch(plain):
        if "text/html" in data:
            import turbohtml

            rich = turbohtml.parse(data["text/html"][:LONGEST_KEPT]).to_markdown().strip()
        elif "application/json" in data:
            rich = json.dumps(data["application/json"], ensure_ascii=False, default=str)
        else:
            rich = data.get("text/latex", "")
    return rich or plain or "[display]"


def _print_page(data: str | Mapping[str, str], **_: object) -> None:
    """What `name?` shows, which a kernel would send only when the cell ends."""
    print(_COLOUR.sub("", data if isinstance(data, str) else data["text/plain"]))


def are_children_heard() -> bool:
    return any(layer._children for layer in _layers)


def _on_service_thread() -> bool:
    thread = threading.current_thread()
    return thread.name == THREAD_NAME or type(thread).__module__.startswith("ipykernel.")


def _open_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


@cache
def _publisher_type() -> Any:
    from IPython.core.displaypub import DisplayPublisher

    class Publisher(DisplayPublisher):
        def __init__(self, capture: Capture) -> None:
            self._capture = capture
            super().__init__()  # type: ignore[no-untyped-call]

        def publish(self, data: Any, metadata: Any = None, *_: Any, **options: Any) -> None:
            self._capture.display(data, metadata=metadata, **options)

        def clear_output(self, wait: bool = False) -> None:
            """It would clear the whole turn."""

        def __getattr__(self, name: str) -> Any:
            return getattr(object.__getattribute__(self, "_capture")._publisher, name)

    return Publisher
