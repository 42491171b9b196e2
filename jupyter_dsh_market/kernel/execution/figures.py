"""Keeps matplotlib's figures visible when the agent's code chooses a backend such as Agg."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .figure_hashes import hash_figures

FILE_BACKENDS = ("agg", "cairo", "pdf", "pgf", "ps", "svg", "template")
"""The backends that can only save a figure, and show nothing in a notebook."""


def open_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


def has_file_backend() -> bool:
    return str(_backend()).lower() in FILE_BACKENDS


def render_figures(numbers: set[int], *, close: bool) -> Iterator[tuple[bytes, str]]:
    """Yield each figure as a PNG image, with a hash of what it draws."""
    for number in sorted(numbers):
        pyplot, png = sys.modules["matplotlib.pyplot"], io.BytesIO()
        pyplot.figure(number).savefig(png, format="png")
        drawn = hash_figures([pyplot.figure(number)])
        if close:
            pyplot.close(number)
        yield png.getvalue(), drawn


@contextmanager
def keeping_backend() -> Iterator[None]:
    """Put the user's backend back if the code switches to one that shows nothing."""
    backend, variable = _backend(), os.environ.get("MPLBACKEND")
    try:
        yield
    finally:
        if variable:
            os.environ["MPLBACKEND"] = variable
        if backend and has_file_backend() and _backend() != backend:
            # The inline backend sets itself up only if it is the chosen one when it is imported.
            sys.modules["matplotlib"].rcParams["backend"] = backend
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.switch_backend(backend)


def _backend() -> Any:
    """Return the backend in use, or the one that matplotlib will use once it is imported."""
    if matplotlib := sys.modules.get("matplotlib"):
        # Looking it up as usual would make matplotlib choose one.
        name = dict.get(matplotlib.rcParams, "backend")
        return name if isinstance(name, str) else None
    return os.environ.get("MPLBACKEND")
