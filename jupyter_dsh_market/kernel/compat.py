"""Every use of a private or undocumented API of IPython, ipykernel or ipywidgets.

Look here first when a new release of one of them breaks something. `%load_ext` imports this
module, so it imports none of those libraries.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

EXIT_ARGUMENT = "keepkernel_on_exit"
"""The attribute of the shell in which a kernel's `exit()` stores its argument."""


def remember_output_target(kernel: Any) -> Callable[[], None]:
    """Returns a function that directs the kernel's output to the current request again.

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
    """Makes IPython pass each cell through `transform` before it runs any transformer of its own.

    IPython skips a transformer that has side effects when a console asks whether its input is
    complete. We need that, because a cell that is rewritten to one line always looks complete.
    """

    def transformer(lines: list[str]) -> list[str]:
        return transform(lines)

    transformer.has_side_effects = True  # type: ignore[attr-defined]
    shell.input_transformers_cleanup.insert(0, transformer)


def replace_traceback(error: BaseException, lines: Sequence[str]) -> BaseException:
    """Makes IPython show `lines` in place of the traceback of `error`, and returns `error`."""
    error._render_traceback_ = lambda: list(lines)  # type: ignore[attr-defined]
    return error


def last_traceback(shell: Any) -> list[str]:
    """Returns the lines of the traceback that a kernel's shell showed last."""
    return list(shell._last_traceback or ())


def receives_clicks_while_awaiting() -> bool:
    """Whether a click on a widget reaches this kernel before the cell that awaits it has ended."""
    return bool(sys.modules["ipykernel"].version_info >= (7, 4))


def acknowledge_changes(widget: Any) -> None:
    """Acknowledges each change to `widget`, which ipykernel does not do while a cell awaits.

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
    """Creates a widget with CSS `classes`.

    `on_view_count` is called whenever the number of the widget's views in the browser changes.
    """
    if not on_view_count:
        return kind(*arguments, _dom_classes=classes, **traits)
    widget = kind(*arguments, _dom_classes=classes, _view_count=0, **traits)
    widget.observe(lambda change: on_view_count(change.new), "_view_count")
    return widget


def receive_on_control_channel(kernel: Any, target: str, receive: Callable[[Any], None]) -> None:
    """Calls `receive`, on the control thread, with the `data` that a page sends to `target`.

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


def logged_outputs(shell: InteractiveShell, execution_count: int | None) -> list[dict[str, Any]]:
    """Returns what a cell printed and its result, in the notebook file's format.

    IPython 9 logs them for `%notebook`. With an older one, the list is empty.
    """
    logged = getattr(shell.history_manager, "outputs", {}).get(execution_count, ())
    return [
        {"text": each.bundle["stream"]} if "stream" in each.bundle else {"data": each.bundle}
        for each in logged
    ]
