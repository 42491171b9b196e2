"""Turns what the agent's code displays into text and images for the model."""

from __future__ import annotations

import sys
from base64 import b64decode
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from ...agent.tools.cells import Clip, display_text
from ...agent.tools.figures import summarise_figure
from ...agent.types.tool import Image
from .figure_hashes import hash_image
from .figures import open_figures, render_figures

MOST_IMAGES = 8
MOST_UPDATED = 8
LONGEST_UPDATE = 4000
NO_TEXT = "[display]"
WIDGET = "application/vnd.jupyter.widget-view+json"


class Displays:
    """Collects the displays of one call."""

    def __init__(self) -> None:
        self._images: dict[object, Image] = {}
        self._hashes: dict[object, str] = {}
        self._drawn = ""
        """The hash of the figure that is about to be displayed as a bare image."""
        self._updated: dict[object, Mapping[str, Any]] = {}
        self._unseen: dict[str, None] = {}
        self._old_figures = open_figures()

    def add(self, data: Mapping[str, Any], options: Mapping[str, Any]) -> str:
        """Add a display, and return the text that stands for it among the printed text."""
        key = (options.get("transient") or {}).get("display_id") or object()
        update = options.get("update")
        kind = next((each for each in ("image/png", "image/jpeg") if each in data), None)
        if kind:
            image = b64decode(data[kind]) if isinstance(data[kind], str) else data[kind]
            self._images[key] = Image(kind, image)
            self._hashes[key] = self._drawn or hash_image(data)
        if update:
            self._updated[key] = data
            return ""
        text = _as_text(data)
        if WIDGET in data:
            note = "[The user sees a live widget. You cannot: its text above is out of date.]"
            self._unseen[note] = None
        elif figure := summarise_figure(data):
            if len(self._unseen) < MOST_IMAGES:
                self._unseen[f"[The user was shown:]\n{Clip(LONGEST_UPDATE)(figure)}"] = None
        elif text == NO_TEXT and data and not kind:
            self._unseen[f"[The user was shown {', '.join(data)}, which you cannot see.]"] = None
        return f"{text}\n"

    def collect_figures(self, show: Callable[[bytes], None] | None) -> None:
        """Collect the figures that the code left open. `show` puts one into the user's cell."""
        if inline := sys.modules.get("matplotlib_inline.backend_inline"):
            inline.flush_figures()
        figures = render_figures(open_figures() - self._old_figures, close=bool(show))
        for png, drawn in figures:
            self._drawn = drawn
            if show:
                show(png)
            else:
                self._images[key := object()] = Image("image/png", png)
                self._hashes[key] = self._drawn
        self._drawn = ""

    def hashes(self) -> dict[str, str]:
        hashes = enumerate(list(self._hashes.values())[:MOST_IMAGES], 1)
        return {f"What figure {number} draws": each for number, each in hashes}

    def images(self) -> tuple[Image, ...]:
        return tuple(self._images.values())[:MOST_IMAGES]

    def notes(self) -> list[str]:
        updates = [
            f"[A display was updated, and now shows:]\n{_as_text(data)[:LONGEST_UPDATE]}"
            for data in list(self._updated.values())[-MOST_UPDATED:]
        ]
        return [*self._unseen, *updates]


def _as_text(data: Mapping[str, Any]) -> str:
    return display_text(data) or NO_TEXT


@cache
def publisher_type() -> Any:
    """Return a class that stands in for the shell's publisher, and calls a function instead."""
    from IPython.core.displaypub import DisplayPublisher

    class Publisher(DisplayPublisher):
        def __init__(self, display: Callable[..., None], original: object) -> None:
            self._display, self._original = display, original
            super().__init__()  # type: ignore[no-untyped-call]

        def publish(self, data: Any, metadata: Any = None, *_: Any, **options: Any) -> None:
            self._display(data, metadata=metadata, **options)

        def clear_output(self, wait: bool = False) -> None:
            """Do nothing, since clearing the cell would remove the whole turn."""

        def __getattr__(self, name: str) -> Any:
            return getattr(object.__getattribute__(self, "_original"), name)

    return Publisher
