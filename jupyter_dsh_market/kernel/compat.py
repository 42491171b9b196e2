"""All that differs between versions of IPython, ipykernel and ipywidgets, and their private APIs.

Look here first when a new release of one of them breaks something. The oldest that we support are
Colab's. `%load_ext` imports this module, so it imports nothing that a kernel has not loaded.
"""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from types import CodeType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

EXIT_ARGUMENT = "keepkernel_on_exit"
"""The attribute of the shell in which a kernel's `exit()` stores its argument."""
MOST_WRITES = 10_000
"""Of a cell's printed output, this many pieces are kept where IPython keeps none."""


@dataclass(frozen=True)
class Completions:
    """What the text before the cursor may become."""

    typed: str
    """The end of that text, which a completion replaces."""
    labels: dict[str, str]
    """Maps each completion to the label that is shown where a type would be."""
    ordered: bool = False


def add_completer(shell: Any, complete: Callable[[str, str], Completions | None]) -> None:
    """Call `complete` with the cell, and its line up to the cursor. A result replaces IPython's.

    Before IPython 8.6 a matcher sees only the last word, so there we go in front of the completer.
    """
    from IPython.core import completer

    def match(context: Any) -> Any:
        if not (found := complete(context.full_text, context.text_until_cursor)):
            return {"completions": []}
        labels = found.labels.items()
        return {
            "completions": [completer.SimpleCompletion(word, type=label) for word, label in labels],
            "matched_fragment": found.typed,
            "suppress": True,
            "ordered": found.ordered,
        }

    def complete_first(usual: Callable[..., Any], **place: Any) -> Any:
        cell = place.get("full_text") or place.get("line_buffer") or ""
        line = cell.split("\n")[place["cursor_line"]][: place["cursor_pos"]]
        if not (found := complete(cell, line)):
            return usual(**place)
        return found.typed, list(found.labels), list(found.labels.values()), ()

    if hasattr(completer, "context_matcher"):
        as_matcher = completer.context_matcher(identifier="jupyter_dsh_market", priority=100)
        shell.Completer.custom_matchers.append(as_matcher(match))
    else:
        shell.Completer._complete = partial(complete_first, shell.Completer._complete)


def create_comm(**options: Any) -> Any:
    """Create a comm of this kernel. Before 6.22, ipykernel does not connect the `comm` package."""
    if sys.modules["ipykernel"].version_info >= (6, 22):
        return sys.modules["comm"].create_comm(**options)
    return sys.modules["ipykernel.comm"].Comm(**options)


def remember_output_target(kernel: Any) -> Callable[[], None]:
    """Return a function that directs the kernel's output to the current request again.

    ipykernel gives the output of threads and subprocesses to the latest message on any subshell.
    The function leaves the caller's own context alone, so its replies still reach their request.
    """
    identity, request = kernel._parent_ident["shell"], kernel.get_parent("shell")
    return lambda: copy_context().run(kernel.set_parent, identity, request)


def is_ipykernel_thread(thread: threading.Thread) -> bool:
    """Whether ipykernel started `thread` for its own work, such as a subshell."""
    return type(thread).__module__.startswith("ipykernel.")


def add_first_transformer(
    shell: InteractiveShell, transform: Callable[[list[str]], list[str]]
) -> None:
    """Make IPython pass each cell through `transform` before it runs any transformer of its own.

    IPython skips a transformer that has side effects when a console asks whether its input is
    complete. We need that, because a cell that is rewritten to one line always looks complete.
    """

    def transformer(lines: list[str]) -> list[str]:
        return transform(lines)

    transformer.has_side_effects = True  # type: ignore[attr-defined]
    shell.input_transformers_cleanup.insert(0, transformer)


def replace_traceback(error: BaseException, lines: Sequence[str]) -> BaseException:
    """Make IPython show `lines` in place of the traceback of `error`, and return `error`."""
    error._render_traceback_ = lambda: list(lines)  # type: ignore[attr-defined]
    return error


def function_name(code: CodeType) -> str:
    """Return the name of a frame's function. Colab's IPython has its own name for a cell."""
    return "<module>" if code.co_name.startswith("<cell line: ") else code.co_name


def last_traceback(shell: Any) -> list[str]:
    """Return the lines of the traceback that a kernel's shell showed last."""
    return list(shell._last_traceback or ())


def receives_clicks_while_awaiting() -> bool:
    """Whether a click on a widget reaches this kernel before the cell that awaits it has ended."""
    return bool(sys.modules["ipykernel"].version_info >= (7, 4))


def acknowledge_changes(widget: Any) -> None:
    """Acknowledge each change to `widget`, which ipykernel does not do while a cell awaits.

    A front end holds back a widget's next change until it gets `idle` for the last one. We send
    `busy` straight after that, because the cell is still running.
    """
    kernel = widget.comm.kernel

    def receive(message: dict[str, Any]) -> None:
        if message["content"]["data"].get("method") == "update":
            for status in ("idle", "busy"):
                kernel._publish_status(status, "shell", parent=message)
        widget._handle_msg(message)

    widget.comm.on_msg(receive)


def create_widget(
    kind: Any,
    *arguments: Any,
    classes: Sequence[str],
    on_view_count: Callable[[int], None] | None = None,
    **traits: Any,
) -> Any:
    """Create a widget with CSS `classes`.

    `on_view_count` is called whenever the number of the widget's views in the browser changes.
    """
    if not on_view_count:
        return kind(*arguments, _dom_classes=classes, **traits)
    widget = kind(*arguments, _dom_classes=classes, _view_count=0, **traits)
    widget.observe(lambda change: on_view_count(change.new), "_view_count")
    return widget


def receive_on_control_channel(kernel: Any, target: str, receive: Callable[[Any], None]) -> None:
    """Call `receive`, on the control thread, with the `data` that a page sends to `target`.

    The control channel takes no comm messages, so the data rides on a `comm_info_request`. Jupyter
    ignores the `idle` status that follows that request, so the running cell still shows as busy.
    """
    usual = kernel.control_handlers["comm_info_request"]

    def handle(stream: Any, identities: Any, message: dict[str, Any]) -> Any:
        content = message["content"]
        if content.get("target_name") == target and "data" in content:
            return receive(content["data"])
        return usual(stream, identities, message)

    kernel.control_handlers["comm_info_request"] = handle


class OutputLog:
    """Tells what a cell printed and what its result was.

    IPython 9 logs both for `%notebook`. With an older one, we note what the running cell prints in
    the same way as IPython 9 does, and know nothing of earlier cells.
    """

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell: Any = shell
        self._printed: deque[str] = deque(maxlen=MOST_WRITES)
        self._result: dict[str, Any] = {}
        self._counts = (shell.execution_count - 1, shell.execution_count)
        self._earlier: dict[int, int] = {}
        """The length that each logged output had when the running cell began, by its id."""
        self._is_ours = hasattr(shell, "kernel") and not hasattr(shell.history_manager, "outputs")
        if self._is_ours:
            for stream in (sys.stdout, sys.stderr):
                stream.write = partial(self._write, stream.write)  # type: ignore[method-assign]
            hook = self._shell.displayhook
            hook.write_format_data = partial(self._write_result, hook.write_format_data)  # type: ignore[method-assign]

    def begin_cell(self) -> None:
        self._printed.clear()
        self._result = {}
        # Where cells are not counted, as under nbval, they all log under the same two numbers.
        self._counts = (self._shell.execution_count - 1, self._shell.execution_count)
        logged = self._logged(self._counts)
        self._earlier = {id(each): len(each.bundle.get("stream", ())) for each in logged}

    def latest(self) -> list[dict[str, Any]]:
        """Return the outputs of the cell that has just ended, in the notebook file's format."""
        if self._is_ours:
            outputs: list[dict[str, Any]] = [{"text": list(self._printed)}, {"data": self._result}]
            return [each for each in outputs if any(each.values())]
        return self.outputs(*self._counts)

    def outputs(self, *counts: int) -> list[dict[str, Any]]:
        """Return what IPython has logged under these numbers since `begin_cell`."""
        found: list[dict[str, Any]] = []
        for each in self._logged(counts):
            if text := each.bundle.get("stream", [])[self._earlier.get(id(each), 0) :]:
                found.append({"text": text})
            elif "stream" not in each.bundle and id(each) not in self._earlier:
                found.append({"data": each.bundle})
        return found

    def _logged(self, counts: Iterable[int]) -> list[Any]:
        log = getattr(self._shell.history_manager, "outputs", {})
        return [each for count in counts for each in log.get(count, ())]

    def _write(self, write: Callable[[str], int], text: str) -> int:
        written = write(text)
        self._printed.append(text)
        return written

    def _write_result(self, write: Callable[..., None], data: Any, *metadata: Any) -> None:
        write(data, *metadata)
        self._result = data
