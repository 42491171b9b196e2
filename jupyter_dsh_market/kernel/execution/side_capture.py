"""Masks the output of a Python plugin, while the main thread goes on drawing and running code."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..request import in_kernel
from .capture import Capture
from .subprocess_output import is_child_output_captured

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class SideCapture(Capture):
    """Captures one thread. The streams are shared, so the main thread's output passes through."""

    def __init__(self, namespace: dict[str, Any], shell: InteractiveShell | None) -> None:
        super().__init__(namespace, shell, output=None)
        # Code that is already running keeps its children's output.
        self._captures_children = in_kernel(shell) and not is_child_output_captured()
        self._unfinished_lines = dict.fromkeys(self._streams, "")

    def write(self, stream: str, text: str) -> None:
        if self._is_running():
            super().write(stream, text)
        else:
            super()._pass_on(stream, text)

    def _pass_on(self, stream: str, text: str) -> None:
        """Pass on whole lines, since the main thread could draw between the pieces of one."""
        with self._writing:
            text = self._unfinished_lines[stream] + text
            end = max(text.rfind("\n"), text.rfind("\r")) + 1
            self._unfinished_lines[stream] = text[end:]
        super()._pass_on(stream, text[:end])

    def _show_held_text(self) -> None:
        super()._show_held_text()
        self._show_unfinished_lines()

    def _show_ending(self) -> None:
        super()._show_ending()
        self._show_unfinished_lines()

    def _show_unfinished_lines(self) -> None:
        with self._writing:
            lines, self._unfinished_lines = self._unfinished_lines, dict.fromkeys(self._streams, "")
        for stream, text in lines.items():
            super()._pass_on(stream, text)

    def display(self, data: Mapping[str, Any], **options: Any) -> None:
        """Capture the plugin's displays. A turn that began meanwhile also draws through this."""
        if self._active and self._is_running():
            super().display(data, **options)
        else:
            self._publish(dict(data), **options)

    def _publish(self, data: dict[str, Any], **options: Any) -> None:
        """Publish without swapping `sys.stdout`, which two threads could leave in a wrong state."""
        self._publisher.publish(data, **options)

    def _collect_figures(self) -> None:
        """Collect no figures, since the main thread may be in the middle of drawing one."""
