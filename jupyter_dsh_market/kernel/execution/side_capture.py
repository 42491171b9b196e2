"""Masks what a Python plugin puts out, while the main thread goes on drawing and running code."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..request import in_kernel
from .capture import Capture
from .subprocess_output import are_children_heard

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class SideCapture(Capture):
    """The streams are the whole process's, so what the main thread puts out passes untouched."""

    def __init__(self, namespace: dict[str, Any], shell: InteractiveShell | None) -> None:
        super().__init__(namespace, shell, output=None)
        # Code that is already running keeps its children's output.
        self._hears_children = in_kernel(shell) and not are_children_heard()

    def write(self, stream: str, text: str) -> None:
        if self._is_running():
            super().write(stream, text)
        else:
            self._pass_on(stream, text)

    def display(self, data: Mapping[str, Any], **options: Any) -> None:
        """A page that was opened meanwhile draws through this for the rest of its turn."""
        if self._active and self._is_running():
            super().display(data, **options)
        else:
            self._publish(dict(data), **options)

    def _publish(self, data: dict[str, Any], **options: Any) -> None:
        """Two threads that swap `sys.stdout` at once could leave the wrong one in place."""
        self._publisher.publish(data, **options)

    def _collect_figures(self) -> None:
        """The main thread may be half way through one."""
